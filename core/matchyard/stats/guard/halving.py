"""Successive halving on fresh games, so that the winner of a pick is not merely the luckiest."""

import math
from collections.abc import Sequence
from typing import Final

import numpy as np

from matchyard.stats.guard.crosstable import ratio
from matchyard.stats.guard.pick import Contest
from matchyard.stats.matchmaking import spread
from matchyard.stats.pairs import Flags, Floats, Integers, PairCounts

CANDIDATES: Final = 8

_NEARLY_BEST: Final = 0.03


def shortlist(contest: Contest, can_play: Flags) -> Integers:
    """Positions: the best by each rule, then a spread of those that could be the best, then the next best."""
    by_mean, by_worst = (order[can_play[order]] for order in (contest.by_mean, contest.by_worst_case))
    if not len(by_mean):
        return by_mean
    bar = contest.mean[by_mean[0]] - max(_NEARLY_BEST, 3 * contest.error[by_mean[0]])
    close = np.sort(by_mean[contest.mean[by_mean] >= bar])
    top_rated = by_mean[np.argmax(contest.mu[by_mean])]
    wanted = [
        by_mean[0],
        by_worst[0],
        top_rated,
        *by_mean[1:2],
        *close[spread(len(close), 4)],
        *by_mean[:CANDIDATES],
    ]
    return np.array(list(dict.fromkeys(wanted))[:CANDIDATES])


def stage_sizes(candidates: int) -> list[int]:
    """How many play in each stage: 8, 4, 2."""
    sizes = [candidates]
    while sizes[-1] > 2:
        sizes.append(math.ceil(sizes[-1] / 2))
    return sizes


def fresh_contest(
    pairs: PairCounts,
    candidates: Sequence[int],
    opponents: Sequence[int],
    weights: Sequence[float],
    blind: bool,
) -> Contest:
    """Judge by these games alone. Ties go to the earlier in `candidates`."""
    ids, shares = np.array(candidates), np.array(weights)
    games, points = pairs.between(ids[:, None], np.array(opponents))
    scores: Floats = ratio(points, games, 0.5)  # A member of the Nash mix is level with itself
    shrunk = (points + 1) / (games + 2)
    error = np.sqrt(ratio(shrunk * (1 - shrunk), games) @ shares**2)
    seeding = -np.arange(len(ids), dtype=np.float64)
    return Contest(ids, np.array(opponents), shares, scores, error, seeding, blind, scores @ shares)


def survivors(contest: Contest) -> list[int]:
    """The ids of the better half, in the order in which they stood."""
    kept = contest.by_mean[: math.ceil(len(contest.checkpoints) / 2)]
    return [int(entrant) for entrant in contest.checkpoints[np.sort(kept)]]
