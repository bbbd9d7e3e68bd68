"""Guesses where the hidden fish are, by a particle filter.

Fish start as mirrored twins, and stay so until a drone frightens one. So guess number n of two twins is one
story of both, and what is learnt of either tells on the other. Like the encoding, this runs in packed bots.
"""

import math
from typing import Final

import numpy as np

from matchyard.games.seabed.layout import (
    AVOID_RADIUS,
    BAND_BOTTOM,
    BAND_TOP,
    CALM_SPEED,
    DRONES,
    DRONES_EACH,
    EDGE,
    FISH,
    FISH_DEPTH_RANGE,
    FISH_MARGIN,
    FLEE_SPEED,
    HEARING_RADIUS,
)
from matchyard.games.seabed.motion import has, light_radius
from matchyard.jit import kernel

COUNT: Final = 24
GUESSES: Final = np.dtype([(name, np.float64, COUNT) for name in ("x", "y", "vx", "vy")])  # Of one fish
# Where one fish can be: the least and most x, y, and squared distance from each drone.
CLUES: Final = np.dtype(
    [(name, np.float64, 2) for name in ("across", "down")]
    + [(name, np.float64, DRONES) for name in ("x", "y", "least", "most")]
    + [("hidden", np.int64)]
)
FAR: Final = 1e12
JITTER: Final = 200.0  # How far the copy of a guess strays from it
TRIES: Final = 6  # To find a place that fits, each further afield
MIRRORED: Final = 50.0  # Twins this near to each other's image have not been disturbed
SWIM_X: Final = CALM_SPEED * np.cos(np.arange(8) * math.pi / 4).round(3)
SWIM_Y: Final = CALM_SPEED * np.sin(np.arange(8) * math.pi / 4).round(3)


@kernel
def guess(mind: np.void, view: np.void, lit: int) -> None:
    """Bring a MIND's guesses up to date. `lit` has the drones whose strong light was on."""
    members = int(view["present"]) & ~(int(view["saved"][0]["bits"]) & int(view["saved"][1]["bits"]))
    luck, of_one, of_other = int(view["turn"]) + 1, mind["clues"][0], mind["clues"][1]
    for i in range(0, FISH, 2):
        if members >> i & 3:
            one, other = mind["guesses"][i], mind["guesses"][i + 1]
            _gather_clues(of_one, i, mind, view, lit)
            _gather_clues(of_other, i + 1, mind, view, lit)
            if view["turn"] == 0:
                luck = _scatter(one, other, of_one, of_other, i, luck)
            else:
                _swim(one, i)
                _swim(other, i)
                _sight(one, other, i, view)
                _sight(other, one, i + 1, view)
                luck = _sift(one, other, of_one, of_other, luck)
                _steer(one, other, i, view)
                _steer(other, one, i + 1, view)


@kernel
def _gather_clues(clues: np.void, fish: int, mind: np.void, view: np.void, lit: int) -> None:
    clues["hidden"] = hidden = has(int(view["present"]) & ~int(view["visible"]), fish)
    clues["across"][0], clues["across"][1] = (0.0, float(EDGE)) if hidden else (-FAR, FAR)
    clues["down"][0], clues["down"][1] = BAND_TOP[fish], BAND_BOTTOM[fish]
    for i in range(DRONES):
        drone, scans = view["drones"][i], int(view["drones"][i]["scans"]["bits"])
        clues["x"][i], clues["y"][i], clues["least"][i], clues["most"][i] = drone["x"], drone["y"], 0, FAR
        if hidden and i < DRONES_EACH:
            _cut(clues["across"], clues["x"][i], has(int(view["right"][i]), fish))
            _cut(clues["down"], clues["y"][i], has(int(view["below"][i]), fish))
        if hidden and not drone["emergency"]:
            # A rival's scans tell what its light found, and what it did not.
            radius = light_radius(lit, i)
            if i < DRONES_EACH or not has(int(view["saved"][1]["bits"]) | scans, fish):
                clues["least"][i] = radius * radius
            elif has(scans & ~int(mind["last"][i]["scans"]["bits"]), fish):
                clues["most"][i] = radius * radius


@kernel
def _cut(span: np.void, at: float, is_beyond: bool) -> None:
    span[0], span[1] = max(span[0], at if is_beyond else -FAR), min(span[1], FAR if is_beyond else at)


@kernel
def _fits(x: float, y: float, clues: np.void) -> bool:
    fits = (x >= clues["across"][0]) & (x <= clues["across"][1])
    fits &= (y >= clues["down"][0]) & (y <= clues["down"][1])
    for i in range(DRONES):
        dx, dy = x - clues["x"][i], y - clues["y"][i]
        fits &= (dx * dx + dy * dy >= clues["least"][i]) & (dx * dx + dy * dy <= clues["most"][i])
    return bool(fits)


@kernel
def _draw(luck: int) -> tuple[int, float]:
    """The next state of a generator that is the same everywhere, and a number from 0 to 1."""
    luck = (luck * 1103515245 + 12345) & 0x7FFFFFFF
    return luck, luck / 0x80000000


@kernel
def _place(fish: np.void, n: int, x: float, y: float, vx: float, vy: float) -> None:
    fish["x"][n], fish["y"][n], fish["vx"][n], fish["vy"][n] = x, y, vx, vy


@kernel
def _scatter(one: np.void, other: np.void, of_one: np.void, of_other: np.void, index: int, luck: int) -> int:
    least = max(of_one["across"][0], EDGE - of_other["across"][1], FISH_MARGIN)
    most = min(of_one["across"][1], EDGE - of_other["across"][0], EDGE - FISH_MARGIN)
    for n in range(COUNT):
        luck, share = _draw(luck)
        x, heading = least + (most - least) * (n + 0.5) / COUNT, 3 * n % 8
        y = BAND_TOP[index] + FISH_MARGIN + share * FISH_DEPTH_RANGE
        _place(one, n, x, y, SWIM_X[heading], SWIM_Y[heading])
        _place(other, n, EDGE - x, y, -SWIM_X[heading], SWIM_Y[heading])
    return luck


@kernel
def _swim(fish: np.void, index: int) -> None:
    top, bottom = float(BAND_TOP[index]), float(BAND_BOTTOM[index])
    for n in range(COUNT):
        fish["x"][n] += fish["vx"][n]
        fish["y"][n] = min(max(fish["y"][n] + fish["vy"][n], top), bottom)


@kernel
def _sight(fish: np.void, twin: np.void, index: int, view: np.void) -> None:
    """A fish that is seen is known, and so is its twin in the stories in which the two are mirrored."""
    if has(int(view["visible"]), index):
        seen, is_alone = view["creatures"][index], not has(int(view["visible"]), index ^ 1)
        x, y, vx, vy = float(seen["x"]), float(seen["y"]), float(seen["vx"]), float(seen["vy"])
        is_calm = vx * vx + vy * vy < CALM_SPEED * FLEE_SPEED
        for n in range(COUNT):
            if (
                is_alone
                and abs(fish["x"][n] + twin["x"][n] - EDGE) + abs(fish["y"][n] - twin["y"][n]) < MIRRORED
            ):
                _place(
                    twin, n, EDGE - x, y, -vx if is_calm else twin["vx"][n], vy if is_calm else twin["vy"][n]
                )
            _place(fish, n, x, y, vx, vy)


@kernel
def _sift(one: np.void, other: np.void, of_one: np.void, of_other: np.void, luck: int) -> int:
    """Replace each story that the clues rule out by a stray copy of one that they allow."""
    fitting, source = 0, 0
    for n in range(COUNT):
        fitting |= (
            int(_fits(one["x"][n], one["y"][n], of_one) & _fits(other["x"][n], other["y"][n], of_other)) << n
        )
    if not fitting:
        return _search(other, of_other, _search(one, of_one, luck))
    for n in range(COUNT):
        if not has(fitting, n):
            source = (source + 1) % COUNT
            while not has(fitting, source):
                source = (source + 1) % COUNT
            luck, across = _draw(luck)
            luck, down = _draw(luck)
            _copy(one, source, n, of_one, 1, across, down, luck >> 8 & 31)
            _copy(other, source, n, of_other, -1, across, down, luck >> 8 & 31)
    return luck


@kernel
def _copy(
    fish: np.void, source: int, n: int, clues: np.void, side: int, across: float, down: float, heading: int
) -> None:
    """One copy in four takes a new heading, as fish do when they meet."""
    _place(fish, n, fish["x"][source], fish["y"][source], fish["vx"][source], fish["vy"][source])
    if clues["hidden"]:
        x, y = fish["x"][n] + side * JITTER * (2 * across - 1), fish["y"][n] + JITTER * (2 * down - 1)
        if _fits(x, y, clues):
            fish["x"][n], fish["y"][n] = x, y
        if heading < len(SWIM_X):
            fish["vx"][n], fish["vy"][n] = side * SWIM_X[heading], SWIM_Y[heading]


@kernel
def _search(fish: np.void, clues: np.void, luck: int) -> int:
    """When no story holds: move each wrong guess to a place nearby that fits."""
    for n in range(COUNT):
        x, y, reach = fish["x"][n], fish["y"][n], 2 * JITTER
        for _ in range(TRIES):
            if _fits(fish["x"][n], fish["y"][n], clues):
                break
            luck, across = _draw(luck)
            luck, down = _draw(luck)
            near_x, near_y = _near(x, reach, across, clues["across"]), _near(y, reach, down, clues["down"])
            _place(fish, n, near_x, near_y, SWIM_X[luck >> 8 & 7], SWIM_Y[luck >> 8 & 7])
            reach *= 1.5
    return luck


@kernel
def _near(value: float, reach: float, share: float, span: np.void) -> float:
    value = min(max(value, span[0]), span[1])
    least, most = max(value - reach, span[0]), min(value + reach, span[1])
    return float(least + share * (most - least))


@kernel
def _steer(fish: np.void, twin: np.void, index: int, view: np.void) -> None:
    """As the rules do, but a fish avoids no other than its twin. With no branches, many go at once."""
    if not has(int(view["present"]) & ~int(view["visible"]), index):
        return
    top, bottom, drones = float(BAND_TOP[index]), float(BAND_BOTTOM[index]), view["drones"]
    heard = (_heard(drones[0]), _heard(drones[1]), _heard(drones[2]), _heard(drones[3]))
    room = float(AVOID_RADIUS * AVOID_RADIUS * has(int(view["present"]), index ^ 1))
    for n in range(COUNT):
        x, y = fish["x"][n], fish["y"][n]
        dx, dy = x - twin["x"][n], y - twin["y"][n]
        crowded = dx * dx + dy * dy < room
        away = dx if crowded else fish["vx"][n], dy if crowded else fish["vy"][n], float(HEARING_RADIUS**2)
        away = _nearer(_nearer(away, x, y, heard[0]), x, y, heard[1])
        vx, vy, least = _nearer(_nearer(away, x, y, heard[2]), x, y, heard[3])
        is_calm = least == HEARING_RADIUS**2
        pace = (CALM_SPEED if is_calm else FLEE_SPEED) / math.sqrt(vx * vx + vy * vy + 1)
        vx, vy = vx * pace, vy * pace
        fish["vx"][n] = -vx if is_calm & ((x + vx < 0) | (x + vx > EDGE)) else vx
        fish["vy"][n] = -vy if is_calm & ((y + vy < top) | (y + vy > bottom)) else vy


@kernel
def _heard(drone: np.void) -> tuple[float, float]:
    return float(drone["x"]), -FAR if drone["emergency"] else float(drone["y"])


@kernel
def _nearer(
    away: tuple[float, float, float], x: float, y: float, drone: tuple[float, float]
) -> tuple[float, float, float]:
    """The way from the nearest fright so far, and its squared distance."""
    dx, dy = x - drone[0], y - drone[1]
    return (dx, dy, dx * dx + dy * dy) if dx * dx + dy * dy < away[2] else away
