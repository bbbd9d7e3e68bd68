"""Flappy Bird bots that do not search."""

import numpy as np

from matchyard.games.chance import turn_stream, uniform
from matchyard.games.flappy.corridor import OPENING, trace_corridor
from matchyard.games.flappy.state import ACTION, CEILING, START_Y, Physics
from matchyard.games.interface import Indices, Records
from matchyard.jit import kernel
from matchyard_bots.flappy.parameters import HoverParameters


class HoverBrain:
    def __init__(self, physics: Physics, parameters: HoverParameters) -> None:
        self._physics, self._parameters = physics, parameters
        self._corridor = np.empty(2 + round(parameters.sight / physics.speed), OPENING)

    def act(self, views: Records, lanes: Indices) -> Records:
        actions = np.empty(len(views), ACTION)
        _hover(
            views, self._physics, self._corridor, self._parameters.margin, self._parameters.braking, actions
        )
        return actions


@kernel
def toss(jump_chance: float, views: Records, actions: Records) -> None:
    for row in range(len(views)):
        actions[row]["jump"] = (
            uniform(turn_stream(views[row]["match_id"], views[row]["turn"]), 0) < jump_chance
        )


@kernel
def _hover(
    views: Records, physics: Physics, corridor: Records, margin: int, braking: float, actions: Records
) -> None:
    for row in range(len(views)):
        view = views[row]
        trace_corridor(view, physics, corridor)
        lowest, highest = 0, CEILING
        for opening in corridor[1:]:
            floor, roof = max(lowest, opening["floor"] + margin), min(highest, opening["roof"] - margin)
            if floor > roof:  # No one height suits both: see to the nearer bars first.
                break
            lowest, highest = floor, roof
        stopping_distance = view["v"] * (abs(view["v"]) + physics.gravity) / (2 * physics.gravity)
        actions[row]["jump"] = view["y"] + braking * stopping_distance < min(max(START_Y, lowest), highest)
