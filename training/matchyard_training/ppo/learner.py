"""Steps an environment with the network in training, and with an exploiter that learns alongside it."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from copy import deepcopy
from typing import Any, Final, NamedTuple

import numpy as np
import torch

from matchyard.networks.graph import Layer
from matchyard_training.envs.batched import BatchedEnv, Step
from matchyard_training.ppo.agent import Agent
from matchyard_training.ppo.rollouts import Rollout
from matchyard_training.ppo.settings import Hyperparameters

EXPLOITER: Final = "exploiter"  # Its name among the opponents in a report
# It learns faster than its target to stay near the best response, and explores more to find new ones.
EXPLOITER_FACTORS: Final = {"learning_rate": 8, "epochs": 2, "entropy_weight": 3}
MOST_AVERAGED: Final = 300  # Updates. Weights that lie much further apart no longer make one network.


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
        self.helper: Executor | None = None  # With `overlap`, it learns while this thread plays.
        self._step: Step | None = None
        self._unlearnt: Rollout | None = None
        if settings.overlap:
            self.player = deepcopy(self.policy)
        # What a checkpoint holds. The mean of the latest weights plays better than any of them.
        self.average = deepcopy(self.policy) if settings.averaging else self.policy

    def start_from(self, layers: Mapping[str, Layer]) -> None:
        self.policy.load_layers(layers)
        self.average.load_layers(layers)
        self.optimizer.state.clear()
        self._unlearnt = None

    def begin(self, step: Step, seed: int) -> None:
        """Go on from an environment that has been reset."""
        self._step = step
        self.forget_matches(seed)

    def update(self) -> Report:
        """Play some turns of every match, and learn from them."""
        if self.settings.overlap:
            metrics, scores = self._play_while_learning()
        else:
            rollout, scores = self.collect()
            metrics = self.improve(rollout)
        if self.exploiter and self._step:
            self.exploiter.improve(self.exploiter.rollout(self._step))
        self.updates += 1
        if self.settings.averaging:
            span = min(self.settings.averaging * self.updates + 1, MOST_AVERAGED)
            for mean, latest in zip(self.average.parameters(), self.policy.parameters(), strict=True):
                mean.data.lerp_(latest.data, 1 / span)
        return Report(metrics, scores)

    def _play_while_learning(self) -> Report:
        """It learns from turns played one update ago, to the same result with or without a `helper`."""
        self.player.load_state_dict(self.policy.state_dict())
        lesson = self._unlearnt, torch.Generator().manual_seed(self.settings.seed ^ self.updates)
        learning = self.helper.submit(self.improve, *lesson) if self.helper else None
        self._unlearnt, scores = self.collect()
        return Report(learning.result() if learning else self.improve(*lesson), scores)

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
            "average": self.average.state_dict(),
            "unlearnt": self._unlearnt and self._unlearnt.saved(),
        }

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        self.updates, self._step = snapshot["updates"], self.env.restore(snapshot["env"])
        # A state that lacks these is of a game in which every seat acts in every turn.
        implied = {"steps": self.updates * self.settings.turns * len(self.seats), "unsettled": []}
        super().restore({**implied, **snapshot})
        if self.settings.averaging:
            self.average.load_state_dict(snapshot.get("average", snapshot["policy"]))
        if unlearnt := snapshot.get("unlearnt"):
            self._unlearnt = Rollout.loaded(unlearnt, self.device)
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
