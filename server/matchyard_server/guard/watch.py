"""Keeps each league's review and strengths up to date, in the background or for a caller who waits."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass

from matchyard.stats.guard.strengths import Strengths, measure_strengths
from matchyard_server.context import Server
from matchyard_server.guard.outlook import outlook_on
from matchyard_server.guard.reviews import Review, review_league
from matchyard_server.leagues.changes import advance_revision
from matchyard_server.leagues.models import League
from matchyard_server.ratings.snapshot import Owed, Snapshot


@dataclass(frozen=True)
class Measured:
    snapshot: Snapshot
    strengths: Strengths


class Watch:
    """One league's."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._review_lock, self._strengths_lock = threading.Lock(), threading.Lock()
        self.newest: Snapshot | None = None
        self.last_review: Review | None = None
        self._measured: Measured | None = None
        self._strengths_wanted = False

    def review(self, snapshot: Snapshot, wait: bool = True) -> Review:
        """One that covers `snapshot`; or, without `wait`, the last one if there has been any."""
        if self.last_review and not wait:
            return self.last_review
        with self._review_lock:
            previous = self.last_review
            if previous and previous.outlook.snapshot.revision >= snapshot.revision:
                return previous
            self.last_review = fresh = review_league(self._server, outlook_on(self._server, snapshot))
        if fresh.suspicion_debts and (previous is None or fresh.suspicion_debts != previous.suspicion_debts):
            # The ladder asks what is owed once for each snapshot.
            with self._server.writing() as db:
                advance_revision(self._server, db, db.get_one(League, snapshot.league_id))
        if previous and fresh.news != previous.news:
            self._server.signals.notify(snapshot.league_id)
        return fresh

    def strengths(self, snapshot: Snapshot, wait: bool = True) -> Measured:
        if self._measured and not wait:
            if self._measured.snapshot.revision < snapshot.revision:
                self._strengths_wanted = True
                self._server.wake(keep_watch)
            return self._measured
        with self._strengths_lock:
            if self._measured is None or self._measured.snapshot.revision < snapshot.revision:
                self._measured = Measured(
                    snapshot, measure_strengths(outlook_on(self._server, snapshot).table)
                )
            return self._measured

    def catch_up(self) -> None:
        if (snapshot := self.newest) is None:
            return
        settled = self.review(snapshot).settled
        was_wanted, self._strengths_wanted = self._strengths_wanted, False
        # The Nash rating is dear, so it waits for the league to settle unless somebody is looking.
        if settled or was_wanted:
            self.strengths(snapshot)
        if was_wanted:
            self._server.signals.notify(snapshot.league_id)


class Watches(dict[int, Watch]):
    """By league."""

    def __init__(self, server: Server) -> None:
        super().__init__()
        self._server = server

    def __missing__(self, league_id: int) -> Watch:
        return self.setdefault(league_id, Watch(self._server))


def watch_on(server: Server, snapshot: Snapshot) -> Watch:
    return server.part(Watches)[snapshot.league_id]


def note_snapshot(server: Server, snapshot: Snapshot) -> None:
    watch_on(server, snapshot).newest = snapshot
    server.wake(keep_watch)


def keep_watch(server: Server) -> None:
    for watch in list(server.part(Watches).values()):
        watch.catch_up()


def owed_games(server: Server, snapshot: Snapshot) -> Iterator[Owed]:
    """Suspicions come first, then the newest entrants."""
    review = watch_on(server, snapshot).last_review
    routine = outlook_on(server, snapshot).debts.values()
    owed = sorted((item for debts in routine for item in debts.items()), key=lambda item: -item[0])
    for entrant, games in [*(review.still_owed(snapshot.pairs).items() if review else ()), *owed]:
        yield Owed(entrant, games)
