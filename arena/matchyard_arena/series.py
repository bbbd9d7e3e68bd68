"""A series of matches between the same bots, as `matchyard play` arranges and sums it up."""

import secrets
from dataclasses import dataclass
from typing import Final

from matchyard.errors import InvalidInputError
from matchyard.results import Fixture, MatchResult, rotations

MAX_RANDOM_SEED: Final = 10**9  # Short enough to type again


def series(
    seeds: range, first_seed: int | None, seats: int, games: int, *, keep_replays: bool = False
) -> list[Fixture]:
    """The bots in the order given, then rotated through the seats, then the same on the next seed."""
    if first_seed is None:
        first_seed = max(seeds.start, 1) + secrets.randbelow(min(MAX_RANDOM_SEED, seeds.stop - 1))
    elif first_seed not in seeds:
        raise InvalidInputError(f"The seed must be from {seeds[0]} to {seeds[-1]}, not {first_seed}.")
    orders = [fixture.players for fixture in rotations(0, tuple(range(seats)), 0)]
    fixtures = []
    for game in range(games):
        round_number, rotation = divmod(game, seats)
        seed = seeds.start + (first_seed - seeds.start + round_number) % (seeds.stop - seeds.start)
        fixtures.append(Fixture(seed, orders[rotation], round_number, keep_replays))
    return fixtures


@dataclass
class Tally:
    """How one bot has done. A draw is a shared first place."""

    games: int = 0
    wins: int = 0
    draws: int = 0
    faults: int = 0
    rank_sum: int = 0
    score_sum: float = 0.0

    def add(self, result: MatchResult, seat: int) -> None:
        self.games += 1
        if result.ranks[seat] == 1:
            alone = result.ranks.count(1) == 1
            self.wins += alone
            self.draws += not alone
        self.faults += result.faults[seat] is not None
        self.rank_sum += result.ranks[seat]
        self.score_sum += result.scores[seat] if result.scores else 0.0
