"""Tunes constants that are marked in a bot's source, as in `const int DEPTH = 3; // tune 1..10`."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Final

from matchyard.client.entrants import Upload
from matchyard.errors import InvalidInputError
from matchyard.formats.bundles import bundle
from matchyard_arena.archives import unpack
from matchyard_arena.bots import Bot
from matchyard_arena.languages import load_languages
from matchyard_bots.search.spaces import Space, Value, Values, start_of
from matchyard_training.tuning.configs import as_text
from matchyard_training.tuning.declarations import read_space

MARK: Final = re.compile(r"(?://|#)[ \t]*tune(?:[ \t]+(?P<range>\S+\.\.\S+))?[ \t]*\r?$", re.MULTILINE)
CONSTANT: Final = re.compile(
    r"(?:#define[ \t]+(?P<macro>\w+)[ \t]+|(?P<name>\w+)[ \t]*(?::[ \t]*\w+[ \t]*)?:?=[ \t]*)"
    r"(?P<value>-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|[Tt]rue|[Ff]alse)[fFdLu]?[ \t]*[;,]?[ \t]*$"
)


class MarkedSource:
    """Each trial is the same source with other numbers in it, and is built by itself."""

    def __init__(self, path: Path, build: Callable[[str], Bot]) -> None:
        self._path, self._build, self._bundle = path, build, bundle(path)
        self._texts: dict[Path, str] = {}
        self._built: dict[str, Bot] = {}
        declared: dict[str, str] = {}
        suffixes = {suffix for language in load_languages().values() for suffix in language.suffixes}
        with self._unpacked() as folder:
            for file in sorted(folder.rglob("*")):
                if file.is_file() and file.suffix.lower() in suffixes | {".h", ".hpp"}:
                    text = file.read_bytes().decode(errors="surrogateescape")
                    for name, constant, mark in _marks(file.name, text):
                        if name in declared:
                            raise InvalidInputError(f"Two constants named {name} are marked for tuning.")
                        declared[name] = _declaration(name, constant["value"], mark["range"])
                        self._texts[file.relative_to(folder)] = text
        self.space: Space = read_space(None, [f"{name}={text}" for name, text in declared.items()])
        self._start = start_of(self.space)

    def variant(self, values: Values) -> Bot:
        if (name := self.describe(values)) not in self._built:
            with self._written(values) as path:
                self._built[name] = replace(self._build(str(path)), name=name)
        return self._built[name]

    def entry(self, values: Values) -> Upload:
        with self._written(values) as path:
            made = bundle(path)
            return Upload(made.filename, made.content)

    def describe(self, values: Values) -> str:
        settings = ", ".join(f"{name} = {as_text(value)}" for name, value in (self._start | values).items())
        return f"{self._path} with {settings}"

    @contextmanager
    def _unpacked(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as scratch:
            upload = self._bundle.save(Path(scratch, "upload"))
            yield unpack(upload, self._bundle.filename, Path(scratch, "tuned"))

    @contextmanager
    def _written(self, values: Values) -> Iterator[Path]:
        with self._unpacked() as folder:
            for file, text in self._texts.items():
                changed = text
                for name, constant, _ in reversed(list(_marks(file.name, text))):
                    if name in values:
                        start, end = constant.span("value")
                        changed = changed[:start] + _literal(values[name], constant["value"]) + changed[end:]
                (folder / file).write_bytes(changed.encode(errors="surrogateescape"))
            alone = folder / self._bundle.filename
            yield alone if alone.is_file() else folder


def _marks(file: str, text: str) -> Iterator[tuple[str, re.Match[str], re.Match[str]]]:
    for mark in MARK.finditer(text):
        start = text.rfind("\n", 0, mark.start()) + 1
        constant = CONSTANT.search(text, start, mark.start())
        if constant:
            yield constant["macro"] or constant["name"], constant, mark
        elif mark["range"]:
            line = text.count("\n", 0, start) + 1
            raise InvalidInputError(f"Line {line} of {file} is marked for tuning, but is not NAME = NUMBER.")


def _declaration(name: str, value: str, limits: str | None) -> str:
    if value.lower() in ("true", "false"):
        return value
    if limits is None:
        raise InvalidInputError(f"{name} needs a range, as in `tune 1..10`.")
    if re.fullmatch(r"-?\d+", value) and not re.fullmatch(r"-?\d+\.\.-?\d+(:log)?", limits):
        raise InvalidInputError(f"{name} is a whole number, and its range is not. Write it as {value}.0.")
    return f"{value}:{limits}"


def _literal(value: Value, original: str) -> str:
    if isinstance(value, bool):
        return str(value) if original[0].isupper() else str(value).lower()
    return repr(value if re.fullmatch(r"-?\d+", original) else float(value))
