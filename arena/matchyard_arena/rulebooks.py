"""The one place that tells a game of the match loop from one that an external referee plays."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import TypeAlias

from matchyard.errors import InvalidInputError, MachineError, RefereeError
from matchyard.formats.game_files import pack_game
from matchyard.formats.peer_configs import numbered_seats, read_referee
from matchyard.games.interface import Setup
from matchyard.games.registry import find_game
from matchyard.results import Fixture, MatchResult
from matchyard.wire.bots import BotSpec
from matchyard.wire.leagues import RefereeSpec
from matchyard.wire.referees import KAGGLE_PREFIX
from matchyard.wire.work import Rules
from matchyard_arena.arena import Arena
from matchyard_arena.bots import Bot
from matchyard_arena.external.game import ExternalGame, referee_folder
from matchyard_arena.external.kaggle_rules import read_kaggle
from matchyard_arena.external.referee import ExternalReferee
from matchyard_arena.pool import OpenReferee
from matchyard_arena.preparation import Fetch
from matchyard_arena.progress import Progress
from matchyard_arena.resolving import AnyRuntime, resolve_bot

Played: TypeAlias = tuple[list[MatchResult], list[RefereeError]]


class Rulebook(ABC):
    """Prepares bots and plays them under one set of rules."""

    setup: Setup | None = None  # None under an external referee
    referee_folder: Path | None = None  # An external referee's files
    seeds = range(-(2**63), 2**63)
    open_referee: OpenReferee  # For a pool of processes

    def __init__(self, arena: Arena, fetch: Fetch, files_sha256: str | None) -> None:
        self._arena, self._fetch = arena, fetch
        self.files_sha256 = files_sha256  # Of the referee's or the environment's files

    def prepare(self, spec: BotSpec) -> Bot:
        return self._prepare(spec, self._fetch, "")

    def close(self) -> None:  # noqa: B027
        """Stop what `play` has kept warm."""

    @abstractmethod
    def _prepare(self, spec: BotSpec, fetch: Fetch, name: str) -> Bot: ...

    @abstractmethod
    def verify(self, bot: Bot) -> None: ...

    @abstractmethod
    def play(self, bots: Sequence[Bot], fixtures: Sequence[Fixture], progress: Progress) -> Played: ...

    def resolve(self, text: str, runtime: AnyRuntime = None) -> Bot:
        """Prepare and verify a bot as a command line names it."""
        return resolve_bot(text, runtime, self._prepare)


class Rulebooks:
    """Keeps the last external referee open, since it may hold a warm JVM."""

    def __init__(self, arena: Arena, fetch: Fetch) -> None:
        self._arena, self._fetch = arena, fetch
        self._external: _ExternalRulebook | None = None

    def open(self, rules: Rules) -> Rulebook:
        arena, sha = self._arena, rules.referee.files if rules.referee else rules.game_files
        folder = referee_folder(arena, sha, self._fetch) if sha else None
        if rules.referee is None or folder is None:
            game = find_game(rules.game or "")
            if rules.rules_version not in (None, game.rules_version):
                raise MachineError(
                    f"Version {game.rules_version} of {game.name} is installed, not {rules.rules_version}."
                )
            setup = arena.setup(game.name, rules.options, rules.seats, folder)
            return _LoopRulebook(arena, self._fetch, sha, setup)
        external = ExternalGame(rules.referee.command, folder)
        if self._external is None or self._external.game != external:
            if self._external:
                self._external.close()
            self._external = _ExternalRulebook(arena, self._fetch, sha, external)
        return self._external


def local_rulebook(
    arena: Arena,
    game: str | None,
    options: Mapping[str, str],
    seats: int | None,
    *,
    referee: str | None = None,
    config: Path | None = None,
    files: Sequence[Path] = (),
    python: str | None = None,
) -> Rulebook:
    """As a command line gives the rules: a game, or else a referee's command or a peer's configuration."""
    if game is None or game.startswith(KAGGLE_PREFIX):
        source = (
            read_kaggle(game, options, python, seats)
            if game
            else read_referee(referee, config, options, files)
        )
        game, seats = None, seats or source.seats
        if (needed := numbered_seats(source.spec)) not in (None, seats):
            raise InvalidInputError(f"The referee's command seats {needed} bots, not {seats}.")
        archive: bytes | None = source.archive
        given: dict[str, object] = {
            "referee": RefereeSpec(command=source.spec, files=sha256(source.archive).hexdigest())
        }
    else:
        game, archive = pack_game(game, files)
        given = {"game_files": archive and sha256(archive).hexdigest()}
    rules = Rules.model_validate({"game": game, "options": options, "seats": seats} | given)
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(archive or b"")
        return Rulebooks(arena, lambda _: Path(file.name)).open(rules)


class _LoopRulebook(Rulebook):
    setup: Setup

    def __init__(self, arena: Arena, fetch: Fetch, files_sha256: str | None, setup: Setup) -> None:
        super().__init__(arena, fetch, files_sha256)
        self.setup, self.seeds, self.open_referee = (
            setup,
            setup.game.seeds,
            partial(Arena.referee, setup=setup),
        )

    def _prepare(self, spec: BotSpec, fetch: Fetch, name: str) -> Bot:
        return self._arena.prepare(spec, self.setup, fetch, name)

    def verify(self, bot: Bot) -> None:
        self._arena.verify(bot, self.setup)

    def play(self, bots: Sequence[Bot], fixtures: Sequence[Fixture], progress: Progress) -> Played:
        return self._arena.referee(self.setup).play(bots, fixtures, progress), []

    def resolve(self, text: str, runtime: AnyRuntime = None) -> Bot:
        return self._arena.resolve(text, self.setup, runtime)


class _ExternalRulebook(Rulebook):
    def __init__(self, arena: Arena, fetch: Fetch, files_sha256: str | None, game: ExternalGame) -> None:
        super().__init__(arena, fetch, files_sha256)
        self.game, self.open_referee = game, game.referee
        self.referee_folder = game.folder

    @cached_property
    def referee(self) -> ExternalReferee:
        return self.game.referee(self._arena)

    def close(self) -> None:
        self.referee.close()

    def _prepare(self, spec: BotSpec, fetch: Fetch, name: str) -> Bot:
        return self.game.prepare(self._arena, spec, fetch, name)

    def verify(self, bot: Bot) -> None:
        """Only a match can tell whether a program speaks this referee's protocol."""

    def play(self, bots: Sequence[Bot], fixtures: Sequence[Fixture], progress: Progress) -> Played:
        return self.referee.attempt(bots, fixtures, progress)
