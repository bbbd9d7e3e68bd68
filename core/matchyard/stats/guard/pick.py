"""Picks the checkpoint to submit: from the games that there are, or by successive halving on fresh ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Final, NamedTuple

import numpy as np

from matchyard.stats.guard.attacks import common_safety, measure_safety
from matchyard.stats.guard.crosstable import Crosstable, Run, ratio
from matchyard.stats.guard.estimates import Estimates
from matchyard.stats.guard.evidence import PANEL
from matchyard.stats.guard.mixes import nash_mix, shrunk_scores
from matchyard.stats.guard.smoothing import denoise
from matchyard.stats.guard.timeline import Timeline
from matchyard.stats.matchmaking import spread
from matchyard.stats.pairs import Flags, Floats, Integers, PairCounts
from matchyard.stats.posterior import SCORE_PER_MU

TIE: Final = 0.005
HOPELESS: Final = 0.05
SATURATED: Final = 0.9
CANDIDATES: Final = 8
CLEARLY_BETTER: Final = 0.03

_UNMET_ERROR: Final = 0.1  # Of a score that only the ratings predict
_FEWEST_ROUNDS: Final = 4
_FEWEST_FOR_A_RECORD: Final = 20  # Games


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
    pairs: PairCounts  # The games behind it
    allowed: Flags  # Those that may be picked go ahead of all others

    @cached_property
    def hopeless(self) -> Flags:
        """An opponent that beats every checkpoint would hide all the differences between them."""
        return np.asarray(self.scores.max(axis=0) < HOPELESS)

    @cached_property
    def worst(self) -> Floats:
        return np.asarray((self.scores + self.hopeless).min(axis=1))

    @cached_property
    def by_mean(self) -> Integers:
        """Positions, the best first."""
        return self._ranked(self.mean, self.mu)

    @cached_property
    def by_worst_case(self) -> Integers:
        return self._ranked(self.worst, -np.argsort(self.by_mean))

    def worst_record(self, position: int) -> tuple[int, float] | None:
        """The opponent that a checkpoint has really done worst against, and its score there."""
        games, points = self.pairs.between(self.checkpoints[position], self.opponents)
        if not games.any():
            return None
        counted = games >= min(_FEWEST_FOR_A_RECORD, games.max())
        column = np.lexsort((ratio(points, games), self.hopeless, ~counted))[0]
        return int(self.opponents[column]), float(points[column] / games[column])

    def safer_than(self, position: int) -> int:
        """The best by worst case, if both the estimates and the records put it clearly ahead of this one."""
        best = int(self.by_worst_case[0])
        theirs, ours = self.worst_record(best), self.worst_record(position)
        if (
            theirs
            and ours
            and min(self.worst[best] - self.worst[position], theirs[1] - ours[1]) >= CLEARLY_BETTER
        ):
            return best
        return position

    def among(self, wanted: Flags) -> "Contest":
        """Allow only these as well, unless that leaves none."""
        both = self.allowed & wanted
        return replace(self, allowed=both) if both.any() else self

    def _ranked(self, figure: Floats, tie_break: Floats | Integers) -> Integers:
        best = np.argmax(figure + self.allowed)
        # Where one side wins nearly every game, differences within the noise say less than the ratings do.
        is_lopsided = figure[best] > SATURATED or self.mean.max() < 1 - SATURATED
        tie = max(TIE, 2 * self.error[best]) if is_lopsided else TIE
        return np.lexsort((-tie_break, -np.minimum(figure, figure[best] - tie), ~self.allowed))


def hold_contest(timeline: Timeline, estimates: Estimates) -> Contest:
    """Judge on the games that there are. At least one checkpoint must have played."""
    table, ratings, ids = timeline.table, timeline.table.ratings, timeline.ids
    if blind := not estimates.is_outsider.any():
        group = ratings.group[timeline.places]
        rivals = ratings.ids[np.union1d(timeline.places, timeline.foreign.opponent)]
        mix = nash_mix(table, rivals[ratings.group[ratings.index(rivals)] == np.bincount(group).argmax()])
        opponents, weights, scores = mix.ids, mix.weights, mix.table(table, ids)
        error = ratings.sigma[timeline.places] * SCORE_PER_MU
        mean = np.clip(denoise(scores @ weights, error**2), 0, 1)
    else:
        # An opponent that is no outsider counts toward the worst case alone.
        opponents, weights = estimates.opponents, estimates.is_outsider / estimates.is_outsider.sum()
        scores, error, mean = (
            estimates.scores,
            np.sqrt(estimates.variances @ weights**2),
            estimates.mean_score,
        )
    everyone = np.ones(len(ids), np.bool_)
    contest = Contest(
        ids, opponents, weights, scores, error, estimates.mu, blind, mean, table.pairs, everyone
    )
    return contest.among(np.isin(ids, timeline.run.kept))


def weigh_safety(contest: Contest, run: Run) -> Contest:
    safety = measure_safety(run.kept, run.attacks)
    return contest.among(safety.allows(contest.checkpoints)) if safety else contest


def final_contest(
    table: Crosstable, runs: Sequence[Run], picks: Sequence[int], weigh: bool
) -> tuple[Contest, bool]:
    """Between the picks of several runs, on each other and the entrants that are outsiders to them all.

    Also says whether safety counted, which takes attacks of one round on every pick.
    """
    ids, ratings = np.array(picks), table.ratings
    shared = reduce(np.intersect1d, (run.outsiders for run in runs))
    games = table.pairs.between(ids[:, None], shared)[0].sum(axis=0)
    opponents = np.concatenate(
        [shared[np.argsort(-games, kind="stable")[: min(np.count_nonzero(games), PANEL)]], ids]
    )
    scores, games = shrunk_scores(table, ids[:, None], opponents)
    places, weights = ratings.index(ids), np.full(len(opponents), 1 / len(opponents))
    error = np.sqrt(ratio(0.25, games, _UNMET_ERROR**2) @ weights**2)
    safety = common_safety(ids, [attack for run in runs for attack in run.attacks]) if weigh else None
    allowed = safety.allows(ids) if safety else np.ones(len(ids), np.bool_)
    mean = scores @ weights
    return Contest(
        ids, opponents, weights, scores, error, ratings.mu[places], False, mean, table.pairs, allowed
    ), bool(safety)


class Stage(NamedTuple):
    candidates: int
    rounds: int  # Between each candidate and each opponent
    matches: int


def shortlist(contest: Contest, can_play: Flags) -> Integers:
    """Positions: the best by each rule, then a spread of those that could be the best, then the next best."""
    can_play = can_play & contest.allowed
    by_mean, by_worst = (order[can_play[order]] for order in (contest.by_mean, contest.by_worst_case))
    if not len(by_mean):
        return by_mean
    bar = contest.mean[by_mean[0]] - max(CLEARLY_BETTER, 3 * contest.error[by_mean[0]])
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
    everyone = np.ones(len(ids), np.bool_)
    return Contest(
        ids, np.array(opponents), shares, scores, error, seeding, blind, scores @ shares, pairs, everyone
    )


def survivors(contest: Contest) -> list[int]:
    """The ids of the better half, in the order in which they stood. Until the final, one is the safest."""
    count = math.ceil(len(contest.checkpoints) / 2)
    kept, safest = contest.by_mean[:count].copy(), contest.by_worst_case[0]
    if count > 2 and safest not in kept:
        kept[-1] = safest
    return [int(entrant) for entrant in contest.checkpoints[np.sort(kept)]]
