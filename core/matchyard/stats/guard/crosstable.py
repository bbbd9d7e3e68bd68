"""A league as the guard sees it: who belongs to which run, and each entrant's results, kept sparse."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final, Self

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from matchyard.stats.guard.attacks import Attacked
from matchyard.stats.pairs import Flags, Floats, Integers, PairCounts
from matchyard.stats.ratings import Ratings

BLOCKS: Final = 16
# Styles differ, so no pair plays exactly to its ratings. This much, in score, is harmless.
PAIR_NOISE: Final = 0.03


@dataclass(frozen=True)
class Run:
    name: str
    checkpoints: Integers  # Ids, in the order of their steps
    outsiders: Integers  # Ids. The checkpoints of someone else's run count as one outsider between them
    in_play: bool = False  # Whether it can get more games, unlike an imported history
    attacks: Sequence[Attacked] = ()
    retired: Collection[int] = ()  # Such as the checkpoints that a rollback left behind

    @cached_property
    def kept(self) -> Integers:
        return self.checkpoints[~np.isin(self.checkpoints, list(self.retired))]


@dataclass(frozen=True)
class Cells:
    """Results of some entrants against each opponent that they have met. A row per such pair."""

    row: Integers  # A position among the entrants that were asked for, ascending
    opponent: Integers  # A place in the ratings
    games: Floats
    score: Floats
    expected: Floats  # By the ratings

    def select(self, wanted: Flags | Integers) -> Self:
        columns: list[Any] = [column[wanted] for column in vars(self).values()]
        return type(self)(*columns)


class Crosstable:
    """Arrays here are indexed by place in `ratings`, which must rate every checkpoint and outsider."""

    def __init__(self, pairs: PairCounts, ratings: Ratings, runs: Sequence[Run] = ()) -> None:
        self.pairs, self.ratings, self.runs = pairs.among(ratings.ids), ratings, runs
        self.first, self.second = ratings.index(self.pairs.first), ratings.index(self.pairs.second)
        # A party is a run or a lone entrant, and a block is a stretch of one. Each goes by a member's place.
        self.party, self.block = np.arange(len(ratings.ids)), np.arange(len(ratings.ids))
        for run in runs:
            places = ratings.index(run.checkpoints)
            self.party[places] = places[:1]
            cuts = block_cuts(len(places))
            self.block[places] = np.repeat(places[cuts[:-1]], np.diff(cuts))

    def cells(self, places: Integers) -> Cells:
        rows = self._signed_pairs[places]
        pair, is_first = np.abs(rows.data) - 1, rows.data > 0
        score, expected = self.pairs.score[pair], self.expected[pair]
        return Cells(
            row=np.repeat(np.arange(len(places)), np.diff(rows.indptr)),
            opponent=rows.indices.astype(np.int64),
            games=self.pairs.games[pair],
            score=np.where(is_first, score, 1 - score),
            expected=np.where(is_first, expected, 1 - expected),
        )

    def weight(self, games: Floats, pair_noise: float | Floats = PAIR_NOISE) -> Floats:
        """What a pair's games are worth as coin flips: a pooled score s has variance s (1 - s) / sum(weight).

        It levels off, since more games of one pair do not average out that pair's quirks.
        """
        return games / (self.game_variance + 4 * pair_noise**2 * games)

    def marks(self, entrants: Integers) -> Flags:
        """By place, whether it is one of these ids."""
        marked = np.zeros(len(self.party), dtype=np.bool_)
        marked[self.ratings.index(entrants)] = True
        return marked

    @cached_property
    def expected(self) -> Floats:
        """The score that the ratings predict, for each row of `pairs`."""
        return np.asarray(self.ratings.expected_score(self.pairs.first, self.pairs.second))

    @cached_property
    def game_variance(self) -> float:
        """A game's variance as a share of a coin flip's. Draws and seat swaps lower it."""
        pairs = self.pairs
        flips = np.sum(pairs.comparisons * pairs.score * (1 - pairs.score))
        share = 1 - pairs.draws.sum() / 4 / flips if flips else 1.0
        # One figure serves every pair, so it must not be too hopeful for those that never draw.
        return max(float(share) * self.ratings.round_variance, 0.7)

    @cached_property
    def _signed_pairs(self) -> Any:
        """One more than each pair's row, negative from the side of `second`."""
        size = len(self.party)
        starts = np.searchsorted(self.first, np.arange(size + 1))
        upper = sparse.csr_array((np.arange(1, len(self.pairs) + 1), self.second, starts), shape=(size, size))
        return (upper - upper.T).tocsr()


def block_cuts(size: int) -> Integers:
    """Where a run of `size` checkpoints is cut into blocks of equal count, both ends included."""
    return np.linspace(0, size, min(size, BLOCKS) + 1).round().astype(np.int64)


def ratio(top: Any, bottom: Any, otherwise: float = 0.0) -> Any:
    """Divide, with `otherwise` where there is nothing to divide by."""
    return np.where(bottom > 1e-12, top / np.maximum(bottom, 1e-12), otherwise)


def grid(rows: Integers, columns: Integers, values: Floats, shape: tuple[int, int]) -> Floats:
    """Sum `values` into a dense table."""
    totals = np.bincount(rows * shape[1] + columns, values, shape[0] * shape[1])
    return totals.reshape(shape).astype(np.float64)


def probit(score: Any) -> Any:
    """A score on the scale of skill, where transitive leads add up."""
    return ndtri(np.clip(score, 0.01, 0.99))
