"""Successive halving on fresh games, so that the winner of a pick is not merely the luckiest."""

import math
from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np

from matchyard.stats.guard.crosstable import ratio
from matchyard.stats.guard.pick import Contest
from matchyard.stats.matchmaking import spread
from matchyard.stats.pairs import Flags, Floats, Integers, PairCounts

CANDIDATES: Final = 8

_NEARLY_BEST: Final = 0.03
_FEWEST_ROUNDS: Final = 4


class Stage(NamedTuple):
    candidates: int
    rounds: int  # Between each candidate and each opponent
    matches: int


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


def plan_stages(candidates: int, matches_per_round: int, budget: int) -> list[Stage]:
    """8, 4 and 2 candidates get equal shares of the budget. Fewer start if it is small, none if tiny."""
    for starters in range(candidates, 1, -1):
        sizes = [starters]
        while sizes[-1] > 2:
            sizes.append(math.ceil(sizes[-1] / 2))
        rounds = [budget // (len(sizes) * size * matches_per_round) for size in sizes]
        if rounds[0] >= (_FEWEST_ROUNDS if starters > 2 else 1):
            return [
                Stage(size, n, size * n * matches_per_round) for size, n in zip(sizes, rounds, strict=True)
            ]
    return []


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
    """The ids of the better half, in the order in which they stood. Until the final, one is the safest."""
    count = math.ceil(len(contest.checkpoints) / 2)
    kept, safest = contest.by_mean[:count].copy(), contest.by_worst_case[0]
    if count > 2 and safest not in kept:
        kept[-1] = safest
    return [int(entrant) for entrant in contest.checkpoints[np.sort(kept)]]
