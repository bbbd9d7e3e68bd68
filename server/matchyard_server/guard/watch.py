"""Keeps each league's review and strengths up to date, in the background or for a caller who waits."""

import threading
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from sqlalchemy.orm import Session

from matchyard.stats.guard.strengths import Strengths, measure_strengths
from matchyard.wire.guard import Strength
from matchyard_server.context import Server
from matchyard_server.db import after_commit
from matchyard_server.guard.analysis import Analyses, analysis_of
from matchyard_server.guard.attacks import deal_attacks
from matchyard_server.guard.playoffs import drop_playoffs
from matchyard_server.guard.reviews import Review, act_on, review_league
from matchyard_server.guard.views import figure
from matchyard_server.leagues.models import League
from matchyard_server.ratings.fitting import current_snapshot, latest_snapshot
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.scheduling.scheduler import schedule


@dataclass(frozen=True)
class Measured:
    snapshot: Snapshot
    strengths: Strengths


class Owed(NamedTuple):
    """Games that an entrant still needs, by opponent."""

    entrant_id: int
    games: Mapping[int, float]


class Watch:
    """One league's."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._review_lock, self._strengths_lock = threading.Lock(), threading.Lock()
        self.last_review: Review | None = None
        self._measured: Measured | None = None
        self._strengths_wanted = False
        self._owed: tuple[Snapshot, Review | None, list[Owed]] | None = None

    def review(self, snapshot: Snapshot, wait: bool = True) -> Review:
        """One that covers `snapshot`; or, without `wait`, the last one if there has been any."""
        if self.last_review and not wait:
            return self.last_review
        with self._review_lock:
            previous = self.last_review
            if previous and previous.analysis.snapshot.revision >= snapshot.revision:
                return previous
            self.last_review = fresh = review_league(self._server, analysis_of(self._server, snapshot))
        if previous and fresh.news != previous.news:
            self._server.signals.notify(snapshot.league_id)
        return fresh

    def strengths(self, snapshot: Snapshot, wait: bool = True) -> Measured:
        if self._measured and not wait:
            if self._measured.snapshot.revision < snapshot.revision:
                self._strengths_wanted = True
                self._server.wake_for_league(snapshot.league_id, keep_strengths)
            return self._measured
        with self._strengths_lock:
            if self._measured is None or self._measured.snapshot.revision < snapshot.revision:
                self._measured = Measured(
                    snapshot, measure_strengths(analysis_of(self._server, snapshot).table)
                )
            return self._measured

    def catch_up_strengths(self, snapshot: Snapshot) -> None:
        was_wanted, self._strengths_wanted = self._strengths_wanted, False
        review = self.last_review
        # The Nash rating is dear, so it waits for the league to settle unless somebody is looking.
        if was_wanted or (review and review.analysis.snapshot is snapshot and review.settled):
            self.strengths(snapshot)
        if was_wanted:
            self._server.signals.notify(snapshot.league_id)

    def owed(self, snapshot: Snapshot) -> list[Owed]:
        """Suspicions come first, then the newest entrants."""
        review = self.last_review
        if not (self._owed and self._owed[0] is snapshot and self._owed[1] is review):
            routine = analysis_of(self._server, snapshot).owed.values()
            owed = sorted((item for games in routine for item in games.items()), key=lambda item: -item[0])
            suspected = review.still_owed(snapshot.pairs).items() if review else ()
            self._owed = snapshot, review, [Owed(*item) for item in (*suspected, *owed)]
        return self._owed[2]


class Watches(dict[int, Watch]):
    """By league."""

    def __init__(self, server: Server) -> None:
        super().__init__()
        self._server = server

    def __missing__(self, league_id: int) -> Watch:
        return self.setdefault(league_id, Watch(self._server))


def watch_on(server: Server, snapshot: Snapshot) -> Watch:
    return server.part(Watches)[snapshot.league_id]


def keep_watch(server: Server, league_id: int) -> None:
    """Review the league, and act on that. Readers also have reviews made, but only this changes anything."""
    snapshot = current_snapshot(server, league_id)
    review = watch_on(server, snapshot).review(snapshot)
    act_on(server, review)
    if review.suspicion_games:
        server.wake(schedule)
    server.wake_for_league(league_id, keep_strengths)
    server.wake(deal_attacks)


def keep_strengths(server: Server, league_id: int) -> None:
    snapshot = latest_snapshot(server, league_id)
    watch_on(server, snapshot).catch_up_strengths(snapshot)


def owed_games(server: Server, snapshot: Snapshot) -> list[Owed]:
    """The ladder games that the guard still needs, beyond those in the snapshot."""
    return watch_on(server, snapshot).owed(snapshot)


def forget_entrants(server: Server, db: Session, league: League, ids: Set[int]) -> None:
    """Before they are deleted: drop what refers to them without a key, and all that is cached."""
    league_id = league.id
    drop_playoffs(server, db, league_id, ids)
    for cache in (server.part(Watches), server.part(Analyses)):
        after_commit(db, partial(cache.pop, league_id, None))


def strengths(server: Server, snapshot: Snapshot, ids: Sequence[int], wait: bool = True) -> list[Strength]:
    """One for each id, from all the league's matches. Without `wait` they may be a little behind."""
    measured = watch_on(server, snapshot).strengths(snapshot, wait)
    rated, figures = measured.snapshot.ratings.ids, measured.strengths
    known = np.intersect1d(np.array(ids, dtype=np.int64), rated)
    places = np.searchsorted(rated, known)
    columns = (figures.outsider_score, figures.worst_opponent, figures.worst_score, figures.nash_elo)
    found = {}
    for entrant, outsider_score, worst_id, worst_score, nash_elo in zip(
        known.tolist(), *(column[places].tolist() for column in columns), strict=True
    ):
        worst = measured.snapshot.entrants.get(worst_id)
        found[entrant] = Strength(
            outsider_score=figure(outsider_score),
            worst_opponent=worst.name if worst else None,
            worst_opponent_id=worst.id if worst else None,
            worst_score=figure(worst_score),
            nash_elo=figure(nash_elo),
        )
    return [found.get(entrant) or Strength() for entrant in ids]
