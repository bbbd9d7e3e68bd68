"""Finds the files that a referee's commands need, and packs them as its working folder.

A league keeps this copy, so its rules cannot change under it and any worker can run them. Packing the
whole current folder would hand whatever else lies there to every bot.
"""

import os
import re
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError, TooLargeError
from matchyard.formats.bundles import MAX_FILES, archive_of

MAX_BYTES: Final = 256 * 2**20
MAX_PATH_LENGTH: Final = 250
MAX_SCRIPT_BYTES: Final = 2**20
PATH_LIKE: Final = re.compile(r"[\w.+@~/-]+")
SCRIPT_SUFFIXES: Final = {".bash", ".cjs", ".js", ".lua", ".mjs", ".pl", ".py", ".rb", ".sh"}
JAVA_SUFFIXES: Final = {".class", ".jar", ".properties"}
SYSTEM_FOLDERS: Final = ("/bin", "/dev", "/etc", "/lib", "/proc", "/sbin", "/sys", "/usr")
INTERPRETER: Final = re.compile(r"(python)[\d.]*|(java|node)")
OUTSIDE: Final = Path("outside")


class RefereeFiles:
    """The working folder, filled as commands are read."""

    def __init__(self, folder: Path, bots_folder: str) -> None:
        self._folder = folder.absolute()
        self._bots_folder = self._folder / bots_folder
        self._files: dict[Path, Path] = {}  # From the place in the archive to the place on disk

    def gather(self, command: str) -> str:
        """Take the files that `command` names, and return it as it must be run among the copies."""
        return PATH_LIKE.sub(lambda found: self._gather_word(found, command), command)

    def add(self, path: Path, suffixes: Collection[str] = ()) -> Path:
        """Take a file or folder, and what its scripts name beside themselves. Returns its new place.

        With `suffixes`, only such files are taken from a folder.
        """
        path = _normalised(self._folder / path.expanduser())
        if not path.exists():
            raise InvalidInputError(f"The referee's file {path} does not exist.")
        for file in _files_under(path, suffixes):
            place = self._place(file)
            if place not in self._files:
                self._files[place] = file
                if len(self._files) > MAX_FILES:
                    raise TooLargeError(f"The referee has more than {MAX_FILES:,} files, counting {path}.")
                for named in self._named_in(file):
                    self.add(named)
        return self._place(path)

    def pack(self) -> bytes:
        """A gzipped tar, the same bytes for the same files."""
        if sum(file.stat().st_size for file in self._files.values()) > MAX_BYTES:
            raise TooLargeError(f"The referee's files take more than {MAX_BYTES >> 20} MiB.")
        return archive_of({place: _content(file) for place, file in self._files.items()})

    def _gather_word(self, found: re.Match[str], command: str) -> str:
        word = found[0]
        before, after = command[: found.start()][-1:], command[found.end() :][:1]
        path = _normalised(self._folder / Path(word).expanduser()) if _plausible(word) else None
        if path is None or before in ("%", "}", "{") or after in ("%", "{", "}") or not path.exists():
            return word
        if (interpreter := INTERPRETER.fullmatch(path.name)) and path.parent.name == "bin":
            return interpreter[2] or "python3"  # Each worker has its own.
        if _is_system(path) and Path(word).is_absolute():
            return word
        on_class_path = command[: found.start()].rstrip(" '\"").endswith(("-cp", "-classpath", ":"))
        if path.is_dir() and not on_class_path:  # A word such as `test` may name a folder by chance.
            return word
        place = self.add(path, JAVA_SUFFIXES)
        return word if Path(word) == place else f"./{place}{'/' if word.endswith('/') else ''}"

    def _named_in(self, script: Path) -> Iterator[Path]:
        if script.stat().st_size > MAX_SCRIPT_BYTES:
            return
        content = script.read_bytes()
        if script.suffix not in SCRIPT_SUFFIXES and not content.startswith(b"#!"):
            return
        words = set(filter(_plausible, PATH_LIKE.findall(content.decode(errors="replace"))))
        for word in sorted(words):
            # A word may be a path, the tail of one such as "$HERE/rules.jar", or an imported module.
            module = word.lstrip("/") if "/" in word else word.replace(".", "/")
            for name in (word.lstrip("/"), module + script.suffix, f"{module}/__init__.py"):
                for folder in (script.parent, self._folder):
                    path = _normalised(folder / name)
                    if path.is_file() and self._may_take(path, folder):
                        yield path.parent if path.name == "__init__.py" and path.parent != folder else path

    def _may_take(self, path: Path, folder: Path) -> bool:
        beside = path.is_relative_to(folder) and not _is_hidden(path, folder)
        return beside and not path.is_relative_to(self._bots_folder)

    def _place(self, path: Path) -> Path:
        if path.is_relative_to(self._folder):
            return path.relative_to(self._folder)
        return OUTSIDE / path.relative_to("/")


def _content(file: Path) -> bytes:
    content = file.read_bytes()
    saved_on_windows = content.partition(b"\n")[0].endswith(b"\r")
    is_script = content.startswith(b"#!") or file.suffix == ".sh"
    return content.replace(b"\r\n", b"\n") if is_script and saved_on_windows else content


def _files_under(path: Path, suffixes: Collection[str]) -> Iterator[Path]:
    if path.is_file():
        yield path
    for file in path.rglob("*") if path.is_dir() else ():
        if file.is_file() and not _is_hidden(file, path) and (not suffixes or file.suffix in suffixes):
            yield file


def _is_hidden(path: Path, folder: Path) -> bool:
    return any(part.startswith(".") for part in path.relative_to(folder).parts)


def _normalised(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _plausible(word: str) -> bool:
    return (
        len(word) <= MAX_PATH_LENGTH
        and not word.startswith("-")
        and (word[0] != "~" or word.startswith("~/"))
    )


def _is_system(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in (*SYSTEM_FOLDERS, sys.prefix, sys.base_prefix))
