"""A bounded store of builds and weights, which all the workers of a machine share."""

import fcntl
import hashlib
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError, MachineError
from matchyard_arena.sandbox.messages import MEBIBYTE
from matchyard_arena.sandbox.scratch import folder_bytes, remove

SIZE_VARIABLE: Final = "MATCHYARD_CACHE_MB"
DEFAULT_SIZE_MB: Final = 4096
IN_USE_S: Final = 15 * 60  # An entry touched since is never evicted: a match may be reading it.
SIZE_FILE: Final = ".bytes"
MARK_LINK: Final = "mark"
TRIMS_PER_FILLING: Final = 64


class BotCache:
    def __init__(self, folder: Path, max_bytes: int | None = None) -> None:
        self.entries = folder.resolve() / "entries"
        self._folder, self._locks = folder, folder / "locks"
        self._max_bytes = _configured_bytes() if max_bytes is None else max_bytes
        self._added_bytes = float(self._max_bytes)  # Since the last trim, which looks at every entry
        self._mark = ""
        self.restore()

    def restore(self) -> bool:
        """Make the folders again if they were deleted. Returns whether they are others than last time."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # Not for the machine's other users
        mark = self._folder / MARK_LINK
        if not self.entries.exists():
            mark.unlink(missing_ok=True)
        self._locks.mkdir(exist_ok=True)
        self.entries.mkdir(exist_ok=True)
        self.entries.chmod(0o711)
        with suppress(FileExistsError):
            mark.symlink_to(secrets.token_hex(8))  # A link is written whole or not at all.
        before, self._mark = self._mark, str(mark.readlink())
        return self._mark != before

    def entry(self, key: str, make: Callable[[Path], None]) -> Path:
        """The folder for `key`. If there is none, one process fills it with `make` while others wait."""
        folder = self.entries / hashlib.sha256(key.encode(errors="replace")).hexdigest()[:32]
        if self._touch(folder):
            return folder
        with self._locked(folder):
            if self._touch(folder):
                return folder
            draft = folder.with_suffix(".draft")
            try:
                remove(draft)
                draft.mkdir()
                make(draft)
                size = folder_bytes(draft)
                (draft / SIZE_FILE).write_text(str(size))
                draft.chmod(0o755)
                draft.rename(folder)
            except OSError as error:
                raise MachineError(f"Could not store a bot in {self.entries}: {error}.") from error
            finally:
                remove(draft)
        self._added_bytes += size
        if self._added_bytes * TRIMS_PER_FILLING >= self._max_bytes:
            self._trim()
        return folder

    def keep(self, path: Path) -> None:
        """Note that the entry which holds `path`, if any, is still in use."""
        if self.entries in path.parents:
            self._touch(self.entries / path.relative_to(self.entries).parts[0])

    def _trim(self) -> None:
        """Evict the entries that were used longest ago."""
        self._added_bytes = 0
        entries = []
        for folder in self.entries.iterdir():
            with suppress(OSError, ValueError):
                size = folder_bytes(folder) if folder.suffix else float((folder / SIZE_FILE).read_text())
                entries.append((folder.stat().st_mtime, size, folder))
        excess = sum(size for _, size, _ in entries) - self._max_bytes
        for _, size, folder in sorted(entries):
            if excess <= 0:
                break
            with suppress(OSError), self._locked(folder, wait=False):
                if folder.stat().st_mtime < time.time() - IN_USE_S:
                    remove(folder.rename(folder.with_suffix(".draft")))  # It vanishes whole, or not at all.
                    excess -= size

    @contextmanager
    def _locked(self, folder: Path, *, wait: bool = True) -> Iterator[None]:
        # Entries share a few thousand lock files, so that those never need removing.
        with (self._locks / folder.name[:3]).open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield

    @staticmethod
    def _touch(folder: Path) -> bool:
        try:
            os.utime(folder)
        except FileNotFoundError:
            return False
        return True


def _configured_bytes() -> int:
    text = os.environ.get(SIZE_VARIABLE) or str(DEFAULT_SIZE_MB)
    if not text.isdecimal():
        raise InvalidInputError(f"{SIZE_VARIABLE} must be a whole number of MiB, not {text!r}.")
    return int(text) * MEBIBYTE
