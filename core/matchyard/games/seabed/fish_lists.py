"""Changes a FISH_LIST in place. Entries past its count stay 0, so that equal lists have equal bytes."""

import numpy as np

from matchyard.games.seabed.motion import has
from matchyard.jit import kernel


@kernel
def add_fish(listed: np.void, fish: int) -> None:
    """Append `fish`, unless it is there already."""
    if not has(int(listed["bits"]), fish):
        listed["order"][listed["count"]] = fish
        listed["count"] += 1
        listed["bits"] |= 1 << fish


@kernel
def remove_fish(listed: np.void, unwanted: int) -> None:
    """Take out the set `unwanted`, keeping the order of the rest."""
    order, kept = listed["order"], 0
    for i in range(listed["count"]):
        fish, order[i] = order[i], 0
        if not has(unwanted, fish):
            order[kept] = fish
            kept += 1
    listed["count"] = kept
    listed["bits"] &= ~unwanted
