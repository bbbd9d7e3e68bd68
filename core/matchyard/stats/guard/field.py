"""Estimates how each checkpoint of a run scores against each outsider, from noisy and patchy results."""

from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np

from matchyard.stats.guard.crosstable import grid, ratio
from matchyard.stats.guard.declines import SINGLE_FALL
from matchyard.stats.guard.findings import FEWEST_GAMES
from matchyard.stats.guard.smoothing import denoise, real_share, smooth
from matchyard.stats.guard.timeline import Timeline
from matchyard.stats.pairs import Flags, Floats, Integers
from matchyard.stats.posterior import expected_score

MOST_OPPONENTS: Final = 32

_PLAIN_FALL_Z: Final = 4.0


@dataclass(frozen=True)
class Field:
    """Tables have a row for each checkpoint that has played, and a column for each opponent.

    Those are the outsiders, and anyone else against whom the run's score has plainly fallen.
    """

    checkpoints: Integers
    opponents: Integers  # Ids. Another run goes by the checkpoint of it that was met most
    is_outsider: Flags
    mu: Floats  # Each checkpoint's rating, less its noise
    scores: Floats
    variances: Floats
    met: Flags

    @cached_property
    def mean_score(self) -> Floats:
        """NaN without outsiders."""
        return np.asarray(ratio(self.scores @ self.is_outsider, self.is_outsider.sum(), np.nan))


def survey_field(timeline: Timeline) -> Field:
    """Start from the ratings, and add what they miss about each outsider, smoothed along the run.

    The ratings draw on all of a checkpoint's games, so they fill gaps and catch one that is off form.
    """
    ratings, size = timeline.table.ratings, len(timeline.ids)
    mu = denoise(ratings.mu[timeline.places], ratings.sigma[timeline.places] ** 2)
    is_wanted = timeline.is_outsider.copy()
    if not timeline.outsider_columns.all():
        shifts = timeline.shifts
        has_fallen = np.flatnonzero(((shifts.z >= _PLAIN_FALL_Z) & (shifts.fall >= SINGLE_FALL)).any(axis=0))
        is_wanted |= np.isin(timeline.table.party, timeline.parties[has_fallen])
    cells = timeline.foreign.select(is_wanted[timeline.foreign.opponent])
    party = timeline.table.party[cells.opponent]
    played = np.bincount(party, cells.games, 1)
    parties = np.argsort(-played, kind="stable")[:MOST_OPPONENTS]
    parties = np.sort(parties[played[parties] >= max(min(FEWEST_GAMES, played.max() / 4), 1e-9)])
    cells = cells.select(np.isin(party, parties))
    column, shape = np.searchsorted(parties, timeline.table.party[cells.opponent]), (size, len(parties))

    games_against = np.bincount(cells.opponent, cells.games, len(ratings.ids))
    opponents = np.array(
        [np.argmax(games_against * (timeline.table.party == party)) for party in parties], dtype=np.int64
    )
    # A rival's run is taken at the mean strength at which it was met.
    strength = np.bincount(column, cells.games * ratings.mu[cells.opponent], shape[1]) / played[parties]
    predicted = expected_score(mu[:, None] - strength, ratings.draw_margin)
    weight = timeline.weight(cells)
    surprise = cells.score - expected_score(mu[cells.row] - ratings.mu[cells.opponent], ratings.draw_margin)
    weights = grid(cells.row, column, weight, shape)
    surprises = ratio(grid(cells.row, column, weight * surprise, shape), weights)
    met = weights > 0
    usual = np.clip(predicted + ratio((weights * surprises).sum(0), weights.sum(0)), 0.1, 0.9)
    noise = ratio(usual * (1 - usual), weights, np.inf)

    trend, variances, positions = np.zeros(shape), np.zeros(shape), np.arange(size)
    for outsider, rows in enumerate(map(np.flatnonzero, met.T)):
        fitted, variance = smooth(surprises[rows, outsider], noise[rows, outsider])
        trend[:, outsider] = np.interp(positions, rows, fitted)
        variances[:, outsider] = np.interp(positions, rows, variance)
    # What is too faint to see against one outsider may be plain against all of them together.
    if (rows := np.flatnonzero(met.any(axis=1))).size:
        precision = (1 / noise[rows]).sum(axis=1)
        shared = ((surprises - trend)[rows] / noise[rows]).sum(axis=1) / precision
        trend += np.interp(positions, rows, denoise(shared, 1 / precision))[:, None]
        trend[met] += real_share((surprises - trend)[met], noise[met])
    scores = np.clip(predicted + trend, 0, 1)
    return Field(
        timeline.ids, ratings.ids[opponents], timeline.is_outsider[opponents], mu, scores, variances, met
    )
