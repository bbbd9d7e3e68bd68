"""Replays for the match page: simulated once, then read turn by turn."""

import gzip
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Final

from sqlalchemy import select

from matchyard.errors import ConflictError, MatchyardError, NotFoundError, RefereeError
from matchyard.replays import Exchange, Replay, decode_replay
from matchyard.viewer.page import Recording, match_json, page_text, record
from matchyard.wire.matches import MatchView
from matchyard_server.context import Server
from matchyard_server.leagues.games import open_setup
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import rules_of
from matchyard_server.matches.queries import replay_text

KEPT: Final = 4  # The largest hold tens of megabytes of text each.
PRIVATE: Final = "(for the bot's owner and admins)"


@dataclass(frozen=True)
class Simulation:
    gzipped_match: bytes
    exchanges: Sequence[Sequence[Exchange | None]]

    def step(self, step: int, readable: Sequence[bool]) -> list[Exchange | None]:
        if step >= len(self.exchanges):
            raise NotFoundError(f"This match has {len(self.exchanges)} turns.")
        return _masked(self.exchanges[step], readable)


class Simulations:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._cached = lru_cache(KEPT)(self._simulate)
        self._warm_games: set[str] = set()

    def of(self, match: MatchView) -> Simulation:
        return self._cached(match.league, match.id, tuple(match.players))

    def warm_up(self, game: str, match: MatchView) -> None:
        """Loading a game's rules takes longer than any replay, so do it while a list is being read."""
        if game not in self._warm_games:
            self._warm_games.add(game)
            with suppress(MatchyardError):
                self.of(match)

    def _simulate(self, league: str, match_id: int, names: tuple[str, ...]) -> Simulation:
        recording = _record(self._server, league, match_id, names)
        return Simulation(gzip.compress(match_json(recording), compresslevel=1), recording.exchanges)


def single_file(server: Server, match: MatchView, readable: Sequence[bool], command: str) -> str:
    """The match and its viewer as one HTML page."""
    recording = _record(server, match.league, match.id, match.players)
    exchanges = [_masked(step, readable) for step in recording.exchanges]
    return page_text(replace(recording, exchanges=exchanges, command=command))


def _record(server: Server, league: str, match_id: int, names: Sequence[str]) -> Recording:
    with server.reading() as db:
        text = replay_text(db, match_id)
        rules = rules_of(db.scalars(select(League).filter_by(name=league)).one())
    replay = text and decode_replay(text)
    if not isinstance(replay, Replay):
        raise NotFoundError(f"Match {match_id} has no replay that Matchyard can draw.")
    try:
        with open_setup(server, rules) as setup:
            return record(replay, names, setup=setup)
    except RefereeError as error:
        raise ConflictError(f"This match cannot be drawn. {error}") from error


def _masked(exchanges: Sequence[Exchange | None], readable: Sequence[bool]) -> list[Exchange | None]:
    """With the stderr of the `readable` seats only."""
    return [
        exchange if may_read or exchange is None else replace(exchange, stderr=PRIVATE)
        for exchange, may_read in zip(exchanges, readable, strict=True)
    ]
