"""Draws a match's bars from its seed, one at a time."""

from typing import Final

import numpy as np

from matchyard.games.chance import below
from matchyard.games.flappy.state import BAR_WIDTH, BIRTH_X, Physics
from matchyard.jit import kernel

DRAWS_PER_BAR: Final = 3  # Side, gap and height, even where one goes unused
CLASSIC_GAPS: Final = (3,) + (4,) * 7 + (5,) * 9 + (6,) * 3
CLASSIC_HEIGHTS: Final = 500
CLASSIC_PAIR_HEIGHTS: Final = 900  # Two bars that face each other add up to less
HARD_SHORTEST_GAP: Final = 8
HARD_GAPS: Final = 8
HARD_LOWEST: Final = 100
HARD_HEIGHTS: Final = 301
HARD_TURNS_PER_UNIT_OF_GROWTH: Final = 4


@kernel
def draw_next_bar(match: np.void, physics: Physics) -> None:
    """Replace `next_bar` and `next_birth` by those of the bar that follows."""
    seed, bar = match["seed"], match["next_bar"]
    draw = DRAWS_PER_BAR * match["bars_drawn"]
    side = below(seed, draw, 2)
    heights = CLASSIC_HEIGHTS
    if draw == 0:
        gap = 1
    elif physics.hard:
        gap = HARD_SHORTEST_GAP + below(seed, draw + 1, HARD_GAPS)
    elif side != bar["side"]:
        gap = 1
        heights = min(heights, CLASSIC_PAIR_HEIGHTS - bar["height"])
    else:
        gap = CLASSIC_GAPS[below(seed, draw + 1, len(CLASSIC_GAPS))]

    match["bars_drawn"] += 1
    match["next_birth"] += gap
    bar["left"], bar["right"], bar["side"] = BIRTH_X, BIRTH_X + BAR_WIDTH, side
    if physics.hard:
        growth = match["next_birth"] // HARD_TURNS_PER_UNIT_OF_GROWTH
        bar["height"] = HARD_LOWEST + growth + below(seed, draw + 2, HARD_HEIGHTS)
    else:
        bar["height"] = below(seed, draw + 2, heights)
