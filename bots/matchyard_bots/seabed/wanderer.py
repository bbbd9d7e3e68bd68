"""A bot that moves at random."""

import numpy as np

from matchyard.games.chance import below, turn_stream
from matchyard.games.interface import Indices, Records
from matchyard.games.seabed.layout import ACTION, DRONES_EACH, EDGE
from matchyard.jit import kernel


class Wanderer:
    def act(self, views: Records, lanes: Indices) -> Records:
        actions = np.zeros(len(views), ACTION)
        _wander(views, actions)
        return actions


@kernel
def _wander(views: Records, actions: Records) -> None:
    for row in range(len(views)):
        stream, action = turn_stream(views[row]["match_id"], views[row]["turn"]), actions[row]
        for drone in range(DRONES_EACH):
            action["move"][drone] = 1
            action["x"][drone] = below(stream, 3 * drone, EDGE + 1)
            action["y"][drone] = below(stream, 3 * drone + 1, EDGE + 1)
            action["light"][drone] = below(stream, 3 * drone + 2, 2)
