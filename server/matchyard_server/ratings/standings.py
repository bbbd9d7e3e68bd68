"""The rows of a leaderboard, over all matches or over those with certain facts."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Final

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.errors import InvalidInputError
from matchyard.stats.pairs import EMPTY_SEAT, Integers, PairCounts, count_pairs
from matchyard.wire.leagues import Standing
from matchyard_server.context import Server
from matchyard_server.leagues.models import League
from matchyard_server.matches.columns import unpack_json, unpack_seating
from matchyard_server.matches.filters import Condition
from matchyard_server.matches.models import Batch
from matchyard_server.ratings.fitting import rate
from matchyard_server.ratings.snapshot import Snapshot

STANDINGS: Final = TypeAdapter(list[Standing])
FILTERS_KEPT: Final = 16
BATCHES_AT_A_TIME: Final = 500


def standings(snapshot: Snapshot, offset: int = 0, limit: int | None = None) -> list[Standing]:
    """Best first. Entrants that share no games with the main group come after it."""
    return STANDINGS.validate_python(standing_rows(snapshot, offset, limit))


def standing_rows(snapshot: Snapshot, offset: int = 0, limit: int | None = None) -> list[dict[str, Any]]:
    """The same as plain values, which are several times quicker to send."""
    ratings = snapshot.ratings
    shown = np.lexsort((-ratings.mu.round(6), ratings.group, ratings.games == 0))[offset:][:limit]
    columns = (ratings.mu, ratings.sigma, ratings.elo, ratings.elo_error, _scores(snapshot), ratings.group)
    bounds = np.select(
        [ratings.at_least[shown], ratings.at_most[shown]], ["at least", "at most"], ""
    ).tolist()
    entries = map(snapshot.entrants.__getitem__, ratings.ids[shown].tolist())
    rows = zip(entries, bounds, *(column[shown].tolist() for column in columns), strict=True)
    return [
        {
            "id": entry.id,
            "rank": rank,
            "name": entry.name,
            "mu": mu,
            "sigma": sigma,
            "elo": elo,
            "elo_margin": elo_margin,
            "games": entry.games,
            "faults": entry.faults,
            "score": score if score >= 0 else None,
            "bound": bound or None,
            "group": group,
            "status": entry.status,
            "run": entry.run,
            "step": entry.step,
            "held_out": entry.held_out,
            "retired": entry.retired,
        }
        for rank, (entry, bound, mu, sigma, elo, elo_margin, score, group) in enumerate(rows, offset + 1)
    ]


def _scores(snapshot: Snapshot) -> Any:
    """In the order of the ratings; -1 for an entrant without results."""
    pairs, ids = snapshot.pairs, snapshot.ratings.ids
    size = int(ids.max(initial=0)) + 1

    def total(as_first: Any, as_second: Any) -> Any:
        return np.bincount(pairs.first, as_first, size)[ids] + np.bincount(pairs.second, as_second, size)[ids]

    results = total(pairs.comparisons, pairs.comparisons)
    points = total(pairs.wins + pairs.draws / 2, pairs.losses + pairs.draws / 2)
    return np.where(results > 0, points / np.maximum(results, 1), -1.0)


def filtered_snapshot(server: Server, snapshot: Snapshot, where: Sequence[str]) -> Snapshot:
    """Rate the league again on the matches for which every condition holds."""
    conditions = frozenset(Condition.parse(text) for text in where if text.strip())
    if not conditions:
        return snapshot
    with server.reading() as db:
        voidings = db.get_one(League, snapshot.league_id).voidings
        sieve = server.part(_Sieves).get(snapshot.league_id, voidings, conditions)
        with sieve.lock:
            sieve.catch_up(db)
            if sieve.last_batch and (unknown := {one.name for one in conditions} - sieve.found):
                known = ", ".join(sorted(sieve.found | {"seats"}))
                raise InvalidInputError(f"No match has the fact {min(unknown)!r}. There are: {known}.")
            pairs, games, faults = sieve.pairs, sieve.tallies[0].tolist(), sieve.tallies[1].tolist()
    entrants = {
        entry.id: entry._replace(games=games[entry.id], faults=faults[entry.id])
        for entry in snapshot.entrants.values()
        if entry.id < len(games) and games[entry.id]
    }
    ratings = rate(pairs, [entry for entry in entrants.values() if entry.listed], snapshot.ratings)
    return replace(snapshot, entrants=entrants, pairs=pairs, ratings=ratings)


@dataclass
class _Sieve:
    """Sums over the matches that pass some conditions, so that asking again reads only new batches."""

    league_id: int
    voidings: int
    conditions: frozenset[Condition]
    last_batch: int = 0
    pairs: PairCounts = field(default_factory=lambda: PairCounts.from_rows([]))
    tallies: Integers = field(default_factory=lambda: np.zeros((2, 0), np.int64))  # Games and faults, by id
    found: set[str] = field(default_factory=set)  # Names of facts
    lock: threading.Lock = field(default_factory=threading.Lock)

    def catch_up(self, db: Session) -> None:
        batches = select(Batch.id, Batch.size, Batch.seating, Batch.facts, Batch.details)
        batches = batches.filter_by(league_id=self.league_id, rated=True, voided=False).order_by(Batch.id)
        while (
            rows := db.connection()
            .execute(batches.where(Batch.id > self.last_batch).limit(BATCHES_AT_A_TIME))
            .all()
        ):
            passed = [
                self._sift(unpack_seating(row.seating, row.size), row.facts, row.details) for row in rows
            ]
            for seats in {seating.shape[2] for seating in passed}:
                self._add(
                    np.concatenate([seating for seating in passed if seating.shape[2] == seats], axis=1)
                )
            self.last_batch = rows[-1].id

    def _sift(self, seating: Any, packed_facts: bytes, details: bytes) -> Any:
        facts, passes = unpack_json(packed_facts), np.ones(seating.shape[1], np.bool_)
        self.found.update(facts)
        for condition in self.conditions:
            holds = condition.holds(seating[0], facts, details)
            passes &= False if holds is None else holds
            if holds is not None:
                self.found.add(condition.name)
        return seating[:, passes]

    def _add(self, seating: Any) -> None:
        entrants, ranks, faulted = seating
        self.pairs += count_pairs(entrants, ranks)
        seated = entrants != EMPTY_SEAT
        size = max(self.tallies.shape[1], int(entrants.max(initial=0)) + 1)
        added = [np.bincount(entrants[chosen], minlength=size) for chosen in (seated, faulted > 0)]
        self.tallies = np.pad(self.tallies, ((0, 0), (0, size - self.tallies.shape[1]))) + added


class _Sieves:
    def __init__(self, _server: Server) -> None:
        self.get = lru_cache(FILTERS_KEPT)(_Sieve)
