"""Turns a network's choices into commands that keep clear of the monsters it knows of.

Like the encoding, it also runs without numba inside packed bots.
"""

import math
from typing import Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.interface import Indices, Records
from matchyard.games.seabed.layout import (
    DRONE_SPEED,
    DRONES_EACH,
    EDGE,
    FISH,
    HIT_RADIUS,
    LIGHT_COST,
    MAX_CREATURES,
    SAVE_DEPTH,
)
from matchyard.games.seabed.motion import (
    THREAT_RADIUS,
    clamp,
    collides,
    has,
    limited,
    rounded,
    squared_distance,
)
from matchyard.games.seabed.tensors import HEADINGS
from matchyard.jit import kernel

LOWEST: Final = np.float32(-np.inf)
COSINES: Final = np.array([math.cos(math.radians(degrees)) for degrees in range(360)])
SINES: Final = np.array([math.sin(math.radians(degrees)) for degrees in range(360)])
HEADING_X: Final = np.array([math.cos(math.tau * k / HEADINGS) for k in range(HEADINGS)])
HEADING_Y: Final = np.array([math.sin(math.tau * k / HEADINGS) for k in range(HEADINGS)])
HEADING_BITS: Final = 1 << np.arange(HEADINGS, dtype=np.int64)
ALL_HEADINGS: Final = (1 << HEADINGS) - 1
LEFTWARD: Final = int(HEADING_BITS[HEADING_X < -0.01].sum())
RIGHTWARD: Final = int(HEADING_BITS[HEADING_X > 0.01].sum())
UPWARD: Final = int(HEADING_BITS[HEADING_Y < -0.01].sum())
DOWNWARD: Final = int(HEADING_BITS[HEADING_Y > 0.01].sum())
HALF_TURN: Final = 180
SHIFT_PER_DEGREE: Final = DRONE_SPEED * math.radians(1)
ROUNDING: Final = 3  # Two velocities, each rounded twice, can differ by this much more


@kernel
def act_on_logits(
    memory: Records,
    views: Records,
    lanes: Indices,
    move: NDArray[np.float32],
    light: NDArray[np.float32],
    actions: Records,
) -> None:
    """Take each drone's likeliest possible heading, turned clear of a collision, and its likelier light."""
    for n in range(len(views)):
        view, action, seat = views[n], actions[n], int(views[n]["seat"])
        for i in range(DRONES_EACH):
            drone = view["drones"][i]
            x, y = direction(likeliest(move, n, i, possible_headings(drone, seat)), seat)
            x, y = turn_clear(drone, memory[lanes[n]], x, y, 1 - 2 * seat)
            command(action, i, drone, x, y, light[n, i, 1] > light[n, i, 0])


@kernel
def likeliest(move: NDArray[np.float32], n: int, i: int, headings: int) -> int:
    """Of `headings`, the one with the highest logit for drone i of row n."""
    heading, highest = 0, LOWEST
    for k in range(HEADINGS):
        logit = move[n, i, k] if has(headings, k) else LOWEST
        heading += (k - heading) * int(logit > highest)  # A branch here would often be mispredicted
        highest = max(highest, logit)
    return heading


@kernel
def act_on_choices(views: Records, move: Indices, light: Indices, actions: Records) -> None:
    for n in range(len(views)):
        for i in range(DRONES_EACH):
            x, y = direction(move[n, i] % HEADINGS, views[n]["seat"])
            command(actions[n], i, views[n]["drones"][i], x, y, light[n, i] != 0)


@kernel
def fill_masks(
    memory: Records, views: Records, lanes: Indices, move: NDArray[np.bool_], light: NDArray[np.bool_]
) -> None:
    """Allow what is possible and, unless nothing is, safe. A drone in emergency has one choice of each."""
    for n in range(len(views)):
        tracks, seat = memory[lanes[n]], int(views[n]["seat"])
        for i in range(DRONES_EACH):
            drone = views[n]["drones"][i]
            possible = safe = possible_headings(drone, seat)
            threats = threats_to(drone, tracks)
            for k in range(HEADINGS if threats else 0):
                x, y = direction(k, seat)
                if is_hit(drone, x, y, tracks, threats):
                    safe &= ~(1 << k)
            offer(move, light, n, i, drone, safe if safe else possible)


@kernel
def offer(
    move: NDArray[np.bool_], light: NDArray[np.bool_], n: int, i: int, drone: np.void, headings: int
) -> None:
    """Write the masks of drone i of row n."""
    for k in range(HEADINGS):
        move[n, i, k] = has(headings, k)
    light[n, i, 0], light[n, i, 1] = True, drone["battery"] >= LIGHT_COST and not drone["emergency"]


@kernel
def turn_clear(drone: np.void, tracks: np.void, x: float, y: float, first_side: int) -> tuple[float, float]:
    """The unit vector (x, y), turned if need be by the least angle that avoids a hit, plus one degree."""
    threats = threats_to(drone, tracks)
    if not threats or not is_hit(drone, x, y, tracks, threats):
        return x, y
    least, way = HALF_TURN + 1, 0  # If no way is clear, it stays as it is.
    for side in (first_side, -first_side):
        degrees = 1
        while degrees < least:
            turned_x, turned_y = _rotated(x, y, side * degrees)
            vx, vy = _velocity(drone, turned_x, turned_y)
            doomed = _doomed_degrees(drone, vx, vy, tracks, threats)
            if not doomed:
                least, way = degrees, side
            degrees += doomed
    wider_x, wider_y = _rotated(x, y, way * (least + 1))
    if is_hit(drone, wider_x, wider_y, tracks, threats):
        return _rotated(x, y, way * least)
    return wider_x, wider_y


@kernel
def command(action: np.void, line: int, drone: np.void, x: float, y: float, light: bool) -> None:
    """Order a drone at full speed along the unit vector (x, y)."""
    action["move"][line], action["light"][line] = 1, light
    action["x"][line], action["y"][line] = destination(drone, x, y)


@kernel
def destination(drone: np.void, x: float, y: float) -> tuple[int, int]:
    """Moves stop at the map's sides, and at the depth where scans are saved."""
    dx, dy = rounded(x * DRONE_SPEED, y * DRONE_SPEED)
    return clamp(int(drone["x"]) + dx, 0, EDGE), clamp(int(drone["y"]) + dy, SAVE_DEPTH, EDGE)


@kernel
def possible_headings(drone: np.void, seat: int) -> int:
    if drone["emergency"]:
        return 1
    x, y = EDGE - int(drone["x"]) if seat else int(drone["x"]), int(drone["y"])
    blocked = (
        LEFTWARD * (x == 0) | RIGHTWARD * (x == EDGE) | UPWARD * (y <= SAVE_DEPTH) | DOWNWARD * (y == EDGE)
    )
    return ALL_HEADINGS & ~blocked


@kernel
def direction(heading: int, seat: int) -> tuple[float, float]:
    return (1 - 2 * seat) * float(HEADING_X[heading]), float(HEADING_Y[heading])


@kernel
def _rotated(x: float, y: float, degrees: int) -> tuple[float, float]:
    cosine, sine = float(COSINES[degrees]), float(SINES[degrees])
    return x * cosine - y * sine, x * sine + y * cosine


@kernel
def threats_to(drone: np.void, tracks: np.void) -> int:
    """The tracked monsters that are near enough to hit the drone in this turn."""
    return monsters_within(drone, tracks, THREAT_RADIUS)


@kernel
def monsters_within(drone: np.void, tracks: np.void, radius: int) -> int:
    """The tracked ones. A drone in emergency has none to fear."""
    near = 0
    for i in range(FISH, MAX_CREATURES):
        near |= int(squared_distance(drone, tracks["creatures"][i]) <= radius * radius) << i
    return 0 if drone["emergency"] else near & int(tracks["monsters"])


@kernel
def is_hit(drone: np.void, x: float, y: float, tracks: np.void, threats: int) -> bool:
    vx, vy = _velocity(drone, x, y)
    hit = False
    for i in range(FISH, MAX_CREATURES):
        hit = hit or (has(threats, i) and collides(drone, vx, vy, tracks["creatures"][i]))
    return hit


@kernel
def _velocity(drone: np.void, x: float, y: float) -> tuple[int, int]:
    to_x, to_y = destination(drone, x, y)
    return limited(float(to_x - int(drone["x"])), float(to_y - int(drone["y"])), float(DRONE_SPEED))


@kernel
def _doomed_degrees(drone: np.void, vx: int, vy: int, tracks: np.void, threats: int) -> int:
    """How many degrees of turning, from this velocity on, surely end in a hit. 0 if it is clear."""
    doomed = 0
    for i in range(FISH, MAX_CREATURES):
        monster = tracks["creatures"][i]
        if has(threats, i) and collides(drone, vx, vy, monster):
            px, py = int(monster["x"]) - int(drone["x"]), int(monster["y"]) - int(drone["y"])
            ux, uy = int(monster["vx"]) - vx, int(monster["vy"]) - vy
            # Until the velocity has changed by `slack`, the two still touch at the time of closest approach.
            time = min(max(-(px * ux + py * uy) / max(ux * ux + uy * uy, 1), 0.01), 1.0)
            slack = (HIT_RADIUS - math.sqrt((px + time * ux) ** 2 + (py + time * uy) ** 2)) / time
            doomed = max(doomed, 1, 1 + int((slack - ROUNDING) / SHIFT_PER_DEGREE))
    return doomed
