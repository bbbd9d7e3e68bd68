"""Stands between Seabed's views and a network."""

import numpy as np

from matchyard.games.interface import Features, Indices, Records, Tensors
from matchyard.games.seabed.encoding import encode, encode_into
from matchyard.games.seabed.layout import ACTION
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
        masks = {name: np.empty((len(views), *shape), np.bool_) for name, shape in CONTRACT.outputs.items()}
        fill_masks(self._memory, views, lanes, masks["move"], masks["light"])
        return masks

    def actions(self, views: Records, lanes: Indices, choices: Tensors) -> Records:
        actions = np.zeros(len(views), ACTION)
        move, light = (np.array(choices[name], np.int64, order="C") for name in CONTRACT.outputs)
        act_on_choices(views, move, light, actions)
        return actions

    def best_actions(self, views: Records, lanes: Indices, logits: Tensors) -> Records:
        actions = np.zeros(len(views), ACTION)
        act_on_logits(self._memory, views, lanes, logits["move"], logits["light"], actions)
        return actions
