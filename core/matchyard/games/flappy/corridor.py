"""The bars in a view, restated as the room that they leave the bird in each coming turn."""

from typing import Final

import numpy as np

from matchyard.games.flappy.rules import tip_of
from matchyard.games.flappy.state import BIRD_X, CEILING, STANDING, Physics
from matchyard.games.interface import Records
from matchyard.jit import kernel

NO_BAR_PAYS: Final = -1

# The bird survives a turn if floor < y < roof. `paying_tip` is the free end of the bar that pays in it.
OPENING: Final = np.dtype([("floor", np.int64), ("roof", np.int64), ("paying_tip", np.int64)])


@kernel
def trace_corridor(view: np.void, physics: Physics, corridor: Records) -> None:
    """Fill `corridor` with openings. Entry k is for the moment after k more moves."""
    for opening in corridor:
        opening["floor"], opening["roof"], opening["paying_tip"] = 0, CEILING, NO_BAR_PAYS
    for bar in view["bars"][: view["bar_count"]]:
        arrives, pays = (bar["left"] - BIRD_X) // physics.speed, (bar["right"] - BIRD_X) // physics.speed
        tip = tip_of(bar)
        for moves in range(max(arrives, 0), min(pays + 1, len(corridor))):
            opening = corridor[moves]
            if bar["side"] == STANDING:
                opening["floor"] = max(opening["floor"], tip)
            else:
                opening["roof"] = min(opening["roof"], tip)
            if moves == pays:
                opening["paying_tip"] = tip
