"""One match of a `BatchedEnv`, as PettingZoo and Gymnasium expect it.

An observation holds the contract's inputs, and under "masks" a flag for each choice of each
action. An action is one integer for each row of logits, in the order of the contract's outputs.
"""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, ClassVar, Final

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from matchyard.errors import InvalidInputError
from matchyard.games.interface import Contract, Setup, Tensors
from matchyard_training.envs.batched import SHAPING, BatchedEnv, Step

FLOAT_LIMIT: Final = float(np.finfo(np.float32).max)


class SingleAgentEnv(gymnasium.Env[Any, NDArray[np.int64]]):
    """Seat 0 against one of `opponents`, drawn for each match."""

    def __init__(
        self, setup: Setup, opponents: Sequence[str] = ("builtin:random",), shaping: float = SHAPING
    ) -> None:
        self._match = _Match(
            BatchedEnv(setup, 1, opponents=dict.fromkeys(opponents, 1), contested=1, shaping=shaping)
        )
        self.observation_space, self.action_space = _spaces(self._match.env.contract)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Tensors, dict[str, Any]]:
        super().reset(seed=seed)
        self._match.reset(int(self.np_random.integers(2**63)))
        self._match.wait_for_turn(across_matches=True)
        return self._match.observations[0], {}

    def step(self, action: NDArray[np.int64]) -> tuple[Tensors, float, bool, bool, dict[str, Any]]:
        step = self._match.step([action])
        reward = float(step.rewards[0]) + self._match.wait_for_turn()
        return self._match.observations[0], reward, not self._match.running, False, {}

    def close(self) -> None:
        self._match.env.close()


class MultiAgentEnv(ParallelEnv):  # type: ignore[misc]
    """Every seat is an agent until the match ends, since only then is its rank known."""

    metadata: ClassVar[dict[str, Any]] = {"name": "matchyard_v0", "render_modes": []}
    render_mode = None

    def __init__(self, setup: Setup, shaping: float = SHAPING) -> None:
        self._match = _Match(BatchedEnv(setup, 1, shaping=shaping))
        self.possible_agents = [f"seat_{seat}" for seat in range(setup.seats)]
        self.agents: list[str] = []
        self._spaces = {agent: _spaces(self._match.env.contract) for agent in self.possible_agents}

    def observation_space(self, agent: str) -> spaces.Dict:
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> spaces.MultiDiscrete:
        return self._spaces[agent][1]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], ...]:
        self._match.reset(seed)
        self.agents = list(self.possible_agents)
        return self._by_agent(self._match.observations), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, NDArray[np.int64]]) -> tuple[dict[str, Any], ...]:
        step = self._match.step([actions[agent] for agent in self.agents])
        infos = [{"acting": bool(acting)} for acting in step.acting & ~step.ended]
        columns = (
            self._match.observations,
            step.rewards.tolist(),
            step.ended.tolist(),
            [False] * len(infos),
            infos,
        )
        if step.ended.any():
            self.agents = []
        return tuple(map(self._by_agent, columns))

    def close(self) -> None:
        self._match.env.close()

    def _by_agent(self, values: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(self.possible_agents, values, strict=True))


class _Match:
    def __init__(self, env: BatchedEnv) -> None:
        self.env = env
        self.observations: list[Tensors] = []
        self.running = False

    def reset(self, seed: int | None) -> None:
        self._observe(self.env.reset(seed))
        self.running = True

    def step(self, actions: Sequence[NDArray[np.int64]]) -> Step:
        if not self.running:
            raise InvalidInputError("The match is over, or has not begun: call reset().")
        rows, choices = np.asarray(actions, np.int64), {}
        for name, shape in self.env.contract.outputs.items():
            own, rows = np.split(rows, [prod(shape[:-1])], axis=1)
            choices[name] = own.reshape(len(own), *shape[:-1])
        step = self.env.step(choices)
        self.running = not step.ended.any()
        if self.running:
            self._observe(step)
        else:  # A game shows no view after its last turn, and the step's inputs are of the next match.
            self.observations = [
                {name: one.copy() for name, one in last.items()} for last in self.observations
            ]
        return step

    def wait_for_turn(self, across_matches: bool = False) -> float:
        """Let the opponents move until the one open seat must act. Returns its rewards meanwhile."""
        reward, ignored = (
            0.0,
            np.zeros(sum(prod(one[:-1]) for one in self.env.contract.outputs.values()), np.int64),
        )
        while self.running and not self._acting:
            reward += float(self.step([ignored]).rewards[0])
            if across_matches and not self.running:
                self.reset(None)
        return reward

    def _observe(self, step: Step) -> None:
        self._acting = bool(step.acting[0])
        seats = len(step.acting)
        masks = np.hstack([step.masks[name].reshape(seats, -1) for name in self.env.contract.outputs]).astype(
            np.int8
        )
        self.observations = [
            {
                **{name: tensor[seat].copy() for name, tensor in step.inputs.items()},
                "masks": masks[seat],
            }
            for seat in range(seats)
        ]


def _spaces(contract: Contract) -> tuple[spaces.Dict, spaces.MultiDiscrete]:
    choices = np.concatenate([np.full(prod(shape[:-1]), shape[-1]) for shape in contract.outputs.values()])
    inputs = {name: spaces.Box(-FLOAT_LIMIT, FLOAT_LIMIT, shape) for name, shape in contract.inputs.items()}
    return spaces.Dict({**inputs, "masks": spaces.MultiBinary(int(choices.sum()))}), spaces.MultiDiscrete(
        choices
    )
