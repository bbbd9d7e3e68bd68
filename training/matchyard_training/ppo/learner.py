"""Steps an environment with the network in training, and with an exploiter that learns alongside it."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, Final, NamedTuple

import numpy as np

from matchyard_training.envs.batched import BatchedEnv, Step
from matchyard_training.ppo.agent import Agent
from matchyard_training.ppo.rollouts import Rollout
from matchyard_training.ppo.settings import Hyperparameters

EXPLOITER: Final = "exploiter"  # Its name among the opponents in a report
# It learns faster than its target to stay near the best response, and explores more to find new ones.
EXPLOITER_FACTORS: Final = {"learning_rate": 8, "epochs": 2, "entropy_weight": 3}


class Report(NamedTuple):
    metrics: dict[str, float]
    scores: dict[str | None, list[float]]  # Of the matches that ended, from 0 to 1, by opponent


class Learner(Agent):
    """The exploiter takes one seat in some of the matches that would be self-play."""

    def __init__(self, env: BatchedEnv, settings: Hyperparameters, device: str = "cpu") -> None:
        slots, seats = np.divmod(env.lanes, env.setup.seats)
        uncontested = np.bincount(slots)[slots] > 1
        self._exploited = uncontested & (slots < settings.exploiter_share * settings.matches)
        taken = self._exploited & (seats == slots % env.setup.seats)
        super().__init__(env.setup.game, ~taken, settings, device)
        self.env, self.updates = env, 0
        self.exploiter = None
        if taken.any():
            own = {name: factor * getattr(settings, name) for name, factor in EXPLOITER_FACTORS.items()}
            own["seed"] = settings.seed ^ 2**62
            self.exploiter = Agent(env.setup.game, taken, settings.model_copy(update=own), device)
        self.on_turn: Callable[[], object] = lambda: None
        self._step: Step | None = None

    def begin(self, step: Step, seed: int) -> None:
        """Go on from an environment that has been reset."""
        self._step = step
        self.forget_matches(seed)

    def update(self) -> Report:
        """Play some turns of every match, and learn from them."""
        rollout, scores = self.collect()
        if self.exploiter and self._step:
            self.exploiter.improve(self.exploiter.rollout(self._step))
        self.updates += 1
        return Report(self.improve(rollout), scores)

    def collect(self) -> tuple[Rollout | None, dict[str | None, list[float]]]:
        """Without memory to unroll, it plays on until seats that wait have made up their turns."""
        step, agents = self._step or self.env.reset(), [self, *filter(None, [self.exploiter])]
        scores: dict[str | None, list[float]] = defaultdict(list)
        shapes = {
            name: (len(self.seats), *one[:-1]) for name, one in self.policy.network.contract.outputs.items()
        }
        owed = self.settings.turns * self.seats.sum()
        while owed > 0 and self.env.is_running():
            before, choices = step, {name: np.zeros(shape, np.int64) for name, shape in shapes.items()}
            decisions = [agent.decide(before, choices) for agent in agents]
            step = self.env.step(choices)
            for agent, own in zip(agents, decisions, strict=True):
                agent.observe(before, own, step)
            owed -= (self.seats if self.recurrent else self.seats & before.acting).sum()
            self._note_scores(step, scores)
            self.on_turn()
        self._step = step
        return self.rollout(step), scores

    def snapshot(self) -> dict[str, Any]:
        exploiter = self.exploiter.snapshot() if self.exploiter else None
        return {
            **super().snapshot(),
            "updates": self.updates,
            "env": self.env.snapshot(),
            "exploiter": exploiter,
        }

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        self.updates, self._step = snapshot["updates"], self.env.restore(snapshot["env"])
        # A state that lacks these is of a game in which every seat acts in every turn.
        implied = {"steps": self.updates * self.settings.turns * len(self.seats), "unsettled": []}
        super().restore({**implied, **snapshot})
        if self.exploiter:
            self.exploiter.restore(snapshot["exploiter"])

    def _note_scores(self, step: Step, scores: dict[str | None, list[float]]) -> None:
        own, exploited, results = (
            one[step.ended].tolist() for one in (self.seats, self._exploited, step.results)
        )
        for opponent, is_own, is_exploited, result in zip(
            step.opponents, own, exploited, results, strict=True
        ):
            if is_own:
                scores[EXPLOITER if is_exploited else opponent].append((result + 1) / 2)
