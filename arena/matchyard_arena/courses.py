"""Follows the course of each match in a batch, for `MatchResult.digest`."""

import zlib
from math import gcd
from typing import Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.draws import split
from matchyard.games.interface import VIEW_HEADER, Indices, Records

MULTIPLIER: Final = np.array(6364136223846793005, np.uint64)
HEADER_BYTES: Final = np.dtype(VIEW_HEADER).itemsize


class Courses:
    """Keeps a polynomial hash, over the steps, of each word of a slot's actions.

    Words have at most 32 bits, because such a hash hardly notices the highest bits of its terms.
    """

    def __init__(self, actions: Records) -> None:
        """`actions` is the (size, seats) array from which every step is played."""
        self._words = actions.view(f"u{gcd(actions.itemsize, 4)}")
        self._hashes = np.zeros(self._words.shape, np.uint64)
        self._first_steps, self._step = np.zeros(len(actions), np.int64), 0
        self._openings = np.zeros(actions.shape, np.int64)
        self._last_hashes, self._lengths = self._hashes.copy(), self._first_steps.copy()

    def clear(self, slots: Indices) -> None:
        self._hashes[slots], self._openings[slots], self._first_steps[slots] = 0, 0, self._step

    def add_views(self, views: Records, lanes: Indices) -> None:
        """Each lane's first view counts, so that the same moves on another map make another match."""
        if np.count_nonzero(turns := views["turn"]) < len(turns):
            rows, size = np.flatnonzero(turns == 0), views.itemsize
            firsts = views.view(np.uint8).reshape(-1, size)[rows, HEADER_BYTES:]
            self._openings.flat[lanes[rows]] = list(map(zlib.crc32, firsts))

    def forget_actions(self) -> None:
        """For when other seats are asked: an action left from an earlier step must not count."""
        self._words.fill(0)

    def add_step(self) -> None:
        self._hashes *= MULTIPLIER
        self._hashes += self._words
        self._step += 1

    def steps(self, slot: int) -> int:
        return self._step - int(self._first_steps[slot])

    def end(self, slots: Indices) -> None:
        """The last step finished these."""
        self._last_hashes[slots], self._lengths[slots] = (
            self._hashes[slots],
            self._step - self._first_steps[slots],
        )

    def digests(self, slots: Indices, *endings: NDArray[np.integer]) -> list[int]:
        """Of slots that have had their `end`. Each of `endings` has a row for each."""
        columns = [self._last_hashes[slots], self._openings[slots], *endings, self._lengths[slots, None]]
        rows = np.hstack(columns, dtype=np.int64, casting="unsafe")
        # Each column is mixed by a generator of its own, so that their sum keeps all of them apart.
        mixed = split(split(np.arange(rows.shape[1]), 0), rows)
        digests: list[int] = mixed.sum(axis=1).view(np.int64).tolist()
        return digests
