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
from matchyard.stats.posterior import MODEL, expected_score
from matchyard.stats.ratings import Ratings

MOST_OPPONENTS: Final = 32

_PLAIN_FALL_Z: Final = 4.0
_FURTHEST_FROM_RECORD_Z: Final = 2.0
_MEASURABLE: Final = 0.485  # Either side of an even score
_REACH_MU: Final = 20.0


@dataclass(frozen=True)
class Estimates:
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


def estimate_scores(timeline: Timeline) -> Estimates:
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
    # Smoothing takes out luck. It must not spread a sudden turn over checkpoints whose records deny it.
    luck = _FURTHEST_FROM_RECORD_Z * np.sqrt(
        ratio(usual * (1 - usual), grid(cells.row, column, cells.games, shape), np.inf)
    )
    scores = np.clip(predicted + np.clip(trend, surprises - luck, surprises + luck), 0, 1)
    return Estimates(
        timeline.ids, ratings.ids[opponents], timeline.is_outsider[opponents], mu, scores, variances, met
    )


def outsider_curve(estimates: Estimates, ratings: Ratings) -> Floats:
    """The Elo that would earn each checkpoint's mean score against the outsiders, or NaN."""
    if not estimates.is_outsider.any():
        return estimates.mean_score
    strength = ratings.mu[ratings.index(estimates.opponents[estimates.is_outsider])]
    mu = np.linspace(strength.min() - _REACH_MU, strength.max() + _REACH_MU, 500)
    earned = expected_score(mu[:, None] - strength, ratings.draw_margin).mean(axis=1)
    elo = (np.interp(estimates.mean_score, earned, mu) - MODEL.mu) * ratings.elo_per_mu
    return np.where(np.abs(estimates.mean_score - 0.5) <= _MEASURABLE, elo, np.nan)


def own_curve(timeline: Timeline, outsider_elo: Floats) -> Floats:
    """Elo from the run's own games, shifted to start where `outsider_elo` does, or the league's ratings."""
    own = timeline.own_ratings
    places = own.index(timeline.ids)
    elo = np.where((own.games[places] > 0) & (own.group[places] == 0), own.elo[places], np.nan)
    for reference in (outsider_elo, timeline.table.ratings.elo[timeline.places]):
        gaps = (reference - elo)[~np.isnan(reference - elo)]
        if len(gaps):
            return np.asarray(elo + gaps[: max(len(gaps) // 4, 1)].mean())
    return elo
