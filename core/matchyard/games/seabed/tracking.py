"""Remembers, from one seat's views alone, where the hidden creatures must be."""

from typing import Final

import numpy as np

from matchyard.games.seabed.layout import (
    ALL_FISH,
    BAND_BOTTOM,
    BAND_TOP,
    BATTERY_MAX,
    CALM_SPEED,
    CREATURE,
    DRONES,
    DRONES_EACH,
    EDGE,
    FISH,
    MAX_CREATURES,
    MONSTER_WARNING,
)
from matchyard.games.seabed.motion import has, light_radius, move_monster, squared_distance, steer_monster
from matchyard.jit import kernel

SPAN: Final = np.dtype([("low", np.int32), ("high", np.int32)])
TRACKS: Final = np.dtype(
    [
        # A hidden fish is put at rest in the middle of its spans. A monster counts only if `monsters` has it.
        ("creatures", CREATURE, MAX_CREATURES),
        ("across", SPAN, FISH),
        ("down", SPAN, FISH),
        ("monsters", np.int32),
        ("batteries", np.int32, DRONES),
        ("lit", np.int32),  # The drones whose battery fell, so whose strong light was on
    ]
)


@kernel
def track(tracks: np.void, view: np.void) -> None:
    """Bring `tracks` up to date. Call it once a turn."""
    if view["turn"] == 0:
        _forget(tracks)
    lit = 0
    for i in range(DRONES):
        battery = view["drones"][i]["battery"]
        lit |= int(battery < tracks["batteries"][i]) << i
        tracks["batteries"][i] = battery
    tracks["lit"] = lit
    _track_fish(tracks, view)
    _track_monsters(tracks, view)


@kernel
def _forget(tracks: np.void) -> None:
    tracks["monsters"] = 0
    for i in range(DRONES):
        tracks["batteries"][i] = BATTERY_MAX
    for i in range(FISH):
        tracks["across"][i]["low"], tracks["across"][i]["high"] = 0, EDGE
        tracks["down"][i]["low"], tracks["down"][i]["high"] = BAND_TOP[i], BAND_BOTTOM[i]


@kernel
def _track_fish(tracks: np.void, view: np.void) -> None:
    first, second = view["drones"][0], view["drones"][1]
    xs, ys = (int(first["x"]), int(second["x"])), (int(first["y"]), int(second["y"]))
    right, below = (
        (int(view["right"][0]), int(view["right"][1])),
        (int(view["below"][0]), int(view["below"][1])),
    )
    for i in range(FISH):
        fish = tracks["creatures"][i]
        fish["x"] = _narrow(tracks["across"][i], 0, EDGE, xs, right, i)
        fish["y"] = _narrow(tracks["down"][i], int(BAND_TOP[i]), int(BAND_BOTTOM[i]), ys, below, i)
        fish["vx"] = fish["vy"] = 0
    for place in range(view["seen"]["count"]):
        i = int(view["seen"]["order"][place])
        tracks["creatures"][i] = fish = view["creatures"][i]
        tracks["across"][i]["low"] = tracks["across"][i]["high"] = fish["x"]
        tracks["down"][i]["low"] = tracks["down"][i]["high"] = fish["y"]


@kernel
def _narrow(
    span: np.void, low: int, high: int, drones: tuple[int, int], beyond: tuple[int, int], fish: int
) -> int:
    """Widen `span` by a turn's swim, cut it by the radar along one axis, and return its middle."""
    for i in range(DRONES_EACH):
        side = (beyond[i] >> fish) & 1  # Arithmetic, since a branch here is mispredicted half the time
        low = max(low, side * (drones[i] + 1))
        high = min(high, drones[i] + side * EDGE)
    # A frightened fish can outrun the span, which then collapses onto the radar's nearest bound.
    least = min(max(int(span["low"]) - CALM_SPEED, low), high)
    most = max(min(int(span["high"]) + CALM_SPEED, high), low)
    span["low"], span["high"] = least, most
    return (least + most) >> 1


@kernel
def _track_monsters(tracks: np.void, view: np.void) -> None:
    """Move each monster that was seen on by the rules, until the view contradicts the guess."""
    creatures, visible = tracks["creatures"], int(view["visible"]) & ~ALL_FISH
    hidden = int(tracks["monsters"]) & ~visible
    for i in range(FISH, int(view["creature_count"])):
        if has(visible, i):
            creatures[i] = view["creatures"][i]
        elif has(hidden, i):
            move_monster(creatures[i])
            if not _could_hide(creatures[i], i, view, int(tracks["lit"])):
                hidden &= ~(1 << i)
    tracks["monsters"] = visible | hidden
    for i in range(FISH, int(view["creature_count"])):
        if has(hidden, i):
            steer_monster(creatures, i, visible | hidden, view["drones"], int(tracks["lit"]))


@kernel
def _could_hide(monster: np.void, index: int, view: np.void, lit: int) -> bool:
    for i in range(DRONES_EACH):
        drone, sight = view["drones"][i], light_radius(lit, i) + MONSTER_WARNING
        if (
            squared_distance(drone, monster) <= sight * sight
            or (monster["x"] > drone["x"]) != has(int(view["right"][i]), index)
            or (monster["y"] > drone["y"]) != has(int(view["below"][i]), index)
        ):
            return False
    return True
