"""The sums that ratings and the guard read: by pair, by entrant, and of each entrant's behaviour."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Final, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from matchyard.stats.pairs import COLUMNS, EMPTY_SEAT, NO_ROUND, SUMS, Flags, Integers, count_pairs
from matchyard_server.db import ROWS_PER_STATEMENT, execute_rows
from matchyard_server.matches.columns import MatchColumns


def _adding(table: str, keys: Sequence[str], sums: Sequence[str], replaced: Sequence[str] = ()) -> str:
    """SQL that adds each row to the one with the same keys. SQLite and PostgreSQL spell it alike."""
    updates = [f"{name} = {table}.{name} + excluded.{name}" for name in sums]
    updates += [f"{name} = excluded.{name}" for name in replaced]
    return (
        f"INSERT INTO {table} ({', '.join([*keys, *sums, *replaced])}) VALUES {{rows}} "
        f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {', '.join(updates)}"
    )


ADD_PAIRS: Final = _adding("pairs", COLUMNS[:2], SUMS, ("league_id", "revision"))
ADD_BEHAVIOUR: Final = _adding("behaviour_sums", ("entrant_id", "figure"), ("matches", "total", "squares"))
ADD_GAMES: Final = (
    "UPDATE entrants SET games = games + added.column2, faults = faults + added.column3, "
    "revision = added.column4 FROM (VALUES {rows}) AS added WHERE id = added.column1"
)


class Rated(NamedTuple):
    """As much of some matches as the sums need."""

    league_id: int
    revision: int
    stream: tuple[str, str]  # With its kind. Round numbers differ within one
    entrants: NDArray[np.integer]
    ranks: NDArray[np.integer]
    faulted: Flags
    rounds: Integers
    behaviour: NDArray[np.floating] | None

    @classmethod
    def of(
        cls, matches: MatchColumns, league_id: int, revision: int, stream: tuple[str, str], paired: bool
    ) -> Self:
        """`paired` says whether their rounds count as rounds."""
        rounds = np.full(len(matches), NO_ROUND)
        if paired and matches.rounds:
            rounds[:] = [NO_ROUND if number is None else number for number in matches.rounds]
        return cls(
            league_id,
            revision,
            stream,
            matches.entrants,
            matches.ranks,
            matches.faulted,
            rounds,
            matches.behaviour,
        )

    def only(self, rows: Flags) -> Self:
        return self._replace(
            entrants=self.entrants[rows],
            ranks=self.ranks[rows],
            faulted=self.faulted[rows],
            rounds=self.rounds[rows],
            behaviour=None if self.behaviour is None else self.behaviour[rows],
        )


def add_to_sums(db: Session, parts: Sequence[Rated], sign: int = 1) -> None:
    """Parts of one shape are counted together, since a small one costs nearly as much as a large one."""
    alike = defaultdict[tuple[object, ...], list[Rated]](list)
    for part in parts:
        figures = None if part.behaviour is None else part.behaviour.shape[2]
        alike[part.league_id, part.stream, part.entrants.shape[1], figures].append(part)
    for group in alike.values():
        league_id, revision = group[-1].league_id, group[-1].revision
        entrants, faulted = _joined(group, "entrants"), _joined(group, "faulted")
        first, second, *sums = count_pairs(
            entrants, _joined(group, "ranks"), _joined(group, "rounds")
        ).columns()
        pairs = rows_of(first, second, *(sign * column for column in sums))
        execute_rows(db, ADD_PAIRS, ((*row, league_id, revision) for row in pairs))
        seated = entrants != EMPTY_SEAT
        ids, games, faults = tally(entrants[seated], faulted[seated])
        execute_rows(db, ADD_GAMES, ((*row, revision) for row in rows_of(ids, sign * games, sign * faults)))
        if group[0].behaviour is not None:
            behaviour = _joined(group, "behaviour")
            # A match that was cut short by a fault says little about how anyone plays.
            whole = ~faulted.any(axis=1) & np.isfinite(behaviour).all(axis=(1, 2))
            execute_rows(db, ADD_BEHAVIOUR, _behaviour_sums(entrants[whole], behaviour[whole], sign))


def tally(keys: NDArray[np.integer], faulted: Flags) -> tuple[NDArray[np.integer], Integers, Integers]:
    """From a key for each seat: the different keys, and each one's seats and faults."""
    distinct, place, seats = np.unique(keys, return_inverse=True, return_counts=True)
    return distinct, seats, np.bincount(place[faulted], minlength=len(distinct))


def _joined(group: Sequence[Rated], column: str) -> NDArray[Any]:
    return np.concatenate([getattr(part, column) for part in group])


def _behaviour_sums(
    entrants: NDArray[np.integer], behaviour: NDArray[np.floating], sign: int
) -> Iterator[tuple[Any, ...]]:
    by_entrant = np.argsort(entrants, axis=None, kind="stable")
    ids, starts, seats = np.unique(entrants.ravel()[by_entrant], return_index=True, return_counts=True)
    figures = behaviour.reshape(entrants.size, behaviour.shape[2])[by_entrant].astype(np.float64)
    totals, squares = (sign * np.add.reduceat(values, starts) for values in (figures, figures**2))
    place, figure = np.indices(totals.shape).reshape(2, -1)
    return rows_of(ids[place], figure, sign * seats[place], totals.ravel(), squares.ravel())


def rows_of(*columns: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    for start in range(0, len(columns[0]), ROWS_PER_STATEMENT):
        yield from zip(
            *(column[start : start + ROWS_PER_STATEMENT].tolist() for column in columns), strict=True
        )
