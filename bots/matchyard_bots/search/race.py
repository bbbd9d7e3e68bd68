"""A search for the parameters that win most, as a series of heats.

    while heat := race.ask(spaces, budget):
        race.tell(<each candidate's tally from `heat.rounds` rounds on the same fresh seeds>, cost)

The caller plays the matches and picks the unit of cost. A race is plain data, so it can be stored
between any two calls.

Most of the budget goes to generations of trials, in which the worse half is dropped twice. Half of each
generation comes from Optuna, and the rest are the leader, the leaders' mean and their neighbours. The best
then meet in a playoff, and fresh seeds confirm its winner. The size of a lead counts a little beside a win,
so that there is a slope even where every match is lost.
"""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Final

from pydantic import BaseModel

from matchyard_bots.search.spaces import Space, Values
from matchyard_bots.search.tallies import Tally

EXPLORING_SHARE: Final = 0.75  # Of the budget
PLAYOFF_SHARE: Final = 0.12
CONFIRMING_SHARE: Final = 1 - EXPLORING_SHARE - PLAYOFF_SHARE
LARGEST_FIELD: Final = 16
SMALLEST_FIELD: Final = 4
HEATS_PER_GENERATION: Final = 3
FINALISTS: Final = 8
PLAYOFF_HEATS: Final = 3
LEADERS: Final = 6
FEWEST_ROUNDS: Final = 2
FEWEST_MATCHES: Final = 12  # For a new trial. Fields shrink, and then generations grow fewer, to afford them.
FEWEST_CONFIRMING_ROUNDS: Final = 8  # Even over the budget: fewer could confirm nothing.
FEWEST_PLAYOFF_ROUNDS: Final = FINALISTS + FINALISTS // 2 + FINALISTS // 4  # Of all its candidates
OVERRUN_SHARE: Final = 0.1  # How far the last generation may run past the end of exploring
MOST_MATCHES_IN_A_HEAT: Final = 40_000


class Phase(StrEnum):
    EXPLORING = "exploring"
    PLAYOFF = "playoff"
    CONFIRMING = "confirming"
    DONE = "done"


class Trial(BaseModel):
    family: str  # Which space its values are from
    values: Values
    tally: Tally = Tally()


class Heat(BaseModel):
    candidates: list[int]  # Indices of trials. When confirming: the winner, then every start.
    rounds: int
    stage: int = 0  # How many times its field has been halved


class Race(BaseModel):
    seed: int
    generations: int  # The most that the budget is divided into
    starts: int  # The first trials are those that the caller began with.
    trials: list[Trial]
    phase: Phase = Phase.EXPLORING
    heat: Heat | None = None
    heats_told: int = 0
    budget: float = 0.0
    spent: float = 0.0
    round_cost: float = 0.0  # For one candidate, in the last heat
    round_matches: float = 1.0
    finals: dict[int, Tally] = {}  # By trial, from the playoff alone

    @classmethod
    def starting_from(cls, starts: Sequence[Trial], seed: int, generations: int) -> "Race":
        # A first heat of one round learns the cost.
        heat = Heat(candidates=list(range(len(starts))), rounds=1, stage=HEATS_PER_GENERATION)
        return cls(seed=seed, generations=generations, starts=len(starts), trials=list(starts), heat=heat)

    def ask(self, spaces: Mapping[str, Space], budget: float) -> Heat | None:
        """The heat to play now, or None when done. A larger budget takes a race back to exploring."""
        has_grown, self.budget = budget > self.budget, budget
        if has_grown and self.phase != Phase.EXPLORING and self._affords_a_generation:
            self.phase, self.heat, self.finals = Phase.EXPLORING, None, {}
        if self.heat is None:
            chance = random.Random(f"{self.seed} {self.heats_told}")
            explored = self.heats_told > 1 and not self._affords_a_generation
            self.heat = self._playoff(spaces) if explored else self._generation(spaces, chance)
        return None if self.phase == Phase.DONE else self.heat

    def tell(self, tallies: Sequence[Tally], cost: float) -> None:
        """Take the results of the heat that was asked for, in the order of its candidates."""
        heat = self.heat
        assert heat is not None
        self.heats_told += 1
        self.spent += cost
        self.round_cost = cost / (heat.rounds * len(tallies))
        self.round_matches = max(1, sum(tally.matches for tally in tallies) / (heat.rounds * len(tallies)))
        if self.phase == Phase.CONFIRMING:
            self.phase = Phase.DONE
            return
        for index, tally in zip(heat.candidates, tallies, strict=True):
            self.trials[index].tally = self.trials[index].tally.plus(tally)
            if self.phase == Phase.PLAYOFF:
                self.finals[index] = self.finals.get(index, Tally()).plus(tally)
        self.heat = self._after_playoff(heat) if self.phase == Phase.PLAYOFF else self._halved(heat)

    def forget_results(self) -> None:
        """Between generations, when the opponents have changed. The leaders and the starts run again."""
        field = list(dict.fromkeys([*self._ranking()[:LEADERS], *range(self.starts)]))
        for trial in self.trials:
            trial.tally = Tally()
        self.heat = self._heat(field, self._first_heat_cost)

    @property
    def between_generations(self) -> bool:
        return self.heat is None

    @property
    def leading(self) -> int:
        """The index of the best trial so far. After the playoff, of its winner."""
        return self.heat.candidates[0] if self.heat else self._ranking()[0]

    @property
    def leader(self) -> Trial:
        return self.trials[self.leading]

    @property
    def _exploring_budget(self) -> float:
        """Less than its share where the shortest playoff and confirmation need more than theirs."""
        shortest_ending = (FEWEST_PLAYOFF_ROUNDS + 2 * FEWEST_CONFIRMING_ROUNDS) * self.round_cost
        return min(EXPLORING_SHARE * self.budget, self.budget - shortest_ending)

    @property
    def _affords_a_generation(self) -> bool:
        left = self._exploring_budget - self.spent
        return left > 0 and left + OVERRUN_SHARE * self.budget >= SMALLEST_FIELD * self.round_cost

    @property
    def _first_heat_cost(self) -> float:
        # Each later heat of a generation has half the field of the first and costs half as much.
        whole = self._exploring_budget / 2
        return max(whole / self.generations, min(SMALLEST_FIELD * self._trial_cost, whole))

    @property
    def _trial_cost(self) -> float:
        return max(self.round_cost, 1e-9) * max(FEWEST_ROUNDS, FEWEST_MATCHES / self.round_matches)

    def _generation(self, spaces: Mapping[str, Space], chance: random.Random) -> Heat:
        left = self._exploring_budget + OVERRUN_SHARE * self.budget - self.spent
        cost = min(self._first_heat_cost, left / 2)
        size = int(min(max(cost / self._trial_cost, SMALLEST_FIELD), LARGEST_FIELD))
        # The leader runs again, so that luck cannot keep it there.
        field = [
            self._ranking()[0],
            *(self._enter(*one) for one in self._proposals(spaces, size - 1, chance)),
        ]
        return self._heat(list(dict.fromkeys(field)), cost)

    def _proposals(
        self, spaces: Mapping[str, Space], count: int, chance: random.Random
    ) -> Iterator[tuple[str, Values]]:
        from matchyard_bots.search.proposals import neighbour, suggestions  # Optuna is slow to import.

        ranked = [self.trials[index] for index in self._ranking()]
        leaders = ranked[:LEADERS]
        yield (best := self._centre(spaces, leaders))
        neighbours = (count - 1) // 2
        for _ in range(neighbours):
            family, values = chance.choice([best, *((trial.family, trial.values) for trial in leaders[:2])])
            yield family, neighbour(spaces[family], values, chance)
        families = chance.choices([*spaces, *(trial.family for trial in leaders)], k=count - 1 - neighbours)
        for family, share in Counter(families).items():
            history = [trial.values for trial in ranked if trial.family == family]
            yield from ((family, values) for values in suggestions(spaces[family], history, share, chance))

    def _centre(self, spaces: Mapping[str, Space], leaders: Sequence[Trial]) -> tuple[str, Values]:
        from matchyard_bots.search.proposals import centre

        family = leaders[0].family
        return family, centre(spaces[family], [trial.values for trial in leaders if trial.family == family])

    def _halved(self, heat: Heat) -> Heat | None:
        if heat.stage + 1 >= HEATS_PER_GENERATION or len(heat.candidates) < SMALLEST_FIELD:
            return None
        better = sorted(heat.candidates, key=lambda index: -self.trials[index].tally.merit)
        rounds = heat.rounds * 2**heat.stage
        return Heat(candidates=better[: len(better) // 2], rounds=rounds, stage=heat.stage + 1)

    def _playoff(self, spaces: Mapping[str, Space]) -> Heat:
        """The leaders were picked for their luck too, so only fresh rounds count from here."""
        self.phase, ranking = Phase.PLAYOFF, self._ranking()
        centre = self._enter(*self._centre(spaces, [self.trials[index] for index in ranking[:LEADERS]]))
        best_start = next(index for index in ranking if index < self.starts)
        field = list(dict.fromkeys([ranking[0], centre, best_start, *ranking]))[:FINALISTS]
        return self._heat(field, PLAYOFF_SHARE * self.budget / PLAYOFF_HEATS)

    def _after_playoff(self, heat: Heat) -> Heat:
        better = sorted(heat.candidates, key=lambda index: -self.finals[index].merit)
        if len(better) > 2:
            cost = PLAYOFF_SHARE * self.budget / PLAYOFF_HEATS
            return self._heat(better[: (len(better) + 1) // 2], cost, heat.stage + 1)
        self.phase = Phase.CONFIRMING
        field = list(dict.fromkeys([better[0], *range(self.starts)]))
        rounds = self._heat(field, CONFIRMING_SHARE * self.budget).rounds
        return Heat(candidates=field, rounds=max(rounds, FEWEST_CONFIRMING_ROUNDS))

    def _heat(self, field: list[int], cost: float, stage: int = 0) -> Heat:
        rounds = min(cost / max(self.round_cost, 1e-9), MOST_MATCHES_IN_A_HEAT / self.round_matches)
        return Heat(candidates=field, rounds=max(1, round(rounds / len(field))), stage=stage)

    def _enter(self, family: str, values: Values) -> int:
        for index, trial in enumerate(self.trials):
            if (trial.family, trial.values) == (family, values):
                return index
        self.trials.append(Trial(family=family, values=values))
        return len(self.trials) - 1

    def _ranking(self) -> list[int]:
        """The trials that have played, best first. A merit from few rounds is drawn toward the mean."""
        played = {index: trial.tally for index, trial in enumerate(self.trials) if trial.tally.rounds}
        recent = list(played.values())[-2 * LARGEST_FIELD :]
        mean = sum(tally.merit for tally in recent) / len(recent)
        doubt = min(tally.rounds for tally in recent)
        return sorted(
            played, key=lambda i: (mean - played[i].merit) * played[i].rounds / (played[i].rounds + doubt)
        )
