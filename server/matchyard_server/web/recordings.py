"""Replays for the match page: simulated once, then read turn by turn."""

import gzip
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Final
from urllib.parse import quote

from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.errors import ConflictError, MatchyardError, NotFoundError, RefereeError
from matchyard.replays import Exchange, ExternalReplay, decode_replay
from matchyard.viewer.page import Recording, match_json, page_text, record
from matchyard.viewer.referees import board_page, has_frames, record_external
from matchyard.wire.matches import MatchView
from matchyard_server.artifacts import ArtifactStore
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
        self._boards = lru_cache(KEPT)(board_page)
        self._warm_games: set[str] = set()

    def of(self, match: MatchView) -> Simulation:
        return self._cached(match.league, match.id, tuple(match.players), match.seed, tuple(match.faults))

    def board(self, league: League) -> str:
        """The page in which a league's referee draws its matches."""
        if (referee := rules_of(league).referee) is None:
            raise NotFoundError(f"The league {league.name} has no external referee.")
        return self._boards(self._server.part(ArtifactStore).path(referee.files))

    def warm_up(self, game: str, match: MatchView) -> None:
        """Loading a game's rules takes longer than any replay, so do it while a list is being read."""
        if game not in self._warm_games:
            self._warm_games.add(game)
            with suppress(MatchyardError):
                self.of(match)

    def _simulate(
        self,
        league: str,
        match_id: int,
        names: tuple[str, ...],
        seed: int | None,
        faults: tuple[str | None, ...],
    ) -> Simulation:
        recording = _record(self._server, league, match_id, names, seed, faults)
        return Simulation(gzip.compress(match_json(recording), compresslevel=1), recording.exchanges)


def is_drawn_by_referee(db: Session, match: MatchView) -> bool:
    replay = decode_replay(text) if (text := replay_text(db, match.id)) else None
    return isinstance(replay, ExternalReplay) and has_frames(replay)


def single_file(
    server: Server, league: League, match: MatchView, readable: Sequence[bool], command: str
) -> str:
    """The match and its viewer as one HTML page."""
    recording = _record(server, match.league, match.id, match.players, match.seed, match.faults)
    if recording.board:
        recording = replace(recording, board={"srcdoc": server.part(Simulations).board(league)})
    exchanges = [_masked(step, readable) for step in recording.exchanges]
    return page_text(replace(recording, exchanges=exchanges, command=command))


def _record(
    server: Server,
    league: str,
    match_id: int,
    names: Sequence[str],
    seed: int | None,
    faults: Sequence[str | None],
) -> Recording:
    with server.reading() as db:
        text = replay_text(db, match_id)
        rules = rules_of(db.scalars(select(League).filter_by(name=league)).one())
    if not text:
        raise NotFoundError(f"Match {match_id} has no replay that Matchyard can draw.")
    if isinstance(replay := decode_replay(text), ExternalReplay):
        return replace(
            record_external(replay, names, faults, seed), board={"src": f"/leagues/{quote(league)}/board"}
        )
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
