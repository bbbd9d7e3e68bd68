"""Features for games in which a seat sees an `observation` and a `mask`, and chooses one numbered action."""

from typing import Final

import numpy as np

from matchyard.games.interface import Contract, Features, Indices, Records, Tensors

OBSERVATION: Final = "observation"
MASK: Final = "mask"
ACTION: Final = "action"
SEAT: Final = "seat"


def choice_contract(shape: tuple[int, ...], actions: int) -> Contract:
    return Contract(version=1, inputs={OBSERVATION: shape}, outputs={ACTION: (actions,)})


def seated_contract(shape: tuple[int, ...], actions: int, seats: int) -> Contract:
    """For a game whose observation does not tell a network which seat it has."""
    return Contract(version=2, inputs={OBSERVATION: shape, SEAT: (seats,)}, outputs={ACTION: (actions,)})


def numbered_actions(choices: Indices, action_dtype: np.dtype[np.void]) -> Records:
    """An action has one field. If that is text, it spells the number."""
    return np.ascontiguousarray(choices, np.int64).astype(action_dtype[0]).view(action_dtype)


class ChoiceFeatures(Features):
    def __init__(self, action_dtype: np.dtype[np.void]) -> None:
        self._action_dtype = action_dtype

    def encode(self, views: Records, lanes: Indices) -> Tensors:
        return {OBSERVATION: np.ascontiguousarray(views[OBSERVATION])}

    def masks(self, views: Records, lanes: Indices) -> Tensors:
        return {ACTION: np.ascontiguousarray(views[MASK])}

    def actions(self, views: Records, lanes: Indices, choices: Tensors) -> Records:
        return numbered_actions(choices[ACTION], self._action_dtype)

    def best_actions(self, views: Records, lanes: Indices, logits: Tensors) -> Records:
        # A legal action must win even if the network gives it minus infinity.
        lowest = np.finfo(np.float32).min
        legal_logits = np.where(views[MASK], np.maximum(logits[ACTION], lowest), -np.inf)
        return numbered_actions(legal_logits.argmax(axis=1), self._action_dtype)


class SeatedFeatures(ChoiceFeatures):
    def __init__(self, action_dtype: np.dtype[np.void], seats: int) -> None:
        super().__init__(action_dtype)
        self._flags = np.eye(seats, dtype=np.float32)

    def encode(self, views: Records, lanes: Indices) -> Tensors:
        return super().encode(views, lanes) | {SEAT: self._flags[views[SEAT]]}
