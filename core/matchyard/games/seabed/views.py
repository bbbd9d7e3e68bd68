"""What each seat may know of a match: no more than the protocol's text tells it."""

import numpy as np

from matchyard.games.interface import Indices, Records
from matchyard.games.seabed.layout import DRONES, DRONES_EACH, FISH, MONSTER_WARNING, SEATS
from matchyard.games.seabed.motion import has, light_radius, squared_distance
from matchyard.jit import kernel


@kernel
def fill_views(matches: Records, slots: Indices, seats: Indices, views: Records) -> None:
    """Write one zeroed view for each (slot, seat)."""
    for row in range(len(views)):
        match, seat, view = matches[slots[row]], seats[row], views[row]
        view["turn"], view["seat"] = match["turn"], seat
        view["creature_count"], view["present"] = match["creature_count"], match["present"]
        for side in range(SEATS):
            view["scores"][side] = match["scores"][side ^ seat]
            view["saved"][side] = match["saved"][side ^ seat]
        for i in range(DRONES):
            view["drones"][i] = match["drones"][i ^ seat * DRONES_EACH]
        view["seen"] = match["seen"][seat]
        view["visible"] = match["seen"][seat]["bits"] | _monsters_in_sight(match, seat)
        for i in range(match["creature_count"]):
            if has(view["visible"], i):
                view["creatures"][i] = match["creatures"][i]
        for i in range(DRONES_EACH):
            view["right"][i], view["below"][i] = _radar(match, view["drones"][i])


@kernel
def _monsters_in_sight(match: np.void, seat: int) -> int:
    monsters = 0
    for i in range(seat * DRONES_EACH, (seat + 1) * DRONES_EACH):
        radius = light_radius(match["lit"], i) + MONSTER_WARNING
        for monster in range(FISH, match["creature_count"]):
            near = squared_distance(match["drones"][i], match["creatures"][monster]) <= radius * radius
            monsters |= near << monster
    return monsters


@kernel
def _radar(match: np.void, drone: np.void) -> tuple[int, int]:
    creatures, right, below = match["creatures"], 0, 0
    for i in range(len(creatures)):
        right |= (creatures[i]["x"] > drone["x"]) << i
        below |= (creatures[i]["y"] > drone["y"]) << i
    return right & match["present"], below & match["present"]
