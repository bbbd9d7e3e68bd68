"""Keeps a folder's private files, those that git ignores, out of an upload."""

import logging
import os
import subprocess
from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError
from matchyard.formats.executables import is_executable

# Weights and compiled code are ignored for their size, and a bot cannot play without them.
WEIGHTS_SUFFIXES: Final = (
    *(".bin", ".ckpt", ".h5", ".keras", ".nnue", ".npy", ".npz"),
    *(".onnx", ".onnx.data", ".pt", ".pth", ".safetensors"),
)
COMPILED_SUFFIXES: Final = (".class", ".jar", ".so", ".wasm")
MOST_NAMED: Final = 20

logger = logging.getLogger(__name__)


def without_private(
    folder: Path, files: Collection[Path], wanted: Callable[[Path], bool], remedy: str
) -> list[Path]:
    """`files` are relative to `folder`. Those left out are named in a warning, which ends with `remedy`."""
    ignored = _ignored_by_git(folder, files)
    if len(ignored) == len(files):  # As a build's output is, or a run's. That tells nothing of any one file.
        ignored = set()
    doubtful = (file for file in files if file in ignored or _holds_variables(file))
    private = {file for file in doubtful if not (wanted(file) or _is_needed(folder, file))}
    kept = [file for file in files if file not in private]
    if private:
        _warn_once(
            f"Left out of {folder.name!r} as private or git-ignored: {_names(private, kept)}. {remedy}"
        )
    return kept


def _holds_variables(file: Path) -> bool:
    return file.name in (".env", ".envrc") or file.name.startswith(".env.")


def _is_needed(folder: Path, file: Path) -> bool:
    if any(part.startswith(".") for part in file.parts):
        return False
    return file.name.lower().endswith(WEIGHTS_SUFFIXES + COMPILED_SUFFIXES) or is_executable(folder / file)


def _ignored_by_git(folder: Path, files: Collection[Path]) -> set[Path]:
    """git looks neither through a link nor into another repository, so each is asked about by itself."""
    inner = {parent for file in files for parent in file.parents[:-1]}
    roots = [
        Path(),
        *(one for one in inner if (folder / one).is_symlink() or (folder / one / ".git").exists()),
    ]
    listed = {root / name for root in roots for name in _list_ignored((folder / root).resolve())}
    return {file for file in files if file in listed or not listed.isdisjoint(file.parents)}


def _list_ignored(folder: Path) -> list[str]:
    markers = (parent / ".git" for parent in (folder, *folder.parents))
    if not any(marker.is_file() or (marker / "objects").is_dir() for marker in markers):
        return []
    # A hook runs with variables that tie git to the folder that it started in.
    tied = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in tied}
    command = ["git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard"]
    problem = f"{folder} is in a git repository, and git must say which of its files are private"
    try:
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    except FileNotFoundError as error:
        raise InvalidInputError(f"{problem}. Install git, or give an archive of the files.") from error
    if done.returncode:
        raise InvalidInputError(f"{problem}. It failed: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).split("\0")[:-1]


def _names(private: Iterable[Path], kept: Iterable[Path]) -> str:
    """A folder that is left out whole is named once."""
    in_use = {parent for file in kept for parent in file.parents} | {Path()}
    names = sorted(
        {
            next((f"{parent}/" for parent in reversed(file.parents) if parent not in in_use), str(file))
            for file in private
        }
    )
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(map(repr, names[:MOST_NAMED])) + more


@cache
def _warn_once(text: str) -> None:
    logger.warning(text)
