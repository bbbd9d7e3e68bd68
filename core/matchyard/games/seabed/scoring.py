"""Points for sets of fish."""

from typing import Final

import numpy as np

from matchyard.games.seabed.layout import ALL_FISH, FISH, FISH_COLOUR, FISH_TYPE
from matchyard.jit import kernel

COLOURS: Final = 4
TYPES: Final = 3
MAX_SCORE: Final = 96

FISH_BITS: Final = 1 << np.arange(FISH)
FISH_POINTS: Final = FISH_TYPE + 1
# The sets that earn a bonus: each colour, then each type.
GROUPS: Final = np.array(
    [FISH_BITS[colour == FISH_COLOUR].sum() for colour in range(COLOURS)]
    + [FISH_BITS[kind == FISH_TYPE].sum() for kind in range(TYPES)]
)
GROUP_POINTS: Final = np.array([3] * COLOURS + [4] * TYPES)

# Tables over every set of fish.
FISH_SETS: Final = np.arange(ALL_FISH + 1).reshape(-1, 1)
SIZE: Final = ((FISH_SETS & FISH_BITS) > 0).sum(axis=1).astype(np.int8)
WORTH: Final = (
    ((FISH_SETS & FISH_BITS) > 0) @ FISH_POINTS + ((FISH_SETS & GROUPS) == GROUPS) @ GROUP_POINTS
).astype(np.int8)


@kernel
def gain(before: int, after: int, rival: int) -> int:
    """The points for growing a saved set from `before` to `after`, when the rival has saved `rival`.

    An achievement counts twice unless the rival has it too, and the achievements that two sets have
    in common are those of their intersection.
    """
    achieved = int(WORTH[after]) - int(WORTH[before])
    shared = int(WORTH[after & rival]) - int(WORTH[before & rival])
    return 2 * achieved - shared


@kernel
def ceiling(state: np.void, side: int) -> int:
    """The best score that a side can still reach. `state` is a match or a view."""
    saved = int(state["saved"][side]["bits"])
    available = saved | carried(state, side) | (int(state["present"]) & ALL_FISH)
    return int(state["scores"][side]) + gain(saved, available, int(state["saved"][1 - side]["bits"]))


@kernel
def carried(state: np.void, side: int) -> int:
    drones = state["drones"]
    return int(drones[2 * side]["scans"]["bits"] | drones[2 * side + 1]["scans"]["bits"])
