"""Picks the checkpoint of a run to submit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np

from matchyard.stats.guard.field import Field
from matchyard.stats.guard.nash import nash_mix
from matchyard.stats.guard.smoothing import denoise
from matchyard.stats.guard.timeline import Timeline
from matchyard.stats.pairs import Flags, Floats, Integers
from matchyard.stats.posterior import SCORE_PER_MU

TIE: Final = 0.005
HOPELESS: Final = 0.05
SATURATED: Final = 0.9


@dataclass(frozen=True)
class Contest:
    """Checkpoints' scores against opponents, as (checkpoints, opponents), and who wins by each rule."""

    checkpoints: Integers
    opponents: Integers
    weights: Floats  # Of the opponents; they add up to 1
    scores: Floats
    error: Floats  # Of each checkpoint's mean
    mu: Floats  # Breaks ties
    blind: bool  # The opponents are the Nash mix, for want of outsiders
    mean: Floats

    @cached_property
    def hopeless(self) -> Flags:
        """An opponent that beats every checkpoint would hide all the differences between them."""
        return np.asarray(self.scores.max(axis=0) < HOPELESS)

    @cached_property
    def worst_column(self) -> Integers:
        return np.asarray(np.argmin(self.scores + self.hopeless, axis=1))

    @cached_property
    def worst(self) -> Floats:
        return self.scores[np.arange(len(self.checkpoints)), self.worst_column]

    @cached_property
    def by_mean(self) -> Integers:
        """Positions, the best first."""
        return self._ranked(self.mean, self.mu)

    @cached_property
    def by_worst_case(self) -> Integers:
        return self._ranked(self.worst, -np.argsort(self.by_mean))

    def _ranked(self, figure: Floats, tie_break: Floats | Integers) -> Integers:
        best = np.argmax(figure)
        # Where every opponent is outclassed, differences within the noise say less than the ratings do.
        tie = max(TIE, 2 * self.error[best]) if figure[best] > SATURATED else TIE
        return np.lexsort((-tie_break, -np.minimum(figure, figure[best] - tie)))


def hold_contest(timeline: Timeline, field: Field) -> Contest:
    """Judge on the games that there are. At least one checkpoint must have played."""
    if not field.is_outsider.any():
        return _against_nash_mix(timeline, field)
    # An opponent that is no outsider counts toward the worst case alone.
    weights = field.is_outsider / field.is_outsider.sum()
    error = np.sqrt(field.variances @ weights**2)
    return Contest(
        field.checkpoints,
        field.opponents,
        weights,
        field.scores,
        error,
        field.mu,
        False,
        field.mean_score,
    )


def _against_nash_mix(timeline: Timeline, field: Field) -> Contest:
    table, ratings = timeline.table, timeline.table.ratings
    group = ratings.group[timeline.places]
    rivals = ratings.ids[np.union1d(timeline.places, timeline.foreign.opponent)]
    mix = nash_mix(table, rivals[ratings.group[ratings.index(rivals)] == np.bincount(group).argmax()])
    scores = mix.table(table, timeline.ids)
    error = ratings.sigma[timeline.places] * SCORE_PER_MU
    mean = np.clip(denoise(scores @ mix.weights, error**2), 0, 1)
    return Contest(timeline.ids, mix.ids, mix.weights, scores, error, field.mu, True, mean)
