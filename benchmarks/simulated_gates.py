"""Gates on simulated matches between bots of known strength."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from matchyard.stats import sprt
from matchyard.stats.pairs import Floats
from matchyard.stats.ratings import elo_to_score

DRAW_MARGIN = math.sqrt(2) * ndtri(0.5 + 0.07 / 2)  # Equal bots draw 7% of their games
MOST_GAMES = 30_000
ROUNDS_AT_A_TIME = 512
USUAL_POOL = (0, 20, 40, 80)  # How far below the champion each member is


class Trial(NamedTuple):
    passed: bool
    games: int


@dataclass
class Table:
    """Each seat performs at its strength plus a normal deviate, and close performances draw."""

    seats: int
    chance: np.random.Generator

    def default_gate(self, elo: float, pool: Sequence[float] = USUAL_POOL) -> Trial:
        """Every check is played to its end, so `games` is more than a gate that fails really plays."""
        trials = [self.duel(sprt.NO_WORSE, elo), *(self.pool_check(elo + below, below) for below in pool)]
        return Trial(all(trial.passed for trial in trials), sum(trial.games for trial in trials))

    def pool_check(self, elo: float, champions_elo: float) -> Trial:
        """Both are against the member of the pool."""
        direct = self.duel(sprt.POOL_MEMBER, elo)
        if direct.passed:
            return direct
        paired = replace(sprt.POOL_MEMBER, of_differences=True)
        excuse = self._test(
            paired, lambda: sprt.score_difference(self.rounds(elo), self.rounds(champions_elo))
        )
        return Trial(excuse.passed, direct.games + 2 * excuse.games)

    def duel(self, hypotheses: sprt.Hypotheses, elo: float) -> Trial:
        return self._test(hypotheses, lambda: self.rounds(elo))

    def fixed_size_games(self, hypotheses: sprt.Hypotheses) -> float:
        """What a test of fixed size needs for the same error rates."""
        variance = np.concatenate([self.rounds(0) for _ in range(100)]).var()
        low, high = hypotheses.scores
        return (
            self.seats * variance * ((ndtri(hypotheses.alpha) + ndtri(hypotheses.beta)) / (high - low)) ** 2
        )

    def rounds(self, elo: float) -> Floats:
        performances = self.chance.standard_normal((self.seats, self.seats, ROUNDS_AT_A_TIME))
        leads = performances[0] + _advantage(elo) - performances[1:]
        return np.where(np.abs(leads) < DRAW_MARGIN, 0.5, leads > 0).mean(axis=(0, 1))

    def _test(self, hypotheses: sprt.Hypotheses, play: Callable[[], Floats]) -> Trial:
        step = sprt.advance(hypotheses, sprt.Sums(), [])
        while step.decision is None and (left := MOST_GAMES // self.seats - step.sums.rounds):
            step = sprt.advance(hypotheses, step.sums, play()[:left])
        return Trial(step.decision == sprt.Decision.PASSED, self.seats * step.sums.rounds)


@cache
def _advantage(elo: float) -> float:
    """The lead in performance whose mean score is that of this logistic Elo."""

    def excess(lead: float) -> float:
        return ndtr((lead + np.array([-DRAW_MARGIN, DRAW_MARGIN])) / math.sqrt(2)).mean() - elo_to_score(elo)

    return brentq(excess, -10, 10)


def pass_rate(trials: Sequence[Trial]) -> float:
    return sum(trial.passed for trial in trials) / len(trials)


def mean_games(trials: Sequence[Trial]) -> float:
    return sum(trial.games for trial in trials) / len(trials)
