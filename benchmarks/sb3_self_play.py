"""Lets Stable-Baselines3 play itself at an OpenSpiel game, with none of our trainer's code."""

import random

import numpy as np
import pyspiel
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from matchyard.games.libraries.openspiel import OpenSpiel


class Logits(torch.nn.Module):
    def __init__(self, policy: torch.nn.Module) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.policy.action_net(self.policy.mlp_extractor.forward_actor(observations))


class SelfPlay(VecEnv):
    """The learner has seat 0 in even matches and seat 1 in odd ones. `policy` has the other."""

    policy: Logits

    def __init__(self, name: str, options: dict[str, object], matches: int, seed: int) -> None:
        self._spiel, self._random = OpenSpiel(name, options), random.Random(seed)
        self._states = [self._deal(self._spiel.game.new_initial_state()) for _ in range(matches)]
        size, actions = self._observe([0], 0).shape[1], self._spiel.game.num_distinct_actions()
        super().__init__(matches, spaces.Box(-np.inf, np.inf, (size,)), spaces.Discrete(actions))

    def reset(self) -> np.ndarray:
        self._reply()
        return self._observe(range(self.num_envs), 0)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions.tolist()

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict]]:
        together = self._states[0].is_simultaneous_node()
        replies = self._choose(range(self.num_envs)) if together else []
        for match, (state, action) in enumerate(zip(self._states, self._actions, strict=True)):
            if together:
                state.apply_actions([action, replies[match]][:: -1 if match % 2 else 1])
            else:
                state.apply_action(action)
            self._deal(state)
        self._reply()
        ended, rewards = np.array([state.is_terminal() for state in self._states]), np.zeros(self.num_envs)
        for match in np.flatnonzero(ended).tolist():
            rewards[match] = self._states[match].returns()[match % 2]
            self._states[match] = self._deal(self._spiel.game.new_initial_state())
        return self.reset(), rewards, ended, [{} for _ in ended]

    def env_method(self, method_name: str, *_: object, **__: object) -> list[list[int]]:
        assert method_name == "action_masks"
        return self._masks(range(self.num_envs), 0)

    def get_attr(self, attr_name: str, indices: object = None) -> list[None]:
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: object = None) -> list[bool]:
        return [False] * self.num_envs

    def set_attr(self, attr_name: str, value: object, indices: object = None) -> None:
        raise AttributeError(attr_name)

    def close(self) -> None:
        self._states.clear()

    def _reply(self) -> None:
        while waiting := [
            match for match, one in enumerate(self._states) if one.current_player() == 1 - match % 2
        ]:
            for match, action in zip(waiting, self._choose(waiting), strict=True):
                self._states[match].apply_action(action)
                self._deal(self._states[match])

    @torch.no_grad()
    def _choose(self, matches: range | list[int]) -> list[int]:
        logits, masks = (
            self.policy(torch.from_numpy(self._observe(matches, 1))),
            np.array(self._masks(matches, 1)),
        )
        return (
            logits.masked_fill(torch.from_numpy(masks == 0), -np.inf)
            .softmax(-1)
            .multinomial(1)[:, 0]
            .tolist()
        )

    def _observe(self, matches: range | list[int], side: int) -> np.ndarray:
        seen = [self._spiel.observe(self._states[match], (match + side) % 2).flatten() for match in matches]
        return np.array(seen, np.float32)

    def _masks(self, matches: range | list[int], side: int) -> list[list[int]]:
        return [self._states[match].legal_actions_mask((match + side) % 2) for match in matches]

    def _deal(self, state: pyspiel.State) -> pyspiel.State:
        while state.is_chance_node():
            actions, chances = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(self._random.choices(actions, chances)[0])
        return state
