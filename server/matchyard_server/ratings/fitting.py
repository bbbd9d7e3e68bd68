"""Fits ratings, and publishes each fit as a snapshot."""

import threading
from collections import defaultdict
from typing import Any, Final, cast

import numpy as np
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from matchyard.stats.pairs import COLUMNS, PairCounts
from matchyard.stats.ratings import Ratings, fit_ratings
from matchyard.wire.leagues import LeagueSettings
from matchyard_server.context import DeletedError, Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.leagues.models import League
from matchyard_server.leagues.repeats import resting_pairs
from matchyard_server.matches.models import Pair
from matchyard_server.ratings.snapshot import Entry, Snapshot

CHANGED_PAIRS: Final = select(*(getattr(Pair, name) for name in COLUMNS)).where(
    Pair.league_id == bindparam("league"), Pair.revision > bindparam("since")
)
CHANGED_ENTRANTS: Final = select(*(getattr(Entrant, name) for name in Entry._fields)).where(
    Entrant.league_id == bindparam("league"), Entrant.revision > bindparam("since")
)


def latest_snapshot(server: Server, league_id: int) -> Snapshot:
    """It may be a moment old. Only the first call for a league waits."""
    snapshots = server.part(Snapshots)
    return snapshots.latest.get(league_id) or snapshots.refresh(league_id)


def current_snapshot(server: Server, league_id: int) -> Snapshot:
    """One that covers everything committed so far."""
    return server.part(Snapshots).refresh(league_id)


class Snapshots:
    def __init__(self, server: Server) -> None:
        self._server = server
        self.latest: dict[int, Snapshot] = {}  # By league
        self._locks = defaultdict[int, threading.Lock](threading.Lock)

    def refresh(self, league_id: int) -> Snapshot:
        with self._server.reading() as db:
            if (league := db.get(League, league_id)) is None:
                raise DeletedError("The league has been deleted.")
            if (snapshot := self.latest.get(league_id)) and snapshot.revision >= league.revision:
                return snapshot
            with self._locks[league_id]:
                if (snapshot := self.latest.get(league_id)) and snapshot.revision >= league.revision:
                    return snapshot
                db.refresh(league)  # Whoever is waiting for the lock can then share this fit.
                snapshot = self.latest[league_id] = _next_snapshot(db, league, snapshot)
        self._server.signals.notify(league_id)
        return snapshot

    def forget(self, league_id: int) -> None:
        """After a deletion, so that no job is planned for an entrant that is gone."""
        with self._locks[league_id]:
            self.latest.pop(league_id, None)


def _next_snapshot(db: Session, league: League, last: Snapshot | None) -> Snapshot:
    if last and last.voidings != league.voidings:
        last = None  # Reading only what is new would miss the rows that were deleted.
    since = {"league": league.id, "since": last.revision if last else -1}
    with db.connection().execute(CHANGED_PAIRS, since) as rows:
        changed = PairCounts.from_rows(cast(Any, rows.cursor))  # Plain tuples, for there may be a million
    entries = sorted(map(Entry._make, db.connection().execute(CHANGED_ENTRANTS, since)))
    entrants = {**(last.entrants if last else {}), **{entry.id: entry for entry in entries}}
    pairs = changed if last is None else last.pairs.replaced_by(changed) if len(changed) else last.pairs

    listed = [entry for entry in entrants.values() if entry.listed]
    if last and not len(changed) and np.array_equal(sorted(entry.id for entry in listed), last.ratings.ids):
        ratings = last.ratings
    else:
        ratings = rate(pairs, listed, last.ratings if last else None)
    settings = LeagueSettings.model_validate(league.settings)
    return Snapshot(
        league.id,
        league.revision,
        league.table_size,
        settings,
        entrants,
        pairs,
        ratings,
        resting_pairs(db, league),
        league.voidings,
    )


def rate(pairs: PairCounts, entries: list[Entry], start: Ratings | None = None) -> Ratings:
    """The scale is tied to the built-ins that the league began with, or else to all but the checkpoints."""
    # The rating of one that only ever faults says nothing, and would drag the scale with it.
    sound = [entry for entry in entries if not 0 < entry.games == entry.faults]
    anchors = [one for one in sound if one.anchor] or [one for one in sound if one.run is None] or sound
    return fit_ratings(pairs, [entry.id for entry in entries], [entry.id for entry in anchors], start)
