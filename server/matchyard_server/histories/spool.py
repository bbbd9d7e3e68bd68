"""Holds a history between reading and storing it, in a tenth of the memory that its objects would take."""

import marshal
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress, count, islice
from typing import Any, Final

import numpy as np
import zstandard
from numpy.typing import NDArray

from matchyard.errors import InvalidInputError, TooLargeError
from matchyard.formats.histories import overlap
from matchyard.formats.histories.records import MOST_MATCHES, PastMatch
from matchyard.stats.pairs import EMPTY_SEAT, NO_ROUND, Flags, Integers
from matchyard_server.matches.columns import MatchColumns
from matchyard_server.matches.models import BATCH_SIZE

MOST_FACTS: Final = 256
CHUNK_SIZE: Final = 20 * BATCH_SIZE
DETAILS: Final = ("scores", "turns", "faults", "facts", "seat_facts")


class Spool:
    """Who played and how it ended are kept as arrays, and the rest compressed, chunk by chunk."""

    def __init__(self, matches: Iterable[PastMatch]) -> None:
        self.players: dict[str, int] = {}  # Numbered as they first appear
        self._details: list[bytes] = []
        seatings, seeds, prints, fact_names = [], [], list[overlap.Fingerprints](), set[str]()
        matches = iter(matches)
        while chunk := list(islice(matches, CHUNK_SIZE)):
            if len(prints) * CHUNK_SIZE + len(chunk) > MOST_MATCHES:
                raise TooLargeError(f"One import takes up to {MOST_MATCHES:,} matches. Split the file.")
            columns = dict(zip(PastMatch._fields, zip(*chunk, strict=True), strict=True))
            # Facts are stored by column, so each name costs a cell in every match.
            fact_names.update(chain.from_iterable(filter(None, columns["facts"])))
            if len(fact_names) > MOST_FACTS:
                raise TooLargeError(f"The matches of one import may have up to {MOST_FACTS} different facts.")
            seatings.append(self._seating(columns["players"], columns["ranks"]))
            seeds.append(np.array([seed or 0 for seed in columns["seed"]], np.int64))
            prints.append(overlap.fingerprint(chunk))
            details = [columns[name] for name in DETAILS]
            self._details.append(zstandard.compress(marshal.dumps(details), 1))
        if not prints:
            raise InvalidInputError("The file holds no matches.")
        self.prints: overlap.Fingerprints = np.concatenate(prints)
        self._seeds, self._seeded = np.concatenate(seeds), self.prints["fixture"] != 0
        width = max(seating.shape[2] for seating in seatings)
        padded = [
            np.pad(one, ((0, 0), (0, 0), (0, width - one.shape[2])), constant_values=EMPTY_SEAT)
            for one in seatings
        ]
        self._players, self._ranks = np.concatenate(padded, axis=1)
        self._names = list(self.players)

    def __len__(self) -> int:
        return len(self.prints)

    def seeds(self) -> set[int]:
        return set(self._seeds[self._seeded].tolist())

    def players_of(self, row: int) -> tuple[str, ...]:
        return tuple(self._names[number] for number in self._players[row].tolist() if number != EMPTY_SEAT)

    def seats_taken(self, rows: Flags) -> dict[str, int]:
        """By each player of these matches."""
        seats = self._players[rows]
        counts = np.bincount(seats[seats != EMPTY_SEAT]).tolist()
        return {name: taken for name, taken in zip(self._names, counts, strict=False) if taken}

    def outlines(self) -> Iterator[MatchColumns]:
        """All the matches, with players' numbers for entrants and without their details."""
        for rows in self._chunks():
            yield MatchColumns(self._players[rows], self._ranks[rows], seeds=self._seed_column(rows))

    def columns(self, wanted: Flags, ids: Mapping[str, int]) -> Iterator[MatchColumns]:
        """The wanted matches, ready to store. `ids` has each player's entrant."""
        entrants = np.array([*map(ids.__getitem__, self.players), EMPTY_SEAT], np.int32)
        rounds = np.full(len(self), NO_ROUND)
        seeded = wanted & self._seeded
        rounds[seeded] = _rounds(self._players[seeded], self._seeds[seeded])
        for chunk, packed in zip(self._chunks(), self._details, strict=True):
            kept = wanted[chunk].tolist()
            if len(rows := chunk.start + np.flatnonzero(kept)):
                details = (list(compress(one, kept)) for one in marshal.loads(zstandard.decompress(packed)))
                yield MatchColumns(
                    entrants[self._players[rows]],
                    self._ranks[rows],
                    seeds=self._seed_column(rows),
                    rounds=[None if number == NO_ROUND else number for number in rounds[rows].tolist()],
                    **dict[str, Any](zip(DETAILS, details, strict=True)),
                )

    def _seating(self, players: Sequence[Sequence[str]], ranks: Sequence[Sequence[int]]) -> NDArray[np.int32]:
        """Players' numbers and their ranks: (2, matches, seats)."""
        names = list(chain.from_iterable(players))
        new = [name for name in dict.fromkeys(names) if name not in self.players]
        self.players.update(zip(new, count(len(self.players))))
        seats = np.fromiter(map(len, players), np.int64)
        seated = np.arange(seats.max()) < seats[:, None]
        seating = np.full((2, *seated.shape), EMPTY_SEAT, np.int32)
        seating[0, seated] = np.fromiter(map(self.players.__getitem__, names), np.int32)
        seating[1, seated] = np.fromiter(chain.from_iterable(ranks), np.int32)
        return seating

    def _chunks(self) -> list[slice]:
        return [slice(start, start + CHUNK_SIZE) for start in range(0, len(self), CHUNK_SIZE)]

    def _seed_column(self, rows: slice | Integers) -> list[int | None]:
        known = zip(self._seeds[rows].tolist(), self._seeded[rows].tolist(), strict=True)
        return [seed if seeded else None for seed, seeded in known]


def _rounds(players: NDArray[np.int32], seeds: Integers) -> Integers:
    """A seed that the same entrants played once for each seat is a round: its matches share their luck."""
    keys = np.column_stack([np.sort(players), seeds])
    rows = keys.view(f"V{keys.itemsize * keys.shape[1]}").ravel()
    _, group, sizes = np.unique(rows, return_inverse=True, return_counts=True)
    return np.where(sizes[group] == (players != EMPTY_SEAT).sum(axis=1), group, NO_ROUND)
