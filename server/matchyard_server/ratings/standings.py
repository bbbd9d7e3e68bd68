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
from matchyard_server.matches.blocks import Span, join_seatings, read_spans
from matchyard_server.matches.filters import Condition, parse_conditions
from matchyard_server.ratings.fitting import rate
from matchyard_server.ratings.snapshot import Snapshot

STANDINGS: Final = TypeAdapter(list[Standing])
FILTERS_KEPT: Final = 16
OUTCOMES_AT_A_TIME: Final = 500_000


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
            known = ", ".join(sorted(sieve.found))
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


def _number_runs(checkpoints: Sequence[Any]) -> tuple[list[str], Integers]:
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
        spans = read_spans(db, self.league_id, self.last_batch, {one.name for one in self.conditions})
        while True:
            passed, outcomes = [], 0
            for span in spans:
                passed.append(self._sift(span))
                if (outcomes := outcomes + len(passed[-1][1])) >= OUTCOMES_AT_A_TIME:
                    break
            if not passed:
                return
            seatings, times = zip(*passed, strict=True)
            self._add(db, join_seatings(seatings), np.concatenate(times))
            self.last_batch = span.last_batch

    def _sift(self, span: Span) -> tuple[Any, Integers]:
        """The outcomes of the matches that pass, and how often each came."""
        self.found.update(span.fact_names)
        passes = np.ones(len(span.codes), np.bool_)
        for condition in self.conditions:
            passes &= condition.holds(span.facts.get(condition.name), len(passes))
        times = np.bincount(span.codes.compress(passes))
        return span.seating.take(np.flatnonzero(times), axis=1), times[times > 0]

    def _add(self, db: Session, seating: Any, times: Integers) -> None:
        entrants, ranks, faulted = seating
        counted = count_pairs(entrants, ranks, times=times)
        self.pairs = self.pairs + counted if len(self.pairs) else counted
        by_seat = np.broadcast_to(times[:, None], entrants.shape)
        size = max(self.tallies.shape[1], int(entrants.max(initial=0)) + 1)
        self.tallies = np.pad(self.tallies, ((0, 0), (0, size - self.tallies.shape[1])))
        for tally, chosen in zip(self.tallies, (entrants != EMPTY_SEAT, faulted > 0), strict=True):
            tally += np.bincount(entrants[chosen], by_seat[chosen], size).astype(np.int64)

        checkpoints = select(Entrant.id, Entrant.run).filter_by(league_id=self.league_id)
        names, run_of = _number_runs(db.execute(checkpoints.where(Entrant.run.is_not(None))).all())
        runs = np.sort(run_of.take(entrants, mode="clip"), axis=1)
        is_first = np.diff(runs, axis=1, prepend=0) > 0
        matches = np.bincount(runs[is_first], by_seat[is_first], len(names))
        self.run_matches.update(dict(zip(names, map(round, matches), strict=True)))


class _Sieves:
    def __init__(self, _server: Server) -> None:
        self.get = lru_cache(FILTERS_KEPT)(_Sieve)
