"""Plays a heat: every candidate against every opponent, on the same seeds."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Final

from matchyard.errors import UnplayableBotError
from matchyard.results import MatchResult, rotations
from matchyard_arena.bots import Bot, Referee

WIDEST_SEED: Final = 2**31  # Fits every referee


@dataclass(frozen=True)
class Budget:
    amount: float
    clock: Callable[[], float] | None = time.monotonic  # None counts matches instead


@dataclass
class Court:
    referee: Referee
    seats: int
    seeds: range
    matches: int = 0

    def meter(self, budget: Budget) -> float:
        """A reading in the budget's unit. Only differences mean anything."""
        return budget.clock() if budget.clock else self.matches

    def play(
        self, candidates: Sequence[Bot], opponents: Sequence[Bot], rounds: int, chance: random.Random
    ) -> list[list[MatchResult]]:
        """Each candidate's matches, in which it is player number `len(opponents)` plus its index."""
        seeds = [
            chance.randrange(max(self.seeds.start, 0), min(self.seeds.stop, WIDEST_SEED))
            for _ in range(rounds)
        ]
        fixtures = [
            fixture
            for number, seed in enumerate(seeds)
            for candidate in range(len(opponents), len(opponents) + len(candidates))
            for opponent in range(len(opponents))
            for fixture in rotations(seed, (candidate, *[opponent] * (self.seats - 1)), number)
        ]
        by_candidate = defaultdict(list)
        for result in self.referee.play([*opponents, *candidates], fixtures):
            by_candidate[max(result.players) - len(opponents)].append(result)
        self.matches += len(fixtures)
        return [by_candidate[index] for index in range(len(candidates))]


def require_playable(bots: Sequence[Bot], results: Sequence[MatchResult]) -> None:
    """A search among bots that cannot play at all would spend its budget on noise."""
    for index, bot in enumerate(bots):
        faults = [result.faults[result.players.index(index)] for result in results if index in result.players]
        if faults and all(faults):
            raise UnplayableBotError(f"{bot.name} faulted in each of its first matches: {faults[0]}", bot.log)
