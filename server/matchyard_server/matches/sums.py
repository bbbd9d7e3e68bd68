"""The sums that ratings and the guard read: by pair, by entrant, and of each entrant's behaviour."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from matchyard.stats.pairs import COLUMNS, EMPTY_SEAT, NO_ROUND, SUMS, Flags, Integers, count_pairs
from matchyard_server.db import execute_rows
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
    league_id: int
    revision: int
    matches: MatchColumns
    paired: bool  # Whether its rounds count as rounds


def add_to_sums(db: Session, parts: Sequence[Rated], sign: int = 1) -> None:
    """Parts of one shape are counted together, since a small one costs nearly as much as a large one."""
    alike = defaultdict[tuple[object, ...], list[Rated]](list)
    for part in parts:
        figures = None if part.matches.behaviour is None else part.matches.behaviour.shape[2]
        alike[part.league_id, part.matches.entrants.shape[1], figures].append(part)
    for group in alike.values():
        league_id, revision = group[-1].league_id, group[-1].revision
        entrants, ranks, faulted = (_joined(group, name) for name in ("entrants", "ranks", "faulted"))
        first, second, *sums = count_pairs(entrants, ranks, _rounds(group)).columns()
        pairs = _rows(first, second, *(sign * column for column in sums))
        execute_rows(db, ADD_PAIRS, ((*row, league_id, revision) for row in pairs))
        seated = entrants != EMPTY_SEAT
        ids, games, faults = tally(entrants[seated], faulted[seated])
        execute_rows(db, ADD_GAMES, ((*row, revision) for row in _rows(ids, sign * games, sign * faults)))
        if group[0].matches.behaviour is not None:
            behaviour = _joined(group, "behaviour")
            # A match that was cut short by a fault says little about how anyone plays.
            whole = ~faulted.any(axis=1) & np.isfinite(behaviour).all(axis=(1, 2))
            execute_rows(db, ADD_BEHAVIOUR, _behaviour_sums(entrants[whole], behaviour[whole], sign))


def tally(keys: NDArray[np.integer], faulted: Flags) -> tuple[NDArray[np.integer], Integers, Integers]:
    """From a key for each seat: the different keys, and each one's seats and faults."""
    distinct, place, seats = np.unique(keys, return_inverse=True, return_counts=True)
    return distinct, seats, np.bincount(place[faulted], minlength=len(distinct))


def _joined(group: Sequence[Rated], column: str) -> NDArray[Any]:
    return np.concatenate([getattr(part.matches, column) for part in group])


def _rounds(group: Sequence[Rated]) -> list[int]:
    """Numbered anew, because two parts may use one number for different rounds."""
    return [
        NO_ROUND if number is None else number * len(group) + index
        for index, (_, _, matches, paired) in enumerate(group)
        for number in (paired and matches.rounds) or [None] * len(matches)
    ]


def _behaviour_sums(
    entrants: NDArray[np.integer], behaviour: NDArray[np.floating], sign: int
) -> Iterator[tuple[Any, ...]]:
    by_entrant = np.argsort(entrants, axis=None, kind="stable")
    ids, starts, seats = np.unique(entrants.ravel()[by_entrant], return_index=True, return_counts=True)
    figures = behaviour.reshape(entrants.size, behaviour.shape[2])[by_entrant].astype(np.float64)
    totals, squares = (sign * np.add.reduceat(values, starts) for values in (figures, figures**2))
    place, figure = np.indices(totals.shape).reshape(2, -1)
    return _rows(ids[place], figure, sign * seats[place], totals.ravel(), squares.ravel())


def _rows(*columns: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.tolist() for column in columns), strict=True)
