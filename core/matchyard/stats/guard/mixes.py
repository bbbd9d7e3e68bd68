"""Mixes of opponents that copies of an entrant cannot sway.

To rate against, Nash averaging (Balduzzi and others, 2018). To train against, prioritised fictitious
self-play (Vinyals and others, 2019).
"""

from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.optimize import linprog

from matchyard.stats.guard.crosstable import Crosstable
from matchyard.stats.pairs import Floats, Integers

MOST_SOLVED: Final = 100
UNIFORM_SHARE: Final = 0.1  # Of training, so that no opponent is forgotten

_IMAGINED_GAMES: Final = 10
_MIXES: Final = 10
_ADDED_AT_A_TIME: Final = 10
_HARMLESS_SCORE: Final = 0.47  # Against the mix: too low for noise to bring it in


@dataclass(frozen=True)
class Mix:
    ids: Integers
    weights: Floats

    def table(self, table: Crosstable, entrants: Integers) -> Floats:
        """Each entrant's score against each member."""
        return shrunk_scores(table, entrants[:, None], self.ids)[0]


def nash_mix(table: Crosstable, entrants: Integers) -> Mix:
    """The mix of `entrants` against which none of them scores above a half.

    One solution jumps about with noise, so this averages several, each with the results disturbed.
    """
    ids = _shortlist(table, entrants)
    scores, games = shrunk_scores(table, ids[:, None], ids)
    error = np.triu(np.sqrt(scores * (1 - scores) * games) / (games + _IMAGINED_GAMES), 1)
    rng = np.random.default_rng(0)
    weights = np.zeros(len(ids))
    for _ in range(_MIXES):
        noise = error * rng.standard_normal(error.shape)
        weights += _equilibrium(scores + noise - noise.T - 0.5)
    used = weights > 1e-9
    return Mix(ids[used], weights[used] / weights[used].sum())


def shrunk_scores(table: Crosstable, one: int | Integers, other: Integers) -> tuple[Floats, Floats]:
    """Scores drawn toward the ratings' prediction, which fills in pairs that never met; and the games."""
    games, points = table.pairs.between(one, other)
    predicted = table.ratings.expected_score(one, other)
    return (points + _IMAGINED_GAMES * predicted) / (games + _IMAGINED_GAMES), games


def _shortlist(table: Crosstable, entrants: Integers) -> Integers:
    """All, if they are few. Otherwise start from the best rated, and keep adding whoever beats their mix.

    Taking just the best rated would let copies crowd out the very entrants that beat them.
    """
    if len(entrants) <= MOST_SOLVED:
        return entrants
    places = table.ratings.index(entrants)
    merit = table.ratings.mu[places] - 3 * table.ratings.sigma[places]
    chosen = np.argsort(-merit, kind="stable")[:_ADDED_AT_A_TIME]
    while len(chosen) < MOST_SOLVED:
        ids = entrants[chosen]
        weights = _equilibrium(shrunk_scores(table, ids[:, None], ids)[0] - 0.5)
        scores = Mix(ids[weights > 0], weights[weights > 0]).table(table, entrants) @ weights[weights > 0]
        scores[chosen] = -1
        best_first = np.argsort(-scores, kind="stable")
        # Copies would all come together, so each block sends only its best.
        best_of_blocks = np.sort(np.unique(table.block[places[best_first]], return_index=True)[1])
        added = np.union1d(
            best_first[best_of_blocks[: _ADDED_AT_A_TIME // 2]], best_first[: _ADDED_AT_A_TIME // 2]
        )
        chosen = np.union1d(chosen, added)
        if scores.max() < _HARMLESS_SCORE:
            break
    return entrants[chosen]


def _equilibrium(payoffs: Floats) -> Floats:
    """Minimise the best payoff against the mix, which is the last variable."""
    size = len(payoffs)
    if len(unbeaten := np.flatnonzero(payoffs.max(axis=0) <= 1e-12)):
        return np.asarray(
            np.arange(size) == unbeaten[0], np.float64
        )  # The solver takes a millisecond to start.
    solution = linprog(
        c=[0] * size + [1],
        A_ub=np.column_stack([payoffs, -np.ones(size)]),
        b_ub=np.zeros(size),
        A_eq=[[1] * size + [0]],
        b_eq=[1],
        bounds=[(0, 1)] * size + [(-1, 1)],
    )
    return np.asarray(solution.x[:size])


def opponent_chances(scores: Floats, blocks: Integers, *, even: bool = False) -> Floats:
    """Favour those that the learner scores badly against, or with `even` those that it is level with.

    Members of one block are near-copies, and share one weight between them.
    """
    block, sizes = np.unique(blocks, return_inverse=True, return_counts=True)[1:]
    priority = (scores * (1 - scores) if even else (1 - scores) ** 2) + 1e-9
    priority, uniform = priority / sizes[block], 1 / (len(sizes) * sizes[block])
    return np.asarray((1 - UNIFORM_SHARE) * priority / priority.sum() + UNIFORM_SHARE * uniform)
