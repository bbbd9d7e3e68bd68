"""Where a job is played: on one of our games, or under someone's external referee."""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

from matchyard.errors import MachineError, RefereeError
from matchyard.games.registry import find_game
from matchyard.results import Fixture, MatchResult
from matchyard.wire.bots import BotSpec
from matchyard.wire.work import Rules
from matchyard_arena.arena import Arena
from matchyard_arena.bots import Bot
from matchyard_arena.external.game import ExternalGame
from matchyard_arena.external.referee import ExternalReferee
from matchyard_arena.preparation import Fetch
from matchyard_arena.progress import Progress

Played: TypeAlias = tuple[list[MatchResult], list[RefereeError]]


class Venue(Protocol):
    def prepare(self, spec: BotSpec) -> Bot: ...

    def verify(self, bot: Bot) -> None: ...

    def play(self, bots: Sequence[Bot], fixtures: Sequence[Fixture], progress: Progress) -> Played: ...


class Venues:
    """Keeps the last external referee open, since it may hold a warm JVM."""

    def __init__(self, arena: Arena, fetch: Fetch) -> None:
        self._arena, self._fetch = arena, fetch
        self._external: ExternalVenue | None = None

    def open(self, rules: Rules) -> Venue:
        if rules.referee is None:
            return GameVenue(self._arena, self._fetch, rules)
        game = ExternalGame.load(self._arena, rules.referee.command, rules.referee.files, self._fetch)
        if self._external is None or self._external.game != game:
            if self._external:
                self._external.referee.close()
            self._external = ExternalVenue(self._arena, self._fetch, game)
        return self._external


class GameVenue:
    def __init__(self, arena: Arena, fetch: Fetch, rules: Rules) -> None:
        game = find_game(rules.game or "")
        if game.rules_version != rules.rules_version:
            raise MachineError(
                f"This worker has version {game.rules_version} of {game.name}, not {rules.rules_version}."
            )
        self._arena, self._fetch, self.setup = arena, fetch, game.setup(rules.options, rules.seats)

    def prepare(self, spec: BotSpec) -> Bot:
        return self._arena.prepare(spec, self.setup, self._fetch)

    def verify(self, bot: Bot) -> None:
        self._arena.verify(bot, self.setup)

    def play(self, bots: Sequence[Bot], fixtures: Sequence[Fixture], progress: Progress) -> Played:
        return self._arena.referee(self.setup).play(bots, fixtures, progress), []


class ExternalVenue:
    def __init__(self, arena: Arena, fetch: Fetch, game: ExternalGame) -> None:
        self._arena, self._fetch, self.game = arena, fetch, game
        self.referee: ExternalReferee = game.referee(arena)

    def prepare(self, spec: BotSpec) -> Bot:
        return self.game.prepare(self._arena, spec, self._fetch)

    def verify(self, bot: Bot) -> None:
        """Only a match can tell whether a program speaks this referee's protocol."""

    def play(self, bots: Sequence[Bot], fixtures: Sequence[Fixture], progress: Progress) -> Played:
        return self.referee.attempt(bots, fixtures, progress)
