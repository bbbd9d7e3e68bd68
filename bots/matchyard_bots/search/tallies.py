"""Sums up how a candidate did. One observation is its mean score in a round."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import Final, NamedTuple

from matchyard.results import MatchResult
from matchyard.stats.ratings import Z_95, score_to_elo
from matchyard.stats.sprt import match_score

# Where every candidate wins or loses all its matches, the size of the lead still shows the way.
LEAD_WEIGHT: Final = 0.1


class Tally(NamedTuple):
    rounds: int = 0
    matches: int = 0
    total: float = 0.0
    squares: float = 0.0
    leads: float = 0.0  # Each from -1 to 1

    def plus(self, other: "Tally") -> "Tally":
        return Tally._make(mine + theirs for mine, theirs in zip(self, other, strict=True))

    @property
    def score(self) -> float:
        return self.total / self.rounds if self.rounds else 0.5

    @property
    def merit(self) -> float:
        return self.score + LEAD_WEIGHT * self.leads / max(self.rounds, 1)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval of the score, widened or narrowed by how much the rounds vary."""
        rounds = self.rounds + 2  # An imagined win and loss keep the variance above 0.
        mean = (self.total + 1) / rounds
        spread = ((self.squares + 1) / rounds - mean**2) / (mean * (1 - mean))
        doubt = Z_95**2 * spread / max(self.rounds, 1)
        centre, reach = (
            self.score + doubt / 2,
            math.sqrt(doubt * self.score * (1 - self.score) + doubt**2 / 4),
        )
        return (centre - reach) / (1 + doubt), (centre + reach) / (1 + doubt)

    @property
    def margin(self) -> float:
        low, high = self.interval
        return (high - low) / 2


class Elo(NamedTuple):
    """An estimate and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, tally: Tally) -> "Elo":
        """Against the tally's opponents. A perfect score counts as short by half a match."""
        nearest_to_perfect = 0.5 / (tally.matches + 1)
        score = min(max(tally.score, nearest_to_perfect), 1 - nearest_to_perfect)
        low, high = tally.interval
        return cls(*(float(score_to_elo(one)) for one in (score, min(low, score), max(high, score))))

    def minus(self, other: "Elo") -> "Elo":
        """The interval treats the two as independent, so shared seeds leave it a little wide."""
        value = self.value - other.value
        below = math.hypot(self.value - self.low, other.high - other.value)
        above = math.hypot(self.high - self.value, other.value - other.low)
        return Elo(value, value - below, value + above)


def tally_of(results: Iterable[MatchResult], player: int) -> Tally:
    """From the matches in which `player` has a seat. They must be whole rounds."""
    rounds = defaultdict(list)
    for result in results:
        if player in result.players:
            seat = result.players.index(player)
            rounds[result.round].append((match_score(result.ranks, seat), _lead(result, seat)))
    scores = [fmean(score for score, _ in matches) for matches in rounds.values()]
    leads = sum(fmean(lead for _, lead in matches) for matches in rounds.values())
    squares = sum(score * score for score in scores)
    return Tally(len(rounds), sum(map(len, rounds.values())), sum(scores), squares, leads)


def _lead(result: MatchResult, seat: int) -> float:
    """Ranks give the sign, since a referee may count a low score as better."""
    if result.scores is None:
        return 0.0
    own_score, own_rank = result.scores[seat], result.ranks[seat]
    leads = (
        math.copysign(abs(own_score - score) / (abs(own_score) + abs(score)), rank - own_rank)
        for score, rank in zip(result.scores, result.ranks, strict=True)
        if score != own_score and rank != own_rank
    )
    return sum(leads) / (len(result.ranks) - 1)
