"""How things move and collide. The referee uses it, and so does whatever predicts the referee."""

import math
from typing import Final

import numpy as np

from matchyard.games.interface import Records
from matchyard.games.seabed.layout import (
    AVOID_RADIUS,
    AVOID_SPEED,
    CHASE_SPEED,
    CRUISE_SPEED,
    DIM_RADIUS,
    DRONE_SPEED,
    DRONES,
    EDGE,
    FISH,
    HIT_RADIUS,
    LIT_RADIUS,
    MONSTER_TOP,
)
from matchyard.jit import kernel

THREAT_RADIUS: Final = HIT_RADIUS + DRONE_SPEED + CHASE_SPEED + 2  # Rounding can add to both speeds


@kernel
def has(members: int, index: int) -> bool:
    return (members >> index) & 1 == 1


@kernel
def clamp(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))


@kernel
def scale(x: float, y: float, length: float) -> tuple[float, float]:
    norm = math.sqrt(x * x + y * y)
    if norm == 0:
        return 0.0, 0.0
    return x / norm * length, y / norm * length


@kernel
def rounded(x: float, y: float) -> tuple[int, int]:
    """As Java rounds: halves go up."""
    return math.floor(x + 0.5), math.floor(y + 0.5)


@kernel
def limited(x: float, y: float, speed: float) -> tuple[int, int]:
    """The velocity that covers (x, y), or as much of it as `speed` allows."""
    if x * x + y * y > speed * speed:
        x, y = scale(x, y, speed)
    return rounded(x, y)


@kernel
def squared_distance(one: np.void, other: np.void) -> int:
    dx, dy = int(one["x"]) - int(other["x"]), int(one["y"]) - int(other["y"])
    return dx * dx + dy * dy


@kernel
def light_radius(lit: int, drone: int) -> int:
    return LIT_RADIUS if has(lit, drone) else DIM_RADIUS


@kernel
def nearest(body: np.void, others: Records, members: int) -> int:
    """The index of the first nearest of `members`, a set that is not empty."""
    best, i = 1 << 62, 0
    while members >> i:  # A counted loop would be compiled to gathers, which are slower.
        # Packing the index under the distance finds the least without a branch.
        best = min(best, squared_distance(body, others[i]) << 8 | i | (~members >> i & 1) << 61)
        i += 1
    return best & 0xFF


@kernel
def away_from_nearest(body: np.void, others: Records, members: int, radius: int) -> tuple[bool, float, float]:
    """Whether a member of `others` is within `radius`, and the vector from the nearest to `body`.

    Members that tie for nearest count as one at their mean.
    """
    if not members:
        return False, 0.0, 0.0
    least = 1 << 62
    for i in range(len(others)):  # Without a branch, since as a rule nobody is that near
        least = min(least, squared_distance(body, others[i]) | (~members >> i & 1) << 61)
    if least > radius * radius:
        return False, 0.0, 0.0
    count, x, y = 0, 0, 0
    for i in range(len(others)):
        tied = int(squared_distance(body, others[i]) == least) & (members >> i)
        count, x, y = count + tied, x + tied * int(others[i]["x"]), y + tied * int(others[i]["y"])
    return True, int(body["x"]) - x / count, int(body["y"]) - y / count


@kernel
def collides(drone: np.void, vx: int, vy: int, monster: np.void) -> bool:
    """Whether `monster` strikes `drone` during a turn in which the drone moves by (vx, vy)."""
    if squared_distance(drone, monster) > THREAT_RADIUS * THREAT_RADIUS:
        return False
    px, py = int(monster["x"]) - int(drone["x"]), int(monster["y"]) - int(drone["y"])
    ux, uy = int(monster["vx"]) - vx, int(monster["vy"]) - vy
    a, b, c = ux * ux + uy * uy, 2 * (px * ux + py * uy), px * px + py * py - HIT_RADIUS * HIT_RADIUS
    if c <= 0:
        return True
    discriminant = b * b - 4 * a * c
    if a == 0 or discriminant < 0:
        return False
    return 0 < (-b - math.sqrt(discriminant)) / (2 * a) <= 1


@kernel
def move_monster(monster: np.void) -> None:
    monster["x"] += monster["vx"]
    monster["y"] = clamp(int(monster["y"]) + int(monster["vy"]), MONSTER_TOP, EDGE)


@kernel
def steer_monster(creatures: Records, index: int, monsters: int, drones: Records, lit: int) -> None:
    """Set the velocity of `creatures[index]` for the next turn, among the set `monsters`."""
    monster = creatures[index]
    prey = 0
    for i in range(DRONES):
        radius = light_radius(lit, i)
        if not drones[i]["emergency"] and squared_distance(monster, drones[i]) <= radius * radius:
            prey |= 1 << i
    if prey:
        _, x, y = away_from_nearest(monster, drones, prey, LIT_RADIUS)
        monster["vx"], monster["vy"] = limited(-x, -y, float(CHASE_SPEED))
    elif monster["vx"] or monster["vy"]:
        _cruise(monster, creatures, monsters & ~(1 << index))


@kernel
def _cruise(monster: np.void, creatures: Records, other_monsters: int) -> None:
    vx, vy = limited(float(monster["vx"]), float(monster["vy"]), float(CRUISE_SPEED))
    _, x, y = away_from_nearest(monster, creatures[FISH:], other_monsters >> FISH, AVOID_RADIUS)
    if x != 0 or y != 0:
        x, y = scale(x, y, float(AVOID_SPEED))
        vx, vy = rounded(x, y)
    monster["vx"] = vx if 0 <= monster["x"] + vx <= EDGE else -vx
    monster["vy"] = vy if MONSTER_TOP <= monster["y"] + vy <= EDGE else -vy
