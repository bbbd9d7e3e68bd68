"""Plays a heat: every candidate against every opponent, on the same seeds."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Final

from matchyard.errors import RefereeError, UnplayableBotError
from matchyard.results import Fixture, MatchResult, rotations
from matchyard_arena.bots import Bot, Referee

WIDEST_SEED: Final = 2**31  # Fits every referee
MOST_FAILED_ROUNDS_IN_A_ROW: Final = 8


@dataclass(frozen=True)
class Budget:
    amount: float
    clock: Callable[[], float] | None = time.monotonic  # None counts matches instead


@dataclass
class HeatRunner:
    referee: Referee
    seats: int
    seeds: range
    matches: int = 0
    has_failed: bool = False  # A failure loses all that was asked for with it, so then rounds go singly.

    def meter(self, budget: Budget) -> float:
        """A reading in the budget's unit. Only differences mean anything."""
        return budget.clock() if budget.clock else self.matches

    def play(
        self, candidates: Sequence[Bot], opponents: Sequence[Bot], rounds: int, chance: random.Random
    ) -> list[list[MatchResult]]:
        """Each candidate's matches, in which it is player number `len(opponents)` plus its index."""
        bots, results = [*opponents, *candidates], list[MatchResult]()
        played = failures = 0
        while played < rounds:
            numbers = range(played, played + 1 if self.has_failed else rounds)
            fixtures = [
                fixture
                for number in numbers
                for fixture in self._round(number, len(candidates), len(opponents), chance)
            ]
            try:
                results += self.referee.play(bots, fixtures)
            except RefereeError:  # The seed may be the cause, so all get another one.
                self.has_failed, failures = True, failures + 1
                if failures == MOST_FAILED_ROUNDS_IN_A_ROW:
                    raise
            else:
                played, failures = numbers.stop, 0
                self.matches += len(fixtures)
        by_candidate = defaultdict(list)
        for result in results:
            by_candidate[max(result.players) - len(opponents)].append(result)
        return [by_candidate[index] for index in range(len(candidates))]

    def _round(self, number: int, candidates: int, opponents: int, chance: random.Random) -> list[Fixture]:
        seed = chance.randrange(max(self.seeds.start, 0), min(self.seeds.stop, WIDEST_SEED))
        return [
            fixture
            for candidate in range(opponents, opponents + candidates)
            for opponent in range(opponents)
            for fixture in rotations(seed, (candidate, *[opponent] * (self.seats - 1)), number)
        ]


def require_playable(bots: Sequence[Bot], results: Sequence[MatchResult]) -> None:
    """A search among bots that cannot play at all would spend its budget on noise."""
    for index, bot in enumerate(bots):
        faults = [result.faults[result.players.index(index)] for result in results if index in result.players]
        if faults and all(faults):
            raise UnplayableBotError(f"{bot.name} faulted in each of its first matches: {faults[0]}", bot.log)
