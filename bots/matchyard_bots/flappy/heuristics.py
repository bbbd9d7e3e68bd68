"""What a surviving leaf is worth, for every speed and height that a bird can have.

A bird's y and v are always multiples of gravity, so the tables count both in that unit.
"""

import math
from typing import Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from matchyard.games.flappy.state import CEILING, Physics
from matchyard.jit import kernel
from matchyard_bots.flappy.parameters import TreeParameters

LeafWorths: TypeAlias = NDArray[np.float64]  # (speeds, heights); the middle row is speed 0

OPEN_SKY_DEPTH: Final = 20  # How far the method looks where it sees no bar


def leaf_worths(physics: Physics, parameters: TreeParameters) -> LeafWorths:
    heights = CEILING // physics.gravity
    # Gaining a speed of n takes a distance of n (n + 1) / 2 or more, and the sky is only so high.
    top_speed = math.isqrt(2 * heights)
    worths = np.empty((2 * top_speed + 1, heights))
    match parameters.heuristic:
        case "convex":
            _convex(worths, physics.gravity, parameters.alpha, min(parameters.beta, 1.0))
        case "geometric":
            _geometric(worths, physics.gravity, parameters.alpha, parameters.beta)
        case "exact":
            worths = parameters.alpha + _surviving_shares(top_speed, heights)
    return worths


@kernel
def _convex(worths: LeafWorths, gravity: int, alpha: float, beta: float) -> None:
    for row, height in np.ndindex(worths.shape):
        offset, speed = height * gravity / CEILING - 0.5, (row - len(worths) // 2) * gravity / CEILING
        worths[row, height] = 1 - alpha * math.sqrt(beta * (offset * offset) + (1 - beta) * (speed * speed))


@kernel
def _geometric(worths: LeafWorths, gravity: int, alpha: float, beta: float) -> None:
    for row, height in np.ndindex(worths.shape):
        offset, speed = height * gravity / CEILING - 0.5, (row - len(worths) // 2) * gravity / CEILING
        worths[row, height] = 1 - (abs(offset) / 0.5) ** alpha * (abs(speed) / 0.4) ** beta


def _surviving_shares(top_speed: int, heights: int) -> LeafWorths:
    """The share of all sequences of moves that stay between the floor and the ceiling."""
    speeds = np.arange(-top_speed, top_speed + 1)[:, np.newaxis]
    shares = np.ones((len(speeds), heights))
    margin = top_speed + 1
    for _ in range(OPEN_SKY_DEPTH):
        shares[:, 0] = 0  # On the floor
        bordered = np.pad(shares, margin)
        fall, jump = (
            bordered[margin + top_speed + speed, margin + np.arange(heights) + speed]
            for speed in (speeds - 1, speeds + 1)
        )
        shares = (fall + jump) / 2
    return shares
