"""Resolves a turn, exactly as the official referee does."""

import numpy as np
from numpy.typing import NDArray

from matchyard.games.interface import Records
from matchyard.games.seabed.fish_lists import add_fish, remove_fish
from matchyard.games.seabed.layout import (
    ALL_FISH,
    AVOID_RADIUS,
    BAND_BOTTOM,
    BAND_TOP,
    BATTERY_MAX,
    CALM_SPEED,
    DRONE_SPEED,
    DRONES,
    DRONES_EACH,
    EDGE,
    EMERGENCY_SPEED,
    FISH,
    FLEE_SPEED,
    HEARING_RADIUS,
    LIGHT_COST,
    MAX_TURNS,
    SAVE_DEPTH,
    SEATS,
    SINK_SPEED,
)
from matchyard.games.seabed.motion import (
    away_from_nearest,
    clamp,
    collides,
    has,
    light_radius,
    limited,
    move_monster,
    rounded,
    scale,
    squared_distance,
    steer_monster,
)
from matchyard.games.seabed.scoring import SIZE, ceiling, gain
from matchyard.games.seabed.tallies import tally_lost_fish, tally_turn
from matchyard.jit import kernel


@kernel
def step(matches: Records, actions: Records, faults: NDArray[np.uint8], asked: NDArray[np.bool_]) -> None:
    """Play a turn of each match whose seats are `asked`, and stop asking those of a match that ends."""
    for slot in range(len(matches)):
        if not asked[slot, 0]:
            continue
        match = matches[slot]
        moving = 0
        for seat in range(SEATS):
            action = actions[slot, seat]
            lines = action["valid_lines"] if faults[slot, seat] else DRONES_EACH
            moving |= _take_commands(match, seat, action, lines)
        finished = _resolve(match, moving)
        if finished or faults[slot, 0] or faults[slot, 1]:
            asked[slot, 0] = asked[slot, 1] = False


@kernel
def _resolve(match: np.void, moving: int) -> bool:
    """Play out the commands taken, and say whether the match is finished."""
    match["turn"] += 1
    _switch_lights(match)
    working = _move_drones(match)
    _move_creatures(match)
    _scan(match, working)
    surfaced = 0
    for i in range(DRONES):
        surfaced |= (match["drones"][i]["y"] <= SAVE_DEPTH) << i
        moving &= ~(match["drones"][i]["emergency"] << i)
    _unload(match, surfaced)  # A drone that is down or hit carries nothing
    _steer_creatures(match, moving)
    tally_turn(match)
    finished = _is_finished(match)
    if finished:
        _unload(match, (1 << DRONES) - 1)
    return finished


@kernel
def _take_commands(match: np.void, seat: int, action: np.void, lines: int) -> int:
    """Set the velocities of a seat's drones from its first `lines` commands. Returns those told to move."""
    moving = 0
    for line in range(DRONES_EACH):
        index = seat * DRONES_EACH + line
        drone, engine = match["drones"][index], match["engines"][index]
        if line < lines:
            engine["wants_light"] = action["light"][line] != 0
            moving |= (action["move"][line] != 0) << index
        if drone["emergency"]:
            engine["vx"], engine["vy"] = 0, -EMERGENCY_SPEED
        elif has(moving, index):
            dx, dy = float(action["x"][line] - drone["x"]), float(action["y"][line] - drone["y"])
            engine["vx"], engine["vy"] = limited(dx, dy, float(DRONE_SPEED))
        elif drone["y"] < EDGE:  # On the floor the referee keeps the last velocity, so a drone slides.
            engine["vx"], engine["vy"] = 0, SINK_SPEED
        engine["running"] = has(moving, index)
    return moving


@kernel
def _switch_lights(match: np.void) -> None:
    match["lit"] = 0
    for i in range(DRONES):
        drone = match["drones"][i]
        if drone["emergency"]:  # The referee freezes the battery during an emergency.
            continue
        if match["engines"][i]["wants_light"] and drone["battery"] >= LIGHT_COST:
            match["lit"] |= 1 << i
            drone["battery"] -= LIGHT_COST
        else:
            drone["battery"] = min(drone["battery"] + 1, BATTERY_MAX)


@kernel
def _move_drones(match: np.void) -> int:
    """Returns the drones that worked for the whole turn: neither down before it nor hit in it."""
    working = 0
    for i in range(DRONES):
        drone, engine = match["drones"][i], match["engines"][i]
        hit = not drone["emergency"] and _meets_monster(match, drone, engine)
        drone["x"] = clamp(drone["x"] + engine["vx"], 0, EDGE)
        drone["y"] = clamp(drone["y"] + engine["vy"], 0, EDGE)
        if hit:
            drone["emergency"] = 1
            remove_fish(drone["scans"], ALL_FISH)
            match["tallies"][i // DRONES_EACH]["hits"] += 1
        elif not drone["emergency"]:
            working |= 1 << i
        elif drone["y"] == 0:
            drone["emergency"] = 0
    return working


@kernel
def _meets_monster(match: np.void, drone: np.void, engine: np.void) -> bool:
    hit = False
    for monster in range(FISH, match["creature_count"]):
        hit = hit or collides(drone, engine["vx"], engine["vy"], match["creatures"][monster])
    return hit


@kernel
def _move_creatures(match: np.void) -> None:
    for i in range(FISH):
        fish = match["creatures"][i]
        if has(match["present"], i):
            fish["x"] += fish["vx"]
            fish["y"] = clamp(fish["y"] + fish["vy"], BAND_TOP[i], BAND_BOTTOM[i])
            if not 0 <= fish["x"] <= EDGE:
                match["present"] &= ~(1 << i)
                tally_lost_fish(match, fish)
    for i in range(FISH, match["creature_count"]):
        move_monster(match["creatures"][i])


@kernel
def _scan(match: np.void, working: int) -> None:
    for seat in range(SEATS):
        remove_fish(match["seen"][seat], ALL_FISH)
    for i in range(DRONES):
        if not has(working, i):
            continue
        drone, seat, radius = match["drones"][i], i // DRONES_EACH, light_radius(match["lit"], i)
        lit_up = 0
        for fish in range(FISH):
            lit_up |= (squared_distance(drone, match["creatures"][fish]) <= radius * radius) << fish
        lit_up &= match["present"]
        while lit_up:
            fish = int(SIZE[(lit_up & -lit_up) - 1])  # The lowest bit's place
            lit_up &= lit_up - 1
            add_fish(match["seen"][seat], fish)
            if not has(match["saved"][seat]["bits"], fish):
                add_fish(drone["scans"], fish)


@kernel
def _unload(match: np.void, unloading: int) -> None:
    """One round of saving, for a set of drones. What both seats complete in it earns no first bonus."""
    saved = match["saved"]
    before = (saved[0]["bits"], saved[1]["bits"])
    for i in range(DRONES):
        scans = match["drones"][i]["scans"]
        if has(unloading, i) and scans["count"]:
            for place in range(scans["count"]):
                add_fish(saved[i // DRONES_EACH], scans["order"][place])
            remove_fish(match["drones"][i ^ 1]["scans"], scans["bits"])
            remove_fish(scans, ALL_FISH)
    for seat in range(SEATS):
        match["scores"][seat] += gain(before[seat], saved[seat]["bits"], saved[1 - seat]["bits"])


@kernel
def _steer_creatures(match: np.void, moving: int) -> None:
    for fish in range(FISH):
        if has(match["present"], fish):
            _steer_fish(match, fish, moving)
    for monster in range(FISH, match["creature_count"]):
        steer_monster(
            match["creatures"], monster, match["present"] & ~ALL_FISH, match["drones"], match["lit"]
        )


@kernel
def _steer_fish(match: np.void, index: int, moving: int) -> None:
    fish = match["creatures"][index]
    frightened, x, y = away_from_nearest(fish, match["drones"], moving, HEARING_RADIUS)
    if frightened:
        x, y = scale(x, y, float(FLEE_SPEED))
    else:
        others = match["present"] & ALL_FISH & ~(1 << index)
        crowded, x, y = away_from_nearest(fish, match["creatures"][:FISH], others, AVOID_RADIUS)
        if not crowded:
            x, y = float(fish["vx"]), float(fish["vy"])
        x, y = scale(x, y, float(CALM_SPEED))
        if not 0 <= fish["x"] + x <= EDGE:
            x = -x
        if not BAND_TOP[index] <= fish["y"] + y <= BAND_BOTTOM[index]:
            y = -y
    fish["vx"], fish["vy"] = rounded(x, y)


@kernel
def _is_finished(match: np.void) -> bool:
    saved_by_both = match["saved"][0]["bits"] & match["saved"][1]["bits"]
    if match["turn"] == MAX_TURNS or match["present"] & ALL_FISH & ~saved_by_both == 0:
        return True
    decided = False
    for seat in range(SEATS):
        decided = decided or ceiling(match, seat) < match["scores"][1 - seat]
    return decided
