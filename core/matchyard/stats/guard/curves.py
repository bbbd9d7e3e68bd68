"""A run's strength against itself and against outsiders, on one scale. Overfitting is the two parting."""

from typing import Final

import numpy as np

from matchyard.stats.guard.field import Field
from matchyard.stats.guard.timeline import Timeline
from matchyard.stats.pairs import Floats
from matchyard.stats.posterior import MODEL, expected_score
from matchyard.stats.ratings import Ratings

_MEASURABLE: Final = 0.485  # Either side of an even score
_REACH_MU: Final = 20.0


def outsider_curve(field: Field, ratings: Ratings) -> Floats:
    """The Elo that would earn each checkpoint's mean score against the outsiders, or NaN."""
    if not field.is_outsider.any():
        return field.mean_score
    strength = ratings.mu[ratings.index(field.opponents[field.is_outsider])]
    mu = np.linspace(strength.min() - _REACH_MU, strength.max() + _REACH_MU, 500)
    earned = expected_score(mu[:, None] - strength, ratings.draw_margin).mean(axis=1)
    elo = (np.interp(field.mean_score, earned, mu) - MODEL.mu) * ratings.elo_per_mu
    return np.where(np.abs(field.mean_score - 0.5) <= _MEASURABLE, elo, np.nan)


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
