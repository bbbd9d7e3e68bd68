"""Who wins the race to the surface, if all four drones rise now. It runs in packed bots too."""

from typing import TypeAlias

import numpy as np

from matchyard.games.seabed.layout import ALL_FISH
from matchyard.games.seabed.scoring import WORTH, gain
from matchyard.jit import kernel

Cargo: TypeAlias = tuple[int, int]  # A drone's scans, and the turns until it brings them up


@kernel
def race(view: np.void, one: Cargo, mate: Cargo, rival: Cargo, other_rival: Cargo) -> tuple[int, int, int]:
    """The lead once all are up; that after both sides have fetched the rest, with no bonus for being first;
    and what those bonuses come to."""
    saved, theirs, present = (
        int(view["saved"][0]["bits"]),
        int(view["saved"][1]["bits"]),
        int(view["present"]),
    )
    lead = int(view["scores"][0]) + _brought(saved, one, mate, theirs, rival, other_rival)
    lead -= int(view["scores"][1]) + _brought(theirs, rival, other_rival, saved, one, mate)
    held, rivals = saved | one[0] | mate[0], theirs | rival[0] | other_rival[0]
    ours, their_all = held | present & ALL_FISH, rivals | present & ALL_FISH
    # What only one side can complete earns it the bonus too.
    final = lead + gain(held, ours, their_all) - gain(rivals, their_all, ours)
    both = ours & their_all
    open_ = int(WORTH[both]) - int(WORTH[held & both]) - int(WORTH[rivals & both]) + int(WORTH[held & rivals])
    return lead, final, open_


@kernel
def _brought(saved: int, one: Cargo, mate: Cargo, theirs: int, rival: Cargo, other_rival: Cargo) -> int:
    sooner, later = min(one[1], mate[1]), max(one[1], mate[1])
    first = _up_by(sooner, saved, one, mate)
    points = gain(saved, first, _up_by(sooner, theirs, rival, other_rival))
    return points + gain(first, saved | one[0] | mate[0], _up_by(later, theirs, rival, other_rival))


@kernel
def _up_by(turns: int, saved: int, one: Cargo, mate: Cargo) -> int:
    return saved | one[0] * (one[1] <= turns) | mate[0] * (mate[1] <= turns)
