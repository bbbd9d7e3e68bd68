"""The bot being tuned, and how a trial's values reach it."""

import json
import re
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final, Protocol

from matchyard.client.entrants import Upload
from matchyard.errors import InvalidInputError
from matchyard.formats.bundles import archive_of, bundle
from matchyard.formats.manifest import MANIFEST_NAME, read_manifest
from matchyard.wire.bots import BotKind
from matchyard_arena.archives import unpack
from matchyard_arena.bots import Bot
from matchyard_bots.registry import parse_builtin
from matchyard_bots.search.builtins import varied_builtin
from matchyard_bots.search.spaces import Choice, Space, Values, space_of, start_of
from matchyard_training.tuning.configs import as_text, configured
from matchyard_training.tuning.marks import MarkedSource

PLACEHOLDER: Final = re.compile(r"\{([\w.-]+)\}")


@dataclass(frozen=True)
class Delivery:
    """How a program reads its parameters. With none of these set, they are `--NAME VALUE` arguments."""

    arguments: str | None = None  # A template, such as "-d {depth} {alpha}"
    environment: bool = False
    config: str | None = None  # A file in its folder


class Subject(Protocol):
    @property
    def space(self) -> Space: ...

    def variant(self, values: Values) -> Bot:
        """The bot with these values, ready to play."""

    def entry(self, values: Values) -> Upload | str:
        """The same, as a league takes it."""

    def describe(self, values: Values) -> str:
        """The same, as its user would start it."""


def subject_for(
    bot: Bot,
    game: str | None,
    declared: Space,
    delivery: Delivery,
    only: Sequence[str],
    marked: MarkedSource | None = None,
) -> Subject:
    """A built-in brings its own space, which `declared` replaces. `only` narrows either."""
    if bot.kind == BotKind.ONNX_POLICY:
        raise InvalidInputError("An ONNX policy has no parameters to tune. `matchyard train` improves one.")
    is_builtin = bot.builtin is not None and game is not None
    space = declared or (space_of(parse_builtin(game or "", bot.builtin or "")[1]) if is_builtin else {})
    space = marked.space if marked else space
    if not space:
        raise InvalidInputError(
            f"{bot.name} has no parameters. Declare one as --param depth=3:1..10, "
            "or end a constant's line with a comment such as `tune 1..10`."
        )
    if unknown := [name for name in only if name not in space]:
        raise InvalidInputError(f"{unknown[0]!r} is not a parameter. There are: {', '.join(space)}.")
    searched = {name: space[name] for name in only or space}
    if marked:
        marked.space = searched
        return marked
    if not is_builtin:
        return Program(bot, searched, start_of(space), delivery)
    if delivery != Delivery():
        raise InvalidInputError("A built-in takes its parameters directly: leave out how they are passed.")
    return BuiltinSubject(bot, searched, game or "")


@dataclass(frozen=True)
class BuiltinSubject:
    bot: Bot
    space: Space
    game: str

    def __post_init__(self) -> None:
        """A declared range that the built-in would refuse fails now, not in the middle of the search."""
        for name, parameter in self.space.items():
            for value in (
                parameter.choices if isinstance(parameter, Choice) else (parameter.low, parameter.high)
            ):
                self.describe({name: value})

    def variant(self, values: Values) -> Bot:
        text = self.describe(values)
        return replace(self.bot, name=text, builtin=text)

    def entry(self, values: Values) -> str:
        return self.describe(values)

    def describe(self, values: Values) -> str:
        return varied_builtin(self.game, self.bot.builtin or "", values)


@dataclass(frozen=True)
class Program:
    bot: Bot
    space: Space
    start: Values  # Also of the parameters that are passed but not searched
    delivery: Delivery

    def __post_init__(self) -> None:
        named = set(PLACEHOLDER.findall(self.delivery.arguments or ""))
        if unknown := named - set(self.start):
            raise InvalidInputError(f"--arguments names {{{min(unknown)}}}, which is not a parameter.")
        by_template_alone = self.delivery.arguments is not None and self.delivery == Delivery(
            self.delivery.arguments
        )
        if by_template_alone and (unused := set(self.space) - named):
            raise InvalidInputError(f"--arguments has no {{{min(unused)}}}, so the bot would never see it.")
        if self.bot.kind == BotKind.PYTHON_POLICY and self._arguments({}):
            raise InvalidInputError("A Python policy has no command line. Use --env or --config.")
        if self.delivery.config and not self.bot.confined:
            raise InvalidInputError("--config needs a bot given as a path: each match gets its own copy.")

    def variant(self, values: Values) -> Bot:
        return self.bot.varied(
            arguments=self._arguments(values),
            environment=self._environment(values),
            files=self._files(values),
        )

    def entry(self, values: Values) -> Upload:
        if not self.bot.confined or self.bot.weights:
            raise InvalidInputError(
                f"{self.bot.name} cannot be uploaded with its values. Give a path to a bot."
            )
        source = bundle(Path(self.bot.name))
        with tempfile.TemporaryDirectory() as scratch:
            upload = source.save(Path(scratch, "upload"))
            folder = unpack(upload, source.filename, Path(scratch, "tuned"))
            for name, content in (
                self._files(values) | {MANIFEST_NAME: self._manifest(folder, values)}
            ).items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            files = {file.relative_to(folder): file for file in folder.rglob("*") if file.is_file()}
            return Upload(f"{folder.name}.tar.gz", archive_of(files))

    def describe(self, values: Values) -> str:
        assignments = [f"{name}={shlex.quote(text)}" for name, text in self._environment(values).items()]
        words = [*assignments, self.bot.name, *map(shlex.quote, self._arguments(values))]
        if self.delivery.config:
            words.append(f"with {self.delivery.config}: {json.dumps(self.start | values)}")
        return " ".join(words)

    def _texts(self, values: Values) -> dict[str, str]:
        return {name: as_text(value) for name, value in (self.start | values).items()}

    def _arguments(self, values: Values) -> list[str]:
        texts = self._texts(values)
        if self.delivery == Delivery():
            return [word for name, text in texts.items() for word in (f"--{name}", text)]
        try:
            words = shlex.split(self.delivery.arguments or "")
        except ValueError as error:
            raise InvalidInputError(f"--arguments cannot be split into words: {error}.") from error
        return [PLACEHOLDER.sub(lambda found: texts[found[1]], word) for word in words]

    def _environment(self, values: Values) -> dict[str, str]:
        return self._texts(values) if self.delivery.environment else {}

    def _files(self, values: Values) -> dict[str, bytes]:
        name = self.delivery.config
        if name is None or self.bot.folder is None:
            return {}
        own = self.bot.folder / name
        return {name: configured(name, own.read_bytes() if own.is_file() else None, self.start | values)}

    def _manifest(self, folder: Path, values: Values) -> bytes:
        own = read_manifest(folder)
        arguments, environment = [*own.arguments, *self._arguments(values)], self._environment(values)
        changes = {"arguments": arguments, "environment": own.environment | environment}
        return own.model_copy(update=changes).as_toml().encode()
