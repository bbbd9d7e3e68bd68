"""Fills, measures and removes the private folders in which commands run."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Final

from matchyard_arena.sandbox.groups import BLOCK_BYTES

MAX_COPIED_BYTES: Final = 256 * 1024
MAX_COPIED_NAMES: Final = 64
MAX_SCRATCH_FILES: Final = 50_000
NEVER_REWRITTEN: Final = (b"\x7fELF", b"\xca\xfe\xba\xbe")  # Executables, and Java classes


def show_files(folder: Path, destination: Path, most_names: int = MAX_COPIED_NAMES) -> None:
    """Make `destination` show what `folder` holds, quickly enough to do it for every match.

    Bots rewrite their own logs and settings, so small files are copied. The rest are read-only links,
    and so is a folder of more than `most_names`.
    """
    destination.mkdir(parents=True, exist_ok=True)
    for entry in list(os.scandir(folder)):
        source, target = Path(entry.path), destination / entry.name
        if entry.is_symlink():
            target.symlink_to(source.readlink())
        elif entry.is_dir() and len(list(source.iterdir())) <= most_names:
            show_files(source, target, most_names)
        elif entry.is_file() and entry.stat().st_size <= MAX_COPIED_BYTES:
            content = source.read_bytes()
            if content.startswith(NEVER_REWRITTEN):
                target.symlink_to(source)
            else:
                target.write_bytes(content)
                target.chmod(0o755)
        else:
            target.symlink_to(source)


def hand_over(folder: str, uid: int, gid: int) -> None:
    """Give a folder and all in it to the uid that is about to run there."""
    for _, folders, files, descriptor in os.fwalk(folder):
        os.fchown(descriptor, uid, gid)
        for name in (*folders, *files):
            os.chown(name, uid, gid, dir_fd=descriptor, follow_symlinks=False)


def folder_bytes(folder: str | Path) -> float:
    """The disk that a folder takes: infinite if it has too many files, or hides some from us."""
    total, count, waiting = 0, 0, [os.fspath(folder)]
    try:
        while waiting:
            with suppress(FileNotFoundError, NotADirectoryError), os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    count += 1
                    if count > MAX_SCRATCH_FILES:
                        return float("inf")
                    with suppress(FileNotFoundError):
                        total += entry.stat(follow_symlinks=False).st_blocks * BLOCK_BYTES
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
    except OSError:
        return float("inf")
    return total


def remove(folder: str | Path) -> None:
    try:
        shutil.rmtree(folder)
    except FileNotFoundError:
        pass
    except (OSError, RecursionError):
        # A bot can leave folders that are locked, or nested deeper than Python recurses.
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, "--", folder], capture_output=True, check=False)
