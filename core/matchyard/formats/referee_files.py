"""Finds the files that a referee's commands need, and packs them as its working folder.

A league keeps this copy, so its rules cannot change under it and any worker can run them. Packing the
whole current folder would hand whatever else lies there to every bot.
"""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, product, takewhile
from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError, TooLargeError
from matchyard.formats.bundles import MAX_FILES, archive_of
from matchyard.formats.ignored import without_private
from matchyard.formats.scripts import mend_script

MAX_BYTES: Final = 256 * 2**20
MAX_PATH_LENGTH: Final = 250
MAX_SCRIPT_BYTES: Final = 2**20
PATH_LIKE: Final = re.compile(r"[\w.+@~/-]+")
QUOTED: Final = re.compile(r"""'([^'\n]+)'|"([^"\n]+)\"""")
JOINED_PATH: Final = re.compile(r"""['"][\w.-]+['"](?: ?[/,] ?['"][\w.-]+['"])+""")  # "data" / "map.txt"
ESCAPED: Final = r"(?:[\w.+@~/-]*\\[ ()&'])+[\w.+@~/-]*"
WORD: Final = re.compile(f"{QUOTED.pattern}|{ESCAPED}|{PATH_LIKE.pattern}")
PLAIN_WORD: Final = re.compile(r"[^%{}$*:;&|<>`]*")  # With no placeholder, and nothing for a shell to do
ASSIGNMENT: Final = re.compile(r"\w+=")
SHELL_SYNTAX: Final = re.compile(r"^[(#]|[?[]")  # A subshell, a comment or a pattern
SCRIPT_SUFFIXES: Final = {".bash", ".cjs", ".js", ".lua", ".mjs", ".pl", ".py", ".rb", ".sh"}
JAVA_SUFFIXES: Final = {".class", ".jar", ".properties"}
SYSTEM_FOLDERS: Final = ("/bin", "/dev", "/etc", "/lib", "/proc", "/sbin", "/sys", "/usr")
INTERPRETER: Final = re.compile(r"(python)[\d.]*|(java|node)")
OLD_MODE: Final = (
    "This referee is made for brutaltester's old mode (-o), which Matchyard does not speak. "
    "It needs one that starts the bots itself, from -p1 and -p2."
)
OUTSIDE: Final = Path("outside")


class RefereeFiles:
    """The working folder, filled as commands are read."""

    def __init__(self, folder: Path, bots_folder: str) -> None:
        self._folder = folder.absolute()
        self._bots_folder = self._folder / bots_folder
        self._files: dict[Path, Path] = {}  # From the place in the archive to the place on disk

    def gather(self, command: str) -> str:
        """Take the files that `command` names, and return it as it must be run among the copies."""
        return WORD.sub(self._gather_word, command)

    def add(self, path: Path, suffixes: Collection[str] = ()) -> Path:
        """Take a file or folder, and what its scripts name beside themselves. Returns its new place.

        With `suffixes`, only such files are taken from a folder.
        """
        path = _normalised(self._folder / path.expanduser())
        if not path.exists():
            raise InvalidInputError(f"The referee's file {path} does not exist.")
        files = list(_files_under(path, suffixes))
        if path.is_dir() and not suffixes:
            inside = [file.relative_to(path) for file in files]
            remedy = "To send one, name it with --referee-file."
            files = [path / file for file in without_private(path, inside, lambda _: False, remedy)]
        for file in files:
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
        files = self._files.items()
        return archive_of({place: mend_script(file.name, file.read_bytes()) for place, file in files})

    def require_program(self, command: str) -> None:
        """Refuse a command that starts a file which is not there. The league could never get it later."""
        words = _opening_words(command)
        programs = [word for word in words[:1] if word.startswith("./")]
        programs += [word for word in words if Path(word).suffix.lower() in {".jar", *SCRIPT_SUFFIXES}]
        for word in [word for word in words[:1] if "/" in word] + programs[:1]:
            if not (self._find(word) or _is_system(Path(word)) or shutil.which(word)):
                raise InvalidInputError(
                    f"The referee's command names {word}, which is not found from {self._folder}. "
                    "A path with spaces needs quotes of its own within the command."
                )

    def jars(self) -> list[Path]:
        return [file for file in self._files.values() if file.suffix.lower() == ".jar"]

    def _gather_word(self, found: re.Match[str], lead: str = "") -> str:
        """`lead` is what stands before the text in which the word was found."""
        word, before, after = found[0], lead + found.string[: found.start()], found.string[found.end() :]
        if not PATH_LIKE.fullmatch(word):
            return self._gather_quoted(word, before)
        if before.endswith(("%", "}", "{")) or after.startswith(("%", "{", "}")):
            return word
        return self._gather_path(word, before)

    def _gather_quoted(self, word: str, before: str) -> str:
        """Quotes hold either paths with spaces in them, or text to look into."""
        text = word[1:-1] if word[0] in "'\"" else re.sub(r"\\(.)", r"\1", word)
        paths = text.split(":")
        if not all(map(self._find, paths)):
            return PATH_LIKE.sub(lambda found: self._gather_word(found, before), word)
        places = [self._gather_path(path, ":" if len(paths) > 1 else before) for path in paths]
        return word if places == paths else shlex.quote(":".join(places))

    def _gather_path(self, word: str, before: str) -> str:
        if (path := self._find(word)) is None:
            return word
        if (interpreter := INTERPRETER.fullmatch(path.name)) and path.parent.name == "bin":
            return interpreter[2] or "python3"  # Each worker has its own.
        if _is_system(path) and Path(word).is_absolute():
            return word
        on_class_path = before.rstrip(" '\"").endswith(("-cp", "-classpath", ":"))
        if path.is_dir() and not on_class_path:  # A word such as `test` may name a folder by chance.
            return word
        place = self.add(path, JAVA_SUFFIXES)
        return word if Path(word) == place else f"./{place}{'/' if word.endswith('/') else ''}"

    def _find(self, word: str) -> Path | None:
        path = _normalised(self._folder / Path(word).expanduser()) if _plausible(word) else None
        return path if path and path.exists() else None

    def _named_in(self, script: Path) -> Iterator[Path]:
        if script.stat().st_size > MAX_SCRIPT_BYTES:
            return
        content = script.read_bytes()
        if script.suffix not in SCRIPT_SUFFIXES and not mend_script(script.name, content).startswith(b"#!"):
            return
        text = content.decode(errors="replace")
        words = {*PATH_LIKE.findall(text), *(found[0][1:-1] for found in QUOTED.finditer(text))}
        words |= {"/".join(re.findall(r"[\w.+@~-]+", pieces)) for pieces in JOINED_PATH.findall(text)}
        if script.suffix == ".py":
            yield from self._imported_by(script, content)
        for word in sorted(filter(_plausible, words)):
            # A word may be a path, the tail of one such as "$HERE/rules.jar", or an imported module.
            module = word.lstrip("/") if "/" in word else word.replace(".", "/")
            for name in (word.lstrip("/"), module + script.suffix, f"{module}/__init__.py"):
                for folder in (script.parent, self._folder):
                    path = _normalised(folder / name)
                    if path.is_file() and self._may_take(path, folder):
                        yield path.parent if path.name == "__init__.py" and path.parent != folder else path

    def _imported_by(self, script: Path, content: bytes) -> Iterator[Path]:
        """What its words do not show: relative imports, `from package import module`, and parent packages."""
        try:
            nodes = list(ast.walk(ast.parse(content)))
        except (SyntaxError, ValueError):  # It may be for another version of Python.
            return
        for node in nodes:
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            ups, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            folders = script.parents[ups - 1 : ups] if ups else (script.parent, self._folder)
            for folder, alias in product(folders, node.names):
                module = Path(f"{package}.{alias.name}".replace(".", "/").lstrip("/"))
                for part in (module, *module.parents[:-1]):
                    for path in (folder / f"{part}.py", folder / part / "__init__.py"):
                        if path.is_file() and self._may_take(path, self._folder if ups else folder):
                            yield path

    def _may_take(self, path: Path, folder: Path) -> bool:
        beside = path.is_relative_to(folder) and not _is_hidden(path, folder)
        return beside and not path.is_relative_to(self._bots_folder)

    def _place(self, path: Path) -> Path:
        if path.is_relative_to(self._folder):
            return path.relative_to(self._folder)
        return OUTSIDE / path.relative_to("/")


def program_not_installed(command: str) -> str | None:
    """The program that a gathered command starts, if this machine lacks it. A worker may still have it."""
    for word in _opening_words(command)[:1]:
        if "/" not in word or Path(word).is_absolute():
            # Only the shell knows its built-ins and keywords.
            lookup = ["/bin/sh", "-c", 'command -v -- "$1"', "sh", word]
            if subprocess.run(lookup, capture_output=True, check=False).returncode:
                return word
    return None


def speaks_old_mode(files: Iterable[Path]) -> bool:
    """Whether a referee holds the words with which it would have brutaltester run the bots."""
    for file in filter(Path.is_file, files):
        contents = [file.read_bytes()]
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as jar:
            contents = [jar.read(name) for name in jar.namelist() if name.endswith(".class")]
        if any(b"###Input" in content and b"###Output" in content for content in contents):
            return True
    return False


def _opening_words(command: str) -> list[str]:
    """The program and its arguments, as far as they mean the same without a shell."""
    return list(
        takewhile(
            lambda word: word != "cd" and PLAIN_WORD.fullmatch(word) and not SHELL_SYNTAX.search(word),
            dropwhile(ASSIGNMENT.match, _words(command)),
        )
    )


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise InvalidInputError(f"The referee's command cannot be split into words: {error}.") from error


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
        word.isprintable()
        and 0 < len(word.encode()) <= MAX_PATH_LENGTH
        and not word.startswith("-")
        and (word[0] != "~" or word.startswith("~/"))
    )


def _is_system(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in (*SYSTEM_FOLDERS, sys.prefix, sys.base_prefix))
