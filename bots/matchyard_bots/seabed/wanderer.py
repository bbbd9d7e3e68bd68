"""A bot that moves at random."""

from matchyard.games.chance import below, turn_stream
from matchyard.games.interface import Records
from matchyard.games.seabed.layout import DRONES_EACH, EDGE
from matchyard.jit import kernel


@kernel
def wander(views: Records, actions: Records) -> None:
    for row in range(len(views)):
        stream, action = turn_stream(views[row]["match_id"], views[row]["turn"]), actions[row]
        for drone in range(DRONES_EACH):
            action["move"][drone] = 1
            action["x"][drone] = below(stream, 3 * drone, EDGE + 1)
            action["y"][drone] = below(stream, 3 * drone + 1, EDGE + 1)
            action["light"][drone] = below(stream, 3 * drone + 2, 2)
