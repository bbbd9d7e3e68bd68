"""What drones and fish are worth, which a network does not learn from the scoring rules by itself."""

import numpy as np
from numpy.typing import NDArray

from matchyard.games.seabed.layout import (
    ALL_FISH,
    DRONE_SPEED,
    DRONES,
    DRONES_EACH,
    FISH_COLOUR,
    FISH_TYPE,
    SAVE_DEPTH,
)
from matchyard.games.seabed.scoring import (
    COLOURS,
    FISH_POINTS,
    GROUP_POINTS,
    GROUPS,
    SIZE,
    carried,
    gain,
)
from matchyard.jit import kernel


@kernel
def turns_to_surface(drone: np.void) -> int:
    return max(int(drone["y"]) - SAVE_DEPTH + DRONE_SPEED - 1, 0) // DRONE_SPEED


@kernel
def drone_value(view: np.void, index: int) -> float:
    """What a drone scores on arrival if all four rise straight up. Mates that arrive together share."""
    drones, side = view["drones"], index // DRONES_EACH
    own, arrival = int(drones[index]["scans"]["bits"]), turns_to_surface(drones[index])
    if not own:
        return 0.0
    before, rival, beside = int(view["saved"][side]["bits"]), int(view["saved"][1 - side]["bits"]), 0
    for i in range(DRONES):
        scans, lead = int(drones[i]["scans"]["bits"]), arrival - turns_to_surface(drones[i])
        if i // DRONES_EACH != side:
            rival |= scans if lead >= 0 else 0
        elif i != index:
            before |= scans if lead > 0 else 0
            beside |= scans if lead == 0 else 0
    if_first = gain(before, before | own, rival)
    if_second = gain(before | beside, before | beside | own, rival)
    return (if_first + if_second) / 2


@kernel
def held_fish(view: np.void, side: int) -> int:
    return int(view["saved"][side]["bits"]) | carried(view, side)


@kernel
def wanted_fish(view: np.void, side: int) -> int:
    """The fish on the map that a side has neither saved nor scanned."""
    return int(view["present"]) & ALL_FISH & ~held_fish(view, side)


@kernel
def bonus_shares(view: np.void, side: int, shares: NDArray[np.float32]) -> None:
    """Divide each bonus that a side can still complete among the fish that it still needs."""
    held, wanted, rival = held_fish(view, side), wanted_fish(view, side), int(view["saved"][1 - side]["bits"])
    for group in range(len(GROUPS)):
        members = int(GROUPS[group])
        points = (
            int(GROUP_POINTS[group]) * (1 + int(members & ~rival != 0)) * int(members & ~(held | wanted) == 0)
        )
        shares[group] = points / max(int(SIZE[members & wanted]), 1)


@kernel
def fish_value(fish: int, wanted: int, saved_by_rival: int, shares: NDArray[np.float32]) -> float:
    """A fish's own points and its `bonus_shares`, or 0 unless it is `wanted`."""
    points = int(FISH_POINTS[fish]) * (2 - ((saved_by_rival >> fish) & 1))
    value = points + float(shares[FISH_COLOUR[fish]]) + float(shares[COLOURS + FISH_TYPE[fish]])
    return value * ((wanted >> fish) & 1)
