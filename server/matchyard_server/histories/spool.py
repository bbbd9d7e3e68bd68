"""Holds a history between reading and storing it, in a tenth of the memory that its objects would take."""

import marshal
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import chain, count, islice
from typing import Any, Final

import numpy as np
import zstandard
from numpy.typing import NDArray

from matchyard.errors import InvalidInputError, TooLargeError
from matchyard.formats.histories.records import MOST_MATCHES, PastMatch
from matchyard.stats.pairs import EMPTY_SEAT, NO_ROUND, Integers
from matchyard_server.matches.columns import MatchColumns
from matchyard_server.matches.models import BATCH_SIZE

MOST_FACTS: Final = 256
CHUNK_SIZE: Final = 20 * BATCH_SIZE
ROUNDED_SEED: Final = re.compile(r"-?(\d[.,]?\d*[eE]\+?\d+|\d{1,3}([.,\s]\d{3})+)")
FINGERPRINT_BYTES: Final = 8
GAMMA: Final = np.uint64(0x9E3779B97F4A7C15)
MULTIPLIER: Final = np.uint64(0xBF58476D1CE4E5B9)
DETAILS: Final = ("scores", "turns", "faults", "facts", "seat_facts")


class Spool:
    """Who played and how it ended are kept as arrays, and the rest compressed, chunk by chunk."""

    def __init__(self, matches: Iterable[PastMatch]) -> None:
        self.players: dict[str, int] = {}  # Numbered as they first appear
        self._details: list[bytes] = []
        self.has_rounded_seeds = False  # Such as 1.23457E+15
        seatings, seeds, labels, prints, fact_names = [], [], [], list[bytes](), set[str]()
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
            seeds.append(np.array([(seed or 0, seed is not None) for seed in columns["seed"]], np.int64))
            # A seed that is no integer, such as a map's name, is a fact. It still tells a round's matches.
            texts = [str(row["seed"]) if row and "seed" in row else "" for row in columns["facts"]]
            labels.append(np.fromiter(map(hash, texts), np.int64))
            self.has_rounded_seeds |= any(map(ROUNDED_SEED.fullmatch, set(texts)))
            prints.append(
                _fingerprints(columns["players"], seeds[-1][:, 0], seeds[-1][:, 1], columns["ranks"])
            )
            details = [columns[name] for name in DETAILS]
            self._details.append(zstandard.compress(marshal.dumps(details), 1))
        if not prints:
            raise InvalidInputError("The file holds no matches.")
        self.fingerprints = b"".join(prints)
        self.seeds, seeded = np.concatenate(seeds).T
        self.seeded, self._seed_labels = seeded.astype(np.bool_), np.concatenate(labels)
        width = max(seating.shape[2] for seating in seatings)
        padded = [
            np.pad(one, ((0, 0), (0, 0), (0, width - one.shape[2])), constant_values=EMPTY_SEAT)
            for one in seatings
        ]
        self._players, self._ranks = np.concatenate(padded, axis=1)

    def __len__(self) -> int:
        return len(self.seeds)

    def players_from(self, start: int) -> list[str]:
        """Of the matches from this one on."""
        seated = set(np.unique(self._players[start:]).tolist())
        return [name for name, number in self.players.items() if number in seated]

    def outlines(self) -> Iterator[MatchColumns]:
        """All the matches, with players' numbers for entrants and without their details."""
        for rows in self._chunks():
            yield MatchColumns(self._players[rows], self._ranks[rows], seeds=self._seed_column(rows))

    def columns(self, start: int, ids: Mapping[str, int]) -> Iterator[MatchColumns]:
        """The matches from this one on, ready to store. `ids` has their players' entrants."""
        entrants = np.array([*(ids.get(name, EMPTY_SEAT) for name in self.players), EMPTY_SEAT], np.int32)
        rounds = np.full(len(self), NO_ROUND)
        known = (self.seeded | (self._seed_labels != 0)) & (np.arange(len(self)) >= start)
        rounds[known] = _rounds(self._players[known], (self.seeds + self._seed_labels)[known], start)
        for chunk, packed in zip(self._chunks(), self._details, strict=True):
            rows = slice(max(chunk.start, start), chunk.stop)
            if rows.start < min(rows.stop, len(self)):
                details = (
                    one[rows.start - chunk.start :] for one in marshal.loads(zstandard.decompress(packed))
                )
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

    def _seed_column(self, rows: slice) -> list[int | None]:
        known = zip(self.seeds[rows].tolist(), self.seeded[rows].tolist(), strict=True)
        return [seed if seeded else None for seed, seeded in known]


def _rounds(players: NDArray[np.int32], seeds: Integers, first: int) -> Integers:
    """A seed that the same entrants played once for each seat is a round: its matches share their luck."""
    keys = np.column_stack([np.sort(players), seeds])
    rows = keys.view(f"V{keys.itemsize * keys.shape[1]}").ravel()
    _, group, sizes = np.unique(rows, return_inverse=True, return_counts=True)
    return np.where(sizes[group] == (players != EMPTY_SEAT).sum(axis=1), first + group, NO_ROUND)


def _fingerprints(
    players: Sequence[tuple[str, ...]], seeds: Integers, seeded: Integers, ranks: Sequence[tuple[int, ...]]
) -> bytes:
    """A hash of each match's players, seed and ranks. They are stored, so this must never change."""
    seating = _hashes(players)
    fixture = np.where(seeded, _mix(seating, seeds.view(np.uint64)), 0)
    return _mix(seating + fixture, _hashes(ranks)).astype("<u8").tobytes()


def _hashes(rows: Sequence[tuple[object, ...]]) -> NDArray[np.uint64]:
    digests = {row: blake2b("\n".join(map(str, row)).encode(), digest_size=8).digest() for row in set(rows)}
    return np.frombuffer(b"".join([digests[row] for row in rows]), "<u8")


def _mix(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One hash of two values, by a round of SplitMix64."""
    mixed = first + second * GAMMA
    mixed ^= mixed >> np.uint64(30)
    return mixed * MULTIPLIER
