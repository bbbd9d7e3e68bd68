"""TrueSkill ratings fitted to all results at once, so that their order does not matter."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

import numpy as np
import trueskill
from scipy.sparse.csgraph import connected_components

from matchyard.stats.pairs import Flags, Floats, Integers, PairCounts
from matchyard.stats.posterior import MODEL, SCORE_PER_MU, SPREAD, Curvature, Posterior, expected_score

Z_95: Final = 1.96
# Logistic Elo has the same slope at an even score: 47.0 Elo for each mu, without draws.
ELO_PER_MU: Final = 1600 / math.log(10) * SCORE_PER_MU

_FEWEST_ROUNDS: Final = 200
_ROUND_VARIANCE_LIMITS: Final = (0.5, 2.0)
_CLEAR_EXCESS: Final = 0.7  # Two standard errors of a round variance, at an expected sum of squares of 1


@dataclass(frozen=True)
class Ratings:
    """Every array is in the order of `ids`, which ascend. `index` finds an entrant's place."""

    ids: Integers
    mu: Floats
    sigma: Floats  # The error against the weighted mean of its opponents; see `contrast` for any other
    games: Floats  # In independent games of two seats
    group: Integers  # Only ratings of one group compare. Group 0 holds the anchors, or the most entrants
    is_anchor: Flags
    at_least: Flags  # It won every game, so its rating is a lower bound
    at_most: Flags  # It lost every game
    draw_margin: float
    round_variance: float  # The variance of a round, as a share of that of independent games
    curvature: Curvature

    def index(self, entrants: Any) -> Any:
        """The place of an id, or of each in an array."""
        places = np.searchsorted(self.ids, entrants)
        if (places == len(self.ids)).any() or (self.ids[places] != entrants).any():
            raise KeyError(f"Not rated: {np.setdiff1d(entrants, self.ids).tolist()}")
        return places

    @property
    def elo_per_mu(self) -> float:
        return ELO_PER_MU * math.exp(-(self.draw_margin**2) / (2 * SPREAD**2))

    @cached_property
    def elo(self) -> Floats:
        """0 is the mean of the anchors."""
        return np.asarray(self.elo_per_mu * (self.mu - MODEL.mu))

    @cached_property
    def elo_error(self) -> Floats:
        """Half the width of the 95% interval."""
        return Z_95 * self.elo_per_mu * self.sigma

    def rating(self, entrant: int) -> trueskill.Rating:
        place = self.index(entrant)
        return MODEL.create_rating(float(self.mu[place]), float(self.sigma[place]))

    def expected_score(self, one: Any, other: Any) -> Any:
        """What the ratings predict that `one` scores against `other`. Arrays of ids broadcast."""
        return expected_score(self.mu[self.index(one)] - self.mu[self.index(other)], self.draw_margin)

    def contrast(
        self, these: Sequence[int] | Integers, those: Sequence[int] | Integers
    ) -> tuple[float, float]:
        """The mean mu of `these` minus that of `those`, and its standard error: infinite across groups."""
        weights = np.zeros(len(self.ids))
        np.add.at(weights, self.index(these), 1 / len(these))
        np.add.at(weights, self.index(those), -1 / len(those))
        return float(weights @ self.mu), math.sqrt(self.variance(weights))

    def variance(self, weights: Floats) -> float:
        """Of `weights @ mu`. It is finite only if the weights cancel within each group."""
        if np.abs(np.bincount(self.group, weights)).max() > 1e-9:
            return math.inf
        return self.round_variance * max(float(weights @ self.curvature.solve(weights, 1e-4)), 0.0)

    def error_against_anchors(self, entrant: int) -> float:
        """The standard error of its mu on the league's scale. Never smaller in a chain than `sigma` is."""
        return self.contrast([entrant], self.ids[self.is_anchor & (self.group == 0)])[1]


def fit_ratings(
    pairs: PairCounts,
    entrants: Sequence[int] | Integers,
    anchors: Collection[int] = (),
    start: Ratings | None = None,
) -> Ratings:
    """Rate `entrants` on their games with each other.

    In each group the anchors average 25, or everyone does if it has none. An earlier fit as `start` saves
    time, and does not change the answer.
    """
    ids = np.unique(np.asarray(entrants, dtype=np.int64))
    pairs = pairs.among(ids)
    first, second = np.searchsorted(ids, pairs.first), np.searchsorted(ids, pairs.second)
    posterior = Posterior(pairs, first, second, len(ids))
    games = posterior.games
    is_anchor = np.isin(ids, list(anchors))
    group = _groups(posterior.graph(pairs.games), is_anchor & (games > 0))
    is_anchor |= np.bincount(group, is_anchor)[group] == 0
    busiest_first = np.argsort(-games, kind="stable")
    roots = busiest_first[np.unique(group[busiest_first], return_index=True)[1]]

    guess = np.full(len(ids), MODEL.mu)
    if start is not None and len(start.ids):
        guess = np.interp(ids, start.ids, start.mu)  # A newcomer starts at the upload before it
    mu, margin, curvature = posterior.maximise(guess, start.draw_margin if start else 0.0, roots)
    centre = np.bincount(group, mu * is_anchor) / np.bincount(group, is_anchor)

    round_variance, own_variance = _round_variances(pairs, posterior)
    sigma = np.full(len(ids), MODEL.sigma)
    played = games > 0
    sigma[played] = np.minimum(np.sqrt(own_variance[played] / curvature.diagonal[played]), MODEL.sigma)
    return Ratings(
        ids=ids,
        mu=mu - centre[group] + MODEL.mu,
        sigma=sigma,
        games=games,
        group=group,
        is_anchor=is_anchor,
        at_least=played & (posterior.by_entrant(1 - pairs.score, pairs.score) == 0),
        at_most=played & (posterior.by_entrant(pairs.score, 1 - pairs.score) == 0),
        draw_margin=margin,
        round_variance=round_variance,
        curvature=curvature,
    )


def score_to_elo(score: Any) -> Any:
    """Logistic Elo. A perfect score comes out as 1,200."""
    score = np.clip(score, 1e-3, 1 - 1e-3)
    return 400 * np.log10(score / (1 - score))


def elo_to_score(elo: Any) -> Any:
    return 1 / (1 + 10 ** (-elo / 400))


def _groups(graph: Any, is_anchor: Flags) -> Integers:
    """Number the sets of entrants that games connect: most anchors first, then most members."""
    label = connected_components(graph, directed=False)[1]
    order = np.lexsort((-np.bincount(label), -np.bincount(label, is_anchor)))
    return np.asarray(np.argsort(order)[label])


def _round_variances(pairs: PairCounts, posterior: Posterior) -> tuple[float, Floats]:
    """Below 1 where swapping seats cancels luck, above 1 where a round's games repeat each other.

    The league's, and each entrant's: the same, unless its own rounds clearly vary more.
    """
    usable = (pairs.rounds > 1) & (pairs.matches > pairs.rounds)
    pairs = pairs.select(usable)
    # Two entrants with a and b seats make a * b comparisons, worth 3ab / (a + b + 1) independent ones.
    independent = pairs.matches * np.interp(
        pairs.comparisons / pairs.matches, (1, 2, 3, 4), (1, 1.5, 1.8, 2.4)
    )
    game_variance = (pairs.wins + pairs.draws / 4) / pairs.comparisons - pairs.score**2
    observed, expected = np.zeros((2, len(usable)))
    observed[usable] = pairs.round_squares - pairs.round_sum**2 / pairs.rounds
    expected[usable] = game_variance / (independent - 1) * pairs.rounds * (pairs.rounds - 1)
    if np.sum(pairs.rounds - 1) < _FEWEST_ROUNDS or expected.sum() <= 1:
        return 1.0, np.ones(len(posterior.games))
    league = float(np.clip(observed.sum() / expected.sum(), *_ROUND_VARIANCE_LIMITS))
    own_expected = np.maximum(posterior.by_entrant(expected, expected), 1)
    own = posterior.by_entrant(observed, observed) / own_expected - _CLEAR_EXCESS / np.sqrt(own_expected)
    return league, np.clip(own, league, _ROUND_VARIANCE_LIMITS[1])
