"""Sets up a match from its seed."""

from typing import Final

import numpy as np

from matchyard.games.interface import Indices, Records
from matchyard.games.seabed.java_random import draw_below, draw_word, seed_generator
from matchyard.games.seabed.layout import (
    BAND_TOP,
    BATTERY_MAX,
    DRONES,
    EDGE,
    FISH,
    FISH_DEPTH_RANGE,
    FISH_MARGIN,
    MAX_MONSTERS,
    SAVE_DEPTH,
)
from matchyard.games.seabed.motion import squared_distance
from matchyard.jit import kernel

DRONE_IDS: Final = (0, 2, 1, 3)
DRONE_START_X: Final = (2000, 6000, 7999, 3999)
PLACING_ATTEMPTS: Final = 102
HALF_MAP: Final = 5000
# The referee takes the cosine and sine of a huge multiple of 45 degrees; this is what comes out.
FISH_START_VX: Final = (200, 141, 0, -141, -200, -141, 0, 141)
FISH_START_VY: Final = (0, 141, 200, 141, 0, -141, -200, -141)


@kernel
def set_up(matches: Records, slots: Indices, seeds: Indices, generators: Records) -> None:
    """Fill the zeroed `slots`. `generators` is one record of working space."""
    generator = generators[0]
    for row in range(len(slots)):
        match = matches[slots[row]]
        seed_generator(generator, seeds[row])
        _place_drones(match["drones"])
        for fish in range(0, FISH, 2):
            _place_fish_pair(match["creatures"], fish, generator)
        count = FISH + 2 * (1 + draw_below(generator, MAX_MONSTERS // 2))
        for monster in range(FISH, count, 2):
            match["creatures"][monster]["x"] = draw_below(generator, HALF_MAP)
            match["creatures"][monster]["y"] = HALF_MAP + draw_below(generator, HALF_MAP)
            _mirror(match["creatures"][monster], match["creatures"][monster + 1])
        match["creature_count"], match["present"] = count, (1 << count) - 1


@kernel
def _place_drones(drones: Records) -> None:
    for i in range(DRONES):
        drone = drones[i]
        drone["id"], drone["x"], drone["y"] = DRONE_IDS[i], DRONE_START_X[i], SAVE_DEPTH
        drone["battery"] = BATTERY_MAX


@kernel
def _place_fish_pair(creatures: Records, index: int, generator: np.void) -> None:
    fish = creatures[index]
    for _ in range(PLACING_ATTEMPTS):
        fish["x"] = FISH_MARGIN + draw_below(generator, EDGE + 1 - 2 * FISH_MARGIN)
        fish["y"] = BAND_TOP[index] + FISH_MARGIN + draw_below(generator, FISH_DEPTH_RANGE)
        crowded = abs(EDGE / 2 - fish["x"]) <= FISH_MARGIN
        for other in range(index):
            crowded = crowded or squared_distance(fish, creatures[other]) <= FISH_MARGIN * FISH_MARGIN
        if not crowded:
            break
    heading = 7 * draw_word(generator) % len(FISH_START_VX)
    fish["vx"], fish["vy"] = FISH_START_VX[heading], FISH_START_VY[heading]
    _mirror(fish, creatures[index + 1])


@kernel
def _mirror(original: np.void, image: np.void) -> None:
    image["x"], image["y"] = EDGE - original["x"], original["y"]
    image["vx"], image["vy"] = -original["vx"], original["vy"]
