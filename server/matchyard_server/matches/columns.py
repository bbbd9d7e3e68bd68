"""Matches by column, and the bytes that a batch keeps them in."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Final, Self

import numpy as np
import zstandard
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from matchyard.results import Fact, MatchResult
from matchyard.stats.pairs import EMPTY_SEAT
from matchyard_server.matches.models import Batch

DETAILS: Final = ("faults", "seeds", "rounds", "scores", "turns", "seat_facts", "digests")


@dataclass(frozen=True)
class MatchColumns:
    """Every column has a row for each match. A column that is None is unknown for all of them."""

    entrants: NDArray[np.integer]  # (matches, seats), padded with EMPTY_SEAT
    ranks: NDArray[np.integer]
    faults: Sequence[Sequence[str | None] | None] | None = None
    seeds: Sequence[int | None] | None = None
    rounds: Sequence[int | None] | None = None
    scores: Sequence[Sequence[float] | None] | None = None
    turns: Sequence[int | None] | None = None
    facts: Sequence[dict[str, Fact] | None] | None = None
    seat_facts: Sequence[Sequence[dict[str, Fact]] | None] | None = None
    behaviour: NDArray[np.floating] | None = None  # (matches, seats, figures)
    digests: Sequence[int | None] | None = None  # From `short_digest`

    @classmethod
    def from_results(cls, results: Sequence[MatchResult], entrant_ids: Sequence[int]) -> Self:
        """The results' `players` are indices into `entrant_ids`."""
        behaviour = [result.behaviour for result in results]
        return cls(
            entrants=np.array(entrant_ids)[np.array([result.players for result in results])],
            ranks=np.array([result.ranks for result in results], np.int32),
            faults=[result.faults if any(result.faults) else None for result in results],
            seeds=[result.seed for result in results],
            rounds=[result.round for result in results],
            scores=[result.scores for result in results],
            turns=[result.turns for result in results],
            facts=[result.facts for result in results],
            seat_facts=[result.seat_facts for result in results],
            behaviour=np.array(behaviour, np.float32) if all(behaviour) else None,
            digests=[short_digest(result) for result in results],
        )

    def __len__(self) -> int:
        return len(self.entrants)

    def __getitem__(self, rows: slice) -> Self:
        columns = (getattr(self, field.name) for field in fields(self))
        return type(self)(*(None if column is None else column[rows] for column in columns))  # type: ignore[arg-type]

    @cached_property
    def faulted(self) -> NDArray[np.bool_]:
        faulted = np.zeros(self.entrants.shape, np.bool_)
        for row, faults in enumerate(self.faults or ()):
            if faults and any(faults):
                faulted[row, : len(faults)] = list(map(bool, faults))
        return faulted

    @property
    def present(self) -> NDArray[np.bool_]:
        """Which rows hold a match. The others were removed with an entrant."""
        present: NDArray[np.bool_] = self.entrants[:, 0] != EMPTY_SEAT
        return present

    def seats(self, row: int) -> int:
        return int(np.count_nonzero(self.entrants[row] != EMPTY_SEAT))


def short_digest(result: MatchResult) -> int | None:
    """Enough to tell a rerun that went otherwise, in half the space."""
    return None if result.digest is None else result.digest & 0xFFFF_FFFF


def pack(matches: MatchColumns) -> dict[str, bytes | None]:
    """The values of a `Batch`'s columns of bytes."""
    seating = np.array([matches.entrants, matches.ranks, matches.faulted], "<i4")
    facts = [row or {} for row in matches.facts or ()]
    by_name = {name: [row.get(name) for row in facts] for name in sorted(set().union(*facts))}
    return {
        "seating": compress(seating.tobytes()),
        "facts": _pack_json(by_name),
        "details": _pack_json({name: getattr(matches, name) for name in DETAILS}),
        "behaviour": None if matches.behaviour is None else matches.behaviour.astype("<f4").tobytes(),
    }


def unpack(batch: Batch, details: bool = True, facts: bool = True) -> MatchColumns:
    """Without `details`, only the entrants, the ranks and `faulted` are read."""
    entrants, ranks, faulted = unpack_seating(batch.seating, batch.size)
    columns = unpack_json(batch.details) if details else {}
    if details and facts and (by_name := unpack_json(batch.facts)):
        columns["facts"] = [{} for _ in range(batch.size)]
        for name, values in by_name.items():
            for own, value in zip(columns["facts"], values, strict=True):
                if value is not None:
                    own[name] = value
    if details and batch.behaviour:
        columns["behaviour"] = np.frombuffer(batch.behaviour, "<f4").reshape(*entrants.shape, -1)
    matches = MatchColumns(entrants, ranks, **columns)
    vars(matches)["faulted"] = faulted.astype(np.bool_)
    return matches


def empty_rows(batch: Batch, rows: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Remove these matches, and leave the others in their places. Returns the new seating."""
    seating, places = unpack_seating(batch.seating, batch.size).copy(), np.flatnonzero(rows).tolist()
    seating[0, rows], seating[2, rows] = EMPTY_SEAT, False

    def emptied(packed: bytes) -> bytes:
        columns = unpack_json(packed)
        for column in columns.values():
            for place in places:
                column[place] = None
        return _pack_json(columns)

    batch.seating = compress(seating.tobytes())
    batch.facts, batch.details = emptied(batch.facts), emptied(batch.details)
    return seating


def unpack_seating(packed: bytes, size: int) -> NDArray[np.int32]:
    """Entrants, ranks and faults: (3, matches, seats)."""
    return np.frombuffer(zstandard.decompress(packed), "<i4").reshape(3, size, -1)


def unpack_json(packed: bytes) -> dict[str, Any]:
    columns: dict[str, Any] = from_json(zstandard.decompress(packed))
    return columns


def _pack_json(columns: dict[str, Any]) -> bytes:
    """Without those that hold nothing."""
    return compress(
        to_json({name: one for name, one in columns.items() if one and one.count(None) < len(one)})
    )


def compress(data: bytes) -> bytes:
    return zstandard.compress(data, 1)
