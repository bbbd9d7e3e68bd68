"""Stands between Seabed's views and a network."""

import numpy as np

from matchyard.games.interface import Features, Indices, Records, Tensors
from matchyard.games.seabed.encoding import encode, encode_into
from matchyard.games.seabed.escapes import allow, steer_by_choices, steer_by_logits
from matchyard.games.seabed.layout import ACTION
from matchyard.games.seabed.perspectives import MIND, perceive
from matchyard.games.seabed.piloting import act_on_choices, act_on_logits, fill_masks
from matchyard.games.seabed.tensors import CONTRACT
from matchyard.games.seabed.tracking import TRACKS


class SeabedFeatures(Features):
    def __init__(self, lanes: int) -> None:
        self._memory = np.zeros(lanes, TRACKS)

    def encode(self, views: Records, lanes: Indices) -> Tensors:
        return encode(self._memory, views, lanes)

    def encode_into(self, views: Records, lanes: Indices, tensors: Tensors) -> None:
        encode_into(self._memory, views, lanes, tensors)

    def masks(self, views: Records, lanes: Indices) -> Tensors:
        masks = _blank_masks(len(views))
        fill_masks(self._memory, views, lanes, masks["move"], masks["light"])
        return masks

    def actions(self, views: Records, lanes: Indices, choices: Tensors) -> Records:
        actions, (move, light) = np.zeros(len(views), ACTION), _as_indices(choices)
        act_on_choices(views, move, light, actions)
        return actions

    def best_actions(self, views: Records, lanes: Indices, logits: Tensors) -> Records:
        actions = np.zeros(len(views), ACTION)
        act_on_logits(self._memory, views, lanes, logits["move"], logits["light"], actions)
        return actions


class PerspectiveFeatures(Features):
    """Version 2."""

    def __init__(self, lanes: int) -> None:
        self._minds, self._memory = np.zeros(lanes, MIND), np.zeros(lanes, TRACKS)

    def encode(self, views: Records, lanes: Indices) -> Tensors:
        return perceive(self._minds, self._memory, views, lanes)

    def masks(self, views: Records, lanes: Indices) -> Tensors:
        masks = _blank_masks(len(views))
        allow(self._minds, views, lanes, masks["move"], masks["light"])
        return masks

    def actions(self, views: Records, lanes: Indices, choices: Tensors) -> Records:
        actions, (move, light) = np.zeros(len(views), ACTION), _as_indices(choices)
        steer_by_choices(self._minds, self._memory, views, lanes, move, light, actions)
        return actions

    def best_actions(self, views: Records, lanes: Indices, logits: Tensors) -> Records:
        actions = np.zeros(len(views), ACTION)
        steer_by_logits(self._minds, self._memory, views, lanes, logits["move"], logits["light"], actions)
        return actions


def _blank_masks(rows: int) -> Tensors:
    return {name: np.empty((rows, *shape), np.bool_) for name, shape in CONTRACT.outputs.items()}


def _as_indices(choices: Tensors) -> list[Indices]:
    return [np.array(choices[name], np.int64, order="C") for name in CONTRACT.outputs]
