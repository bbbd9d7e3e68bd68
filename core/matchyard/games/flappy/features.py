"""Turns views into a network's inputs, and its outputs into jumps. docs/games/flappy.md lists them."""

import numpy as np
from numpy.typing import NDArray

from matchyard.games.flappy.corridor import NO_BAR_PAYS, OPENING, trace_corridor
from matchyard.games.flappy.game import CONTRACT, TURNS_IN_SIGHT
from matchyard.games.flappy.state import ACTION, CEILING, START_Y, Physics
from matchyard.games.interface import Features, Indices, Records, Tensors
from matchyard.jit import kernel


class FlappyFeatures(Features):
    """A view shows all that matters, so lanes need no memory."""

    def __init__(self, physics: Physics) -> None:
        self._physics = physics
        self._corridor = np.empty(1 + TURNS_IN_SIGHT, OPENING)

    def encode(self, views: Records, lanes: Indices) -> Tensors:
        inputs = {name: np.empty((len(views), *shape), np.float32) for name, shape in CONTRACT.inputs.items()}
        _encode(views, self._physics, self._corridor, inputs["bird"], inputs["corridor"])
        return inputs

    def masks(self, views: Records, lanes: Indices) -> Tensors:
        return {"jump": np.ones((len(views), 2), np.bool_)}

    def actions(self, views: Records, lanes: Indices, choices: Tensors) -> Records:
        return np.asarray(choices["jump"], np.uint8).view(ACTION)

    def best_actions(self, views: Records, lanes: Indices, logits: Tensors) -> Records:
        return self.actions(views, lanes, {"jump": logits["jump"].argmax(axis=-1)})


@kernel
def _encode(
    views: Records,
    physics: Physics,
    corridor: Records,
    birds: NDArray[np.float32],
    rooms: NDArray[np.float32],
) -> None:
    top_speed = np.sqrt(2 * physics.gravity * CEILING)  # Of a fall from the ceiling to the floor
    for row in range(len(views)):
        view = views[row]
        birds[row, 0] = (view["y"] - START_Y) / START_Y
        birds[row, 1] = view["v"] / top_speed
        birds[row, 2] = view["turn"] / physics.turns
        birds[row, 3] = physics.hard
        trace_corridor(view, physics, corridor)
        for ahead in range(TURNS_IN_SIGHT):
            opening = corridor[ahead + 1]
            rooms[row, ahead, 0] = (view["y"] - opening["floor"]) / START_Y
            rooms[row, ahead, 1] = (opening["roof"] - view["y"]) / START_Y
            rooms[row, ahead, 2] = opening["paying_tip"] != NO_BAR_PAYS
