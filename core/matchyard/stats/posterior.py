"""The TrueSkill model's posterior over all results at once, and Newton's method to find its peak."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

import numpy as np
import trueskill
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg, splu
from scipy.special import log_ndtr, ndtr

from matchyard.stats.pairs import Floats, Integers, PairCounts

# An entrant never changes, so its skill does not drift.
MODEL: Final = trueskill.TrueSkill(tau=0.0)
SPREAD: Final[float] = math.sqrt(2) * MODEL.beta  # Of the difference between two performances
SCORE_PER_MU: Final = 1 / (SPREAD * math.sqrt(math.tau))  # Near an even score

_TOLERANCE_MU: Final = 1e-6
_MOST_STEPS: Final = 100
_MOST_DENSE: Final = 150  # Below this many entrants, a dense solve beats the sparse solvers' overhead
_MOST_GRADIENT_STEPS: Final = 150
_LOG_ROOT_TAU: Final = math.log(math.tau) / 2


@dataclass(frozen=True)
class Curvature:
    """The negative Hessian in mu: a graph Laplacian, held as its diagonal and its upper triangle."""

    diagonal: Floats
    upper: Any
    roots: Integers  # One entrant of each group, held still because only differences are known

    def solve(self, target: Floats, tolerance: float = 1e-8) -> Floats:
        """Solve H x = target, where `target` sums to zero over each group."""
        size = len(target)
        if size <= _MOST_DENSE:
            return np.asarray(np.linalg.solve(self._dense, target), dtype=np.float64)
        if "_factors" not in self.__dict__:
            lower, pinned = self.upper.T, self._pinned
            matrix = LinearOperator(
                (size, size), lambda x: pinned * x - self.upper @ x - lower @ x, dtype=float
            )
            scaling = LinearOperator((size, size), lambda x: x / pinned, dtype=float)
            solution, unfinished = cg(matrix, target, rtol=tolerance, maxiter=_MOST_GRADIENT_STEPS, M=scaling)
            if not unfinished:
                return np.asarray(solution)
        # Conjugate gradients crawl along a long chain, which is just where factors stay sparse.
        return np.asarray(self._factors.solve(target))

    @cached_property
    def _pinned(self) -> Floats:
        pinned = self.diagonal.copy()
        pinned[self.roots] += 1 + pinned[self.roots]
        return pinned

    @cached_property
    def _dense(self) -> Floats:
        upper = self.upper.toarray()
        return np.asarray(np.diag(self._pinned) - upper - upper.T)

    @cached_property
    def _factors(self) -> Any:
        matrix = sparse.diags_array(self._pinned) - self.upper - self.upper.T
        return splu(matrix.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.0)


@dataclass(frozen=True)
class _Point:
    """The log posterior at one guess, with derivatives in each pair's difference and in the draw margin."""

    mu: Floats
    margin: float
    value: float
    slope: Floats
    bend: Floats
    margin_slope: float
    margin_bend: float
    cross_bend: Floats


class Posterior:
    """Entrants are numbered from 0 here, and `first` and `second` number each row of `pairs`."""

    def __init__(self, pairs: PairCounts, first: Integers, second: Integers, size: int) -> None:
        self._first, self._second, self._size = first, second, size
        self._row_starts = np.searchsorted(first, np.arange(size + 1))
        self.games = self.by_entrant(pairs.games, pairs.games)
        worth = pairs.games / pairs.comparisons
        outcomes = (pairs.wins, pairs.draws, pairs.losses)
        self._won, self._drawn, self._lost = map(np.flatnonzero, outcomes)
        self._wins, self._draws, self._losses = ((counts * worth)[counts > 0] for counts in outcomes)
        # The prior ties an entrant to its opponents. A pull toward 25 would add up along a training run.
        self._tie = pairs.games * (1 / self.games[first] + 1 / self.games[second]) / (2 * MODEL.sigma**2)

    def graph(self, weights: Floats) -> Any:
        return sparse.csr_array((weights, self._second, self._row_starts), shape=(self._size, self._size))

    def by_entrant(self, for_first: Floats, for_second: Floats) -> Floats:
        total = np.bincount(self._first, for_first, self._size) + np.bincount(
            self._second, for_second, self._size
        )
        return total.astype(np.float64)

    def maximise(self, mu: Floats, margin: float, roots: Integers) -> tuple[Floats, float, Curvature]:
        """Climb from a guess; a margin of 0 is no guess. The posterior is concave, so it has one peak."""
        if not len(self._drawn):
            margin = 0.0
        elif not margin:
            draw_rate = self._draws.sum() / (self.games.sum() / 2 + 1)
            margin = trueskill.calc_draw_margin(max(draw_rate, 1e-4), 2, MODEL)
        point = self._evaluate(mu, margin)
        for _ in range(_MOST_STEPS):
            curvature = Curvature(self.by_entrant(point.bend, point.bend), self.graph(point.bend), roots)
            step, margin_step = self._newton_step(point, curvature)
            if max(np.abs(step).max(initial=0.0), abs(margin_step)) < _TOLERANCE_MU:
                return point.mu + step, point.margin + margin_step, curvature
            point = self._advance(point, step, margin_step)
        return point.mu, point.margin, curvature

    def _newton_step(self, point: _Point, curvature: Curvature) -> tuple[Floats, float]:
        step = curvature.solve(self.by_entrant(point.slope, -point.slope), 1e-5)
        if not point.margin:
            return step, 0.0
        cross = self.by_entrant(point.cross_bend, -point.cross_bend)
        response = curvature.solve(cross, 1e-5)
        margin_step = float((point.margin_slope - cross @ step) / (point.margin_bend - cross @ response))
        return step - response * margin_step, margin_step

    def _advance(self, point: _Point, step: Floats, margin_step: float) -> _Point:
        share = min(1.0, 0.9 * point.margin / -margin_step) if margin_step < 0 else 1.0
        rounding = 1e-11 * abs(point.value)
        while True:
            further = self._evaluate(point.mu + share * step, point.margin + share * margin_step)
            if further.value >= point.value - rounding or share < 1e-9:
                return further
            share /= 2

    def _evaluate(self, mu: Floats, margin: float) -> _Point:
        difference = mu[self._first] - mu[self._second]
        slope, bend, cross = -self._tie * difference, self._tie.copy(), np.zeros(len(difference))
        # The margin has the same prior as a skill, which keeps it finite when every game is drawn.
        margin_bend = 1 / MODEL.sigma**2
        margin_slope = -margin * margin_bend
        value = (np.sum(slope * difference) + margin_slope * margin) / 2

        for rows, counts, side in ((self._won, self._wins, 1), (self._lost, self._losses, -1)):
            lead = (side * difference[rows] - margin) / SPREAD
            log_chance = log_ndtr(lead)
            hazard = np.exp(_log_density(lead) - log_chance)
            pull, stiffness = counts * hazard / SPREAD, counts * hazard * (hazard + lead) / SPREAD**2
            value += np.sum(counts * log_chance)
            slope[rows] += side * pull
            bend[rows] += stiffness
            cross[rows] -= side * stiffness
            margin_slope -= pull.sum()
            margin_bend += stiffness.sum()

        # A draw is symmetric, and the lower tail keeps its precision.
        rows, counts = self._drawn, self._draws
        side_of, gap = np.sign(difference[rows]), np.abs(difference[rows])
        top, bottom = (margin - gap) / SPREAD, (-margin - gap) / SPREAD
        log_top = log_ndtr(top)
        log_chance = log_top + np.log(-np.expm1(log_ndtr(bottom) - log_top))
        at_top, at_bottom = (np.exp(_log_density(edge) - log_chance) for edge in (top, bottom))
        inward, outward = at_bottom - at_top, at_bottom + at_top
        edges = top * at_top - bottom * at_bottom
        value += np.sum(counts * log_chance)
        slope[rows] += side_of * counts * inward / SPREAD
        bend[rows] += counts * (inward**2 + edges) / SPREAD**2
        cross[rows] += side_of * counts * (inward * outward - top * at_top - bottom * at_bottom) / SPREAD**2
        margin_slope += np.sum(counts * outward) / SPREAD
        margin_bend += np.sum(counts * (outward**2 + edges)) / SPREAD**2
        return _Point(mu, margin, float(value), slope, bend, float(margin_slope), float(margin_bend), cross)


def expected_score(difference: Any, margin: float) -> Any:
    """The mean score of an entrant that is `difference` mu ahead."""
    return (ndtr((difference - margin) / SPREAD) + ndtr((difference + margin) / SPREAD)) / 2


def information(difference: Floats, margin: float) -> Floats:
    """What one game adds, on average, to 1 / sigma**2."""
    up, down = (np.clip((side * difference - margin) / SPREAD, -8, 8) for side in (1, -1))
    win, loss = ndtr(up), ndtr(down)
    win_slope, loss_slope = np.exp(_log_density(up)), np.exp(_log_density(down))
    from_draws = (win_slope - loss_slope) ** 2 / np.maximum(1 - win - loss, 1e-12)
    return np.asarray((win_slope**2 / win + loss_slope**2 / loss + from_draws) / SPREAD**2)


def _log_density(x: Floats) -> Floats:
    return -x * x / 2 - _LOG_ROOT_TAU
