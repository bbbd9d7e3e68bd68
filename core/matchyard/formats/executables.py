"""Finds the executable that a build has made."""

from collections.abc import Iterable
from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError

ELF_MAGIC: Final = b"\x7fELF"
# The names, less their suffix, of the file that a bot starts from, in order of preference.
MAIN_NAMES: Final = ("mybot", "main")
# Where CMake and cargo keep their intermediate files, some of which are executables too.
INTERMEDIATE_PATTERNS: Final = (
    "**/CMakeFiles",
    *(f"**/target/*/{name}" for name in ("build", "deps", "examples", "incremental", ".fingerprint")),
)


def executables(folder: Path) -> dict[Path, int]:
    """Each executable's path within `folder`, and when it was last written."""
    intermediate = {path for pattern in INTERMEDIATE_PATTERNS for path in folder.glob(pattern)}
    return {
        path.relative_to(folder): path.stat().st_mtime_ns
        for path in sorted(folder.rglob("*"))
        if intermediate.isdisjoint(path.parents) and is_executable(path)
    }


def is_executable(path: Path) -> bool:
    """Whether it is a Linux program, whatever an archive has done to its permissions."""
    if path.is_symlink() or not path.is_file() or {".so", ".o"} & set(path.suffixes):
        return False
    with path.open("rb") as file:
        return file.read(len(ELF_MAGIC)) == ELF_MAGIC


def built_executable(folder: Path, before: dict[Path, int]) -> Path:
    """The executable written since `before`. If the build had nothing to do, one that was there."""
    after = executables(folder)
    made = [path for path, written in after.items() if before.get(path) != written] or list(after)
    if len(chosen := preferred(made)) == 1:
        return chosen[0]
    found = f"several executables ({', '.join(map(str, chosen))})" if chosen else "no Linux executable"
    raise InvalidInputError(f'The build left {found}. Say what to start with run = "..." in matchyard.toml.')


def preferred(paths: Iterable[Path]) -> list[Path]:
    """The least nested of the paths that have a usual name for a bot, or all of them if none has."""
    paths = list(paths)
    for name in MAIN_NAMES:
        if named := [path for path in paths if path.stem.lower() == name]:
            depth = min(len(path.parts) for path in named)
            return [path for path in named if len(path.parts) == depth]
    return paths
