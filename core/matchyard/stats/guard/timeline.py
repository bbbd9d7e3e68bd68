"""One run's results in step order, and the comparisons of late windows with earlier ones."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Final

import numpy as np
from scipy import sparse

from matchyard.stats.guard.crosstable import (
    BLOCKS,
    PAIR_NOISE,
    Cells,
    Crosstable,
    Run,
    block_cuts,
    grid,
    ratio,
)
from matchyard.stats.guard.findings import FEWEST_GAMES, Standing
from matchyard.stats.guard.smoothing import roughness
from matchyard.stats.matchmaking import LOPSIDED_SCORE, WELL_RATED_SIGMA
from matchyard.stats.pairs import Flags, Floats, Integers
from matchyard.stats.posterior import SCORE_PER_MU
from matchyard.stats.ratings import Ratings, fit_ratings

_WIDTHS_IN_BLOCKS: Final = (1, 2, 4, 8)
_SHORTEST_TAIL: Final = 2  # Checkpoints, where the last block is cut finer
_OVERLAP: Final = 3  # Comparisons share most of their games: about this many make one test
_FEWEST_TESTS: Final = 4
# A run in play is tested after every batch, and a higher bar only costs it some games.
_LOOKS: Final = 20


@dataclass(frozen=True)
class Shifts:
    """Early and late scores as sums that add up over opponents. Each array is (comparisons, parties).

    Only like is compared with like: an opponent counts by how much both windows played it. Otherwise a
    rival who also improves, or a ladder that pairs neighbours, would look like a fall.
    """

    weight: Floats
    early: Floats  # The early score, times `weight`
    late: Floats
    variance: Floats  # Of `early - late`
    early_games: Floats
    late_games: Floats

    def pooled(self, parties: Flags) -> "Shifts":
        """Summed over `parties`, which may differ by comparison."""
        columns = (getattr(self, column.name) for column in fields(self))
        return Shifts(*((column * parties).sum(axis=1, keepdims=True) for column in columns))

    @cached_property
    def before(self) -> Floats:
        return np.asarray(ratio(self.early, self.weight, 0.5))

    @cached_property
    def after(self) -> Floats:
        return np.asarray(ratio(self.late, self.weight, 0.5))

    @cached_property
    def fall(self) -> Floats:
        return self.before - self.after

    @cached_property
    def error(self) -> Floats:
        """Of the fall. Infinite where the games are too few to say."""
        return np.where(self.enough & (self.variance > 0), ratio(np.sqrt(self.variance), self.weight), np.inf)

    @cached_property
    def z(self) -> Floats:
        return self.fall / self.error

    @cached_property
    def enough(self) -> Flags:
        return np.minimum(self.early_games, self.late_games) >= FEWEST_GAMES

    @cached_property
    def telling(self) -> Flags:
        """Whether both windows met it, and it was within reach of one of them."""
        beaten = np.minimum(self.before, self.after) > LOPSIDED_SCORE
        unbeatable = np.maximum(self.before, self.after) < 1 - LOPSIDED_SCORE
        return (self.weight > 0) & ~(self.enough & (beaten | unbeatable))


class Timeline:
    """The checkpoints that have played, cut into segments: blocks, with the last one halved again and again.

    So a fresh decline in a long run is not lost in a block of hundreds. Each row of `early` and `late` is
    one comparison's window, as a first segment and one past the last.
    """

    def __init__(self, table: Crosstable, run: Run) -> None:
        self.table, self.run = table, run
        places = table.ratings.index(run.checkpoints)
        self.places: Integers = places[table.ratings.games[places] > 0]
        self.ids: Integers = table.ratings.ids[self.places]
        self.blocks = block_cuts(len(self.places))
        self.cuts, self.early, self.late = _comparisons(self.blocks)
        self.tests = max(len(self.early) / _OVERLAP, _FEWEST_TESTS) * (_LOOKS if run.in_play else 1)
        self.segment = np.repeat(np.arange(len(self.cuts) - 1), np.diff(self.cuts))
        self.position = np.full(len(table.party), -1)
        self.position[self.places] = np.arange(len(self.places))
        cells = table.cells(self.places)
        inside = self.position[cells.opponent] >= 0
        self.own, self.foreign = cells.select(inside), cells.select(~inside)
        self.is_outsider = table.marks(run.outsiders)
        self._to_newest: dict[int, Shifts] = {}

    def checkpoints(self, window: Integers) -> Integers:
        return self.ids[self.cuts[window[0]] : self.cuts[window[1]]]

    def tail_start(self, blocks: int) -> int:
        """The position at which the last few blocks begin."""
        return int(self.blocks[max(len(self.blocks) - 1 - blocks, 0)])

    def records(self, start: int) -> tuple[Cells, Floats, Floats]:
        """The results against others from a position on, and their games and points by party."""
        cells = self.foreign.select(self.foreign.row >= start)
        return cells, self.by_party(cells, 1.0), self.by_party(cells, cells.score)

    def by_party(self, cells: Cells, per_game: float | Floats) -> Floats:
        column = np.searchsorted(self.parties, self.table.party[cells.opponent])
        return np.bincount(column, cells.games * per_game, len(self.parties)).astype(np.float64)

    def weight(self, cells: Cells) -> Floats:
        return self.table.weight(cells.games, self.pair_noise)

    def by_window(self, by_segment: Floats, windows: Integers) -> Floats:
        """Sum the rows of a table with a row per segment."""
        running = np.concatenate([np.zeros_like(by_segment[:1]), np.cumsum(by_segment, axis=0)])
        return np.asarray(running[windows[:, 1]] - running[windows[:, 0]])

    def witness(self, comparison: int) -> tuple[int, ...]:
        early = self.checkpoints(self.early[comparison])
        return (int(early[len(early) // 2]),)

    def standing(self, standing: Standing, *keys: str) -> Flags:
        """The comparisons that look back to the same checkpoint as a standing finding did."""
        witnesses = [entrant for key in keys for entrant in standing.get(key, ())]
        segments = self.segment[np.isin(self.ids, witnesses)] if witnesses else np.zeros(0)
        return np.asarray(((self.early[:, :1] <= segments) & (segments < self.early[:, 1:])).any(axis=1))

    def form_error(self, score: Floats) -> Floats:
        """For each comparison, the error in a gap between scores that comes of checkpoints being off form."""
        ratings = self.table.ratings
        variance = roughness(ratings.mu[self.places], ratings.sigma[self.places] ** 2)
        early, late = (np.diff(self.cuts[windows])[:, 0] for windows in (self.early, self.late))
        return np.asarray(4 * score * (1 - score) * SCORE_PER_MU * np.sqrt(variance * (1 / early + 1 / late)))

    @cached_property
    def parties(self) -> Integers:
        """The columns of `shifts`: everyone outside the run that it has met."""
        return np.unique(self.table.party[self.foreign.opponent])

    @cached_property
    def outsider_columns(self) -> Flags:
        return self.is_outsider[self.parties]

    @cached_property
    def shifts(self) -> Shifts:
        return self._shifts(None)

    def shifts_to_newest(self, count: int) -> Shifts:
        """The same comparisons, with the newest `count` checkpoints in place of each late window."""
        if count not in self._to_newest:
            self._to_newest[count] = self._shifts(count)
        return self._to_newest[count]

    def _shifts(self, newest: int | None) -> Shifts:
        cells, weight = self.foreign, self.weight(self.foreign)
        opponents, column = np.unique(cells.opponent, return_inverse=True)
        shape = (len(self.cuts) - 1, len(opponents))
        terms = (weight, weight * cells.score, cells.games)
        sums = [grid(self.segment[cells.row], column, x, shape) for x in terms]
        early_weight, early_points, early_games = (self.by_window(table, self.early) for table in sums)
        if newest is None:
            late_weight, late_points, late_games = (self.by_window(table, self.late) for table in sums)
        else:
            is_new = cells.row >= len(self.ids) - newest
            late_weight, late_points, late_games = (
                np.bincount(column, x * is_new).astype(np.float64) for x in terms
            )

        # As in the Mantel-Haenszel test, with each opponent as a stratum.
        met = (early_games > 1e-6) & (late_games > 1e-6)
        share = ratio(met, early_weight + late_weight)
        shared = early_weight * late_weight * share
        mean, games = (early_points + late_points) * share, early_games + late_games
        columns = (
            shared,
            early_points * late_weight * share,
            late_points * early_weight * share,
            shared * np.maximum(mean * (1 - mean), 0) * games / np.maximum(games - 1, 0.2),
            early_games * met,
            late_games * met,
        )
        member = (np.arange(len(opponents)), np.searchsorted(self.parties, self.table.party[opponents]))
        merge = sparse.csr_array((np.ones(len(opponents)), member), shape=(len(opponents), len(self.parties)))
        return Shifts(*(values @ merge for values in columns))

    def members(self, columns: Any) -> Integers:
        """The ids of the opponents behind these columns of `shifts`, the most played first."""
        cells = self.foreign.select(np.isin(self.table.party[self.foreign.opponent], self.parties[columns]))
        places, which = np.unique(cells.opponent, return_inverse=True)
        return self.table.ratings.ids[places[np.argsort(-np.bincount(which, cells.games), kind="stable")]]

    @cached_property
    def own_ratings(self) -> Ratings:
        """The ladder that the run would show if it had only ever played itself."""
        return fit_ratings(self.table.pairs, self.ids, start=self.table.ratings)

    @cached_property
    def pair_noise(self) -> float:
        """The usual allowance, or more if neighbours in this run differ by more against one opponent."""
        cells = self.foreign.select((self.foreign.games >= 20) & (np.abs(self.foreign.expected - 0.5) < 0.4))
        if len(self.ids) < BLOCKS:
            return PAIR_NOISE
        cells = cells.select(np.argsort(cells.opponent, kind="stable"))
        surprise = (cells.score - cells.expected) / np.sqrt(4 * cells.expected * (1 - cells.expected))
        variance = roughness(surprise, self.table.game_variance / (4 * cells.games), cells.opponent)
        return max(math.sqrt(variance), PAIR_NOISE)


def gain(ratings: Ratings, late: Integers, early: Integers) -> tuple[float, float]:
    """Late minus early mean mu, and its standard error. A half-placed checkpoint would drag a mean."""
    group = np.bincount(ratings.group[ratings.index(late)]).argmax()
    windows = []
    for window in (late, early):
        places = ratings.index(window)
        connected = places[ratings.group[places] == group]
        if not len(connected):
            return 0.0, math.inf
        sigma = ratings.sigma[connected]
        windows.append(ratings.ids[connected[sigma <= max(WELL_RATED_SIGMA, 1.5 * float(np.median(sigma)))]])
    return ratings.contrast(*windows)


def _comparisons(blocks: Integers) -> tuple[Integers, Integers, Integers]:
    """Where segments are cut, and the early and late window of each comparison."""
    count, size = len(blocks) - 1, int(blocks[-1])
    tails = []
    length = (size - int(blocks[-2])) // 2 if count else 0
    while length >= _SHORTEST_TAIL:
        tails.append(size - length)
        length //= 2
    end = count + len(tails)
    late_starts = [count - width for width in _WIDTHS_IN_BLOCKS if width < count] + list(range(count, end))
    windows = [
        (stop - width, stop, start, end)
        for start in late_starts
        for width in _WIDTHS_IN_BLOCKS
        for stop in range(width, start + 1)
    ]
    table = np.array(windows, dtype=np.int64).reshape(-1, 4)
    return np.array([*blocks[:-1], *tails, size], dtype=np.int64), table[:, :2], table[:, 2:]
