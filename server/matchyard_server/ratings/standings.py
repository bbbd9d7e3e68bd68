"""The rows of a leaderboard, over all matches or over those with certain facts."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
from matchyard_server.entrants.models import Entrant
from matchyard_server.leagues.models import League
from matchyard_server.matches.columns import unpack_json, unpack_seating
from matchyard_server.matches.filters import Condition, facts_in_details, parse_conditions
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
    conditions = parse_conditions(where)
    if not conditions:
        return snapshot
    with _sieve(server, snapshot.league_id, conditions) as sieve:
        if sieve.last_batch and (unknown := {one.name for one in conditions} - sieve.found):
            known = ", ".join(sorted(sieve.found | {"seats"}))
            raise InvalidInputError(f"No match has the fact {min(unknown)!r}. There are: {known}.")
        for condition in sieve.conditions:
            condition.check_value()
        pairs, games, faults = sieve.pairs, sieve.tallies[0].tolist(), sieve.tallies[1].tolist()
    entrants = {
        entry.id: entry._replace(games=games[entry.id], faults=faults[entry.id])
        for entry in snapshot.entrants.values()
        if entry.id < len(games) and games[entry.id]
    }
    ratings = rate(pairs, [entry for entry in entrants.values() if entry.listed], snapshot.ratings)
    return replace(snapshot, entrants=entrants, pairs=pairs, ratings=ratings)


def matches_by_run(server: Server, snapshot: Snapshot, where: Sequence[str]) -> Counter[str]:
    """A match among a run's own checkpoints counts once. `snapshot` is the one filtered by `where`."""
    checkpoints = [entry for entry in snapshot.entrants.values() if entry.run is not None and entry.games]
    pairs = snapshot.pairs
    if checkpoints and (pairs.games != pairs.matches).any():  # Pairs cannot tell who shared a larger table.
        with _sieve(server, snapshot.league_id, parse_conditions(where)) as sieve:
            return sieve.run_matches.copy()
    names, run_of = _number_runs([(entry.id, str(entry.run)) for entry in checkpoints])
    first, second = (run_of.take(side, mode="clip") for side in (pairs.first, pairs.second))
    matches = np.bincount(first, pairs.matches, len(names))
    matches += np.bincount(second, pairs.matches * (first != second), len(names))
    return Counter(dict(zip(names[1:], map(round, matches[1:]), strict=True)))


def _number_runs(checkpoints: Sequence[tuple[int, str]]) -> tuple[list[str], Integers]:
    """The runs' names, and by an entrant's id its run's place among them: 0, as at both ends, for none."""
    places = {run: place for place, run in enumerate(dict.fromkeys(run for _, run in checkpoints), 1)}
    run_of = np.zeros(max((entrant for entrant, _ in checkpoints), default=0) + 2, np.int64)
    run_of[[entrant for entrant, _ in checkpoints]] = [places[run] for _, run in checkpoints]
    return ["", *places], run_of


@contextmanager
def _sieve(server: Server, league_id: int, conditions: frozenset[Condition]) -> Iterator["_Sieve"]:
    with server.reading() as db:
        sieve = server.part(_Sieves).get(league_id, db.get_one(League, league_id).voidings, conditions)
        with sieve.lock:
            sieve.catch_up(db)
            yield sieve


@dataclass
class _Sieve:
    """Sums over the matches that pass some conditions, so that asking again reads only new batches."""

    league_id: int
    voidings: int
    conditions: frozenset[Condition]
    last_batch: int = 0
    pairs: PairCounts = field(default_factory=lambda: PairCounts.from_rows([]))
    tallies: Integers = field(default_factory=lambda: np.zeros((2, 0), np.int64))  # Games and faults, by id
    run_matches: Counter[str] = field(default_factory=Counter)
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
            checkpoints = select(Entrant.id, Entrant.run).filter_by(league_id=self.league_id)
            runs = _number_runs([(one, run) for one, run in db.execute(checkpoints) if run is not None])
            for seats in {seating.shape[2] for seating in passed}:
                alike = np.concatenate([seating for seating in passed if seating.shape[2] == seats], axis=1)
                self._add(alike)
                self._count_runs(alike[0], *runs)
            self.last_batch = rows[-1].id

    def _sift(self, seating: Any, packed_facts: bytes, details: bytes) -> Any:
        facts, passes = unpack_json(packed_facts), np.ones(seating.shape[1], np.bool_)
        self.found.update(facts)
        for condition in self.conditions:
            holds = condition.holds(seating[0], facts, details)
            passes &= False if holds is None else holds
            if holds is not None:
                self.found.add(condition.name)
            elif condition.name not in self.found:  # If it stays unknown, the error lists all that there are.
                self.found.update(facts_in_details(details))
        return seating[:, passes]

    def _add(self, seating: Any) -> None:
        entrants, ranks, faulted = seating
        self.pairs += count_pairs(entrants, ranks)
        seated = entrants != EMPTY_SEAT
        size = max(self.tallies.shape[1], int(entrants.max(initial=0)) + 1)
        added = [np.bincount(entrants[chosen], minlength=size) for chosen in (seated, faulted > 0)]
        self.tallies = np.pad(self.tallies, ((0, 0), (0, size - self.tallies.shape[1]))) + added

    def _count_runs(self, entrants: Any, names: list[str], run_of: Integers) -> None:
        runs = np.sort(run_of.take(entrants, mode="clip"), axis=1)
        matches = np.bincount(runs[np.diff(runs, axis=1, prepend=0) > 0], minlength=len(names))
        self.run_matches.update(dict(zip(names, matches.tolist(), strict=True)))


class _Sieves:
    def __init__(self, _server: Server) -> None:
        self.get = lru_cache(FILTERS_KEPT)(_Sieve)
