"""Chooses opponents without a server, by AlphaStar's prioritised fictitious self-play."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, Self

import numpy as np

from matchyard.games.interface import Setup
from matchyard_bots.registry import PREFIX, sparring_partners

MAX_PAST_SELVES: Final = 16
MATCHES_REMEMBERED: Final = 200
LEAST_PRIORITY: Final = 0.01  # A beaten opponent still comes back now and then


@dataclass
class Pool:
    scores: dict[str, float]  # The learner's recent mean against each member
    matches: dict[str, int] = field(default_factory=dict)
    past_selves: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, opponents: Iterable[str]) -> Self:
        return cls(dict.fromkeys(opponents, 0.5))

    def add_past_self(self, name: str) -> None:
        """When the pool is full, the past self that troubles the learner least makes way."""
        if len(self.past_selves) == MAX_PAST_SELVES:
            easiest = max(self.past_selves, key=self.scores.__getitem__)
            self.past_selves.remove(easiest)
            del self.scores[easiest]
            self.matches.pop(easiest, None)
        self.past_selves.append(name)
        self.scores[name] = 0.5

    def record(self, results: Mapping[str | None, Sequence[float]]) -> None:
        for name, scores in results.items():
            if name is not None and name in self.scores:
                self.matches[name] = self.matches.get(name, 0) + len(scores)
                weight = min(len(scores) / min(self.matches[name], MATCHES_REMEMBERED), 1)
                mean = min(max(sum(scores) / len(scores), 0), 1)  # Amounts have no bounds.
                self.scores[name] += weight * (mean - self.scores[name])

    def outsider_scores(self) -> dict[str, float]:
        """Against the members that have been played, past selves aside."""
        return {
            name: score
            for name, score in self.scores.items()
            if name in self.matches and name not in self.past_selves
        }

    def draw(self, count: int, random: np.random.Generator) -> dict[str, float]:
        """Up to `count` members with their weights, favouring those that the learner loses to."""
        names = list(self.scores)
        priorities = (1 - np.array(list(self.scores.values()))) ** 2 + LEAST_PRIORITY
        drawn = random.choice(
            len(names), min(count, len(names)), replace=False, p=priorities / priorities.sum()
        )
        return {names[index]: float(priorities[index]) for index in drawn}


def sparring_builtins(setup: Setup) -> list[str]:
    return [PREFIX + bot.name for bot in sparring_partners(setup) if not bot.held_out]
