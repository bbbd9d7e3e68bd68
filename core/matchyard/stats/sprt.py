"""Sequential tests: play until the evidence is enough, and no longer.

The test is the generalised sequential probability ratio test in its normal form, as chess engine
testers use it (Michel Van den Bergh). One observation is the candidate's mean score in a round.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Final, NamedTuple

import numpy as np
from scipy.special import ndtr

from matchyard.stats.pairs import Floats
from matchyard.stats.ratings import Z_95, elo_to_score, score_to_elo

FEWEST_ROUNDS: Final = 20

# A minimum rating is looked at seven times. This margin keeps a bot on the bar from passing over 5%.
RATING_LOOKS: Final = (200, 400, 800, 1600, 3200, 6400, 12_800)
RATING_Z: Final = 2.4


class Decision(StrEnum):
    PASSED = "passed"
    FAILED = "failed"


@dataclass(frozen=True)
class Hypotheses:
    """A bot at `low` logistic Elo passes with chance `alpha`, and one at `high` fails with chance `beta`."""

    low: float
    high: float
    alpha: float
    beta: float
    of_differences: bool = False  # Whether observations come from `score_difference`

    @property
    def scores(self) -> tuple[float, float]:
        low, high = elo_to_score(self.low), elo_to_score(self.high)
        return (
            (score_difference(low, 0.5), score_difference(high, 0.5)) if self.of_differences else (low, high)
        )

    @property
    def fail_at(self) -> float:
        return math.log(self.beta / (1 - self.alpha))

    @property
    def pass_at(self) -> float:
        return math.log((1 - self.beta) / self.alpha)


NO_WORSE: Final = Hypotheses(-20, 0, alpha=0.05, beta=0.01)
BETTER: Final = Hypotheses(0, 20, alpha=0.05, beta=0.05)
POOL_MEMBER: Final = Hypotheses(-60, 0, alpha=0.05, beta=0.002)  # All must pass, so their betas add up.


class Sums(NamedTuple):
    """All that the test remembers of its observations."""

    rounds: int = 0
    total: float = 0.0
    squares: float = 0.0


class Step(NamedTuple):
    sums: Sums
    llrs: Floats  # One for each observation that was used: none after the one that decided
    decision: Decision | None


class Estimate(NamedTuple):
    elo: float
    margin: float  # Half of the 95% interval
    superiority: float  # The chance that the true score is above one half


def advance(hypotheses: Hypotheses, sums: Sums, scores: Sequence[float] | Floats) -> Step:
    """Take further rounds in the order of their issue. How they are batched does not matter."""
    observed = np.asarray(scores, dtype=np.float64)
    if not len(observed):
        return Step(sums, observed, None)
    rounds = sums.rounds + np.arange(1, len(observed) + 1)
    totals = np.cumsum(np.append(sums.total, observed))[1:]
    squares = np.cumsum(np.append(sums.squares, observed**2))[1:]
    low, high = hypotheses.scores
    llrs = (high - low) * (2 * totals - rounds * (low + high)) / (2 * _variance(rounds, totals, squares))

    decisive = (rounds >= FEWEST_ROUNDS) & ((llrs >= hypotheses.pass_at) | (llrs <= hypotheses.fail_at))
    last = int(decisive.argmax()) if decisive.any() else len(observed) - 1
    decision = (Decision.PASSED if llrs[last] > 0 else Decision.FAILED) if decisive[last] else None
    return Step(
        Sums(int(rounds[last]), float(totals[last]), float(squares[last])), llrs[: last + 1], decision
    )


def match_score(ranks: Sequence[int], seat: int) -> float:
    """The share of the other seats that this one beat, with ties as halves."""
    own = ranks[seat]
    return (sum((rank > own) + (rank == own) / 2 for rank in ranks) - 0.5) / (len(ranks) - 1)


def score_difference(candidate: Any, champion: Any) -> Any:
    """One observation from two scores against the same opponent on the same seed: 1/2 if they are equal."""
    return (1 + candidate - champion) / 2


def estimate(hypotheses: Hypotheses, sums: Sums) -> Estimate:
    """In logistic Elo. Once a test has stopped, this leans toward the side that it stopped on."""
    stretch = 2 if hypotheses.of_differences else 1
    mean = 0.5 + stretch * (sums.total / sums.rounds - 0.5)
    error = stretch * math.sqrt(_variance(*sums) / sums.rounds)
    margin = (score_to_elo(mean + Z_95 * error) - score_to_elo(mean - Z_95 * error)) / 2
    return Estimate(float(score_to_elo(mean)), float(margin), float(ndtr((mean - 0.5) / error)))


def judge_rating(rating: float, error: float, bar: float) -> Decision | None:
    """At one of the `RATING_LOOKS`, with the standard error of the rating against the anchors."""
    if abs(rating - bar) <= RATING_Z * error:
        return None
    return Decision.PASSED if rating > bar else Decision.FAILED


def _variance(rounds: Any, total: Any, squares: Any) -> Any:
    """With two imagined rounds, one lost and one won, so that a run of equal scores leaves it above 0."""
    return (squares + 1) / (rounds + 2) - ((total + 1) / (rounds + 2)) ** 2
