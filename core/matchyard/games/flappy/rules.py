"""Starts matches and plays their turns."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.flappy.course import draw_next_bar
from matchyard.games.flappy.state import BIRD_X, CEILING, STANDING, START_Y, Physics
from matchyard.games.interface import Fault, Indices, Records
from matchyard.jit import kernel

CLOSE_PASS_POINTS: Final = 10
CLEARANCE_PER_POINT: Final = 10
INVALID: Final = int(Fault.INVALID)


@kernel
def start_matches(matches: Records, slots: Indices, seeds: Indices, physics: Physics) -> None:
    """The slots' records must be zeroed."""
    for i in range(len(slots)):
        match = matches[slots[i]]
        match["seed"] = seeds[i]
        for bird in match["birds"]:
            bird["y"] = START_Y
        draw_next_bar(match, physics)


@kernel
def play_turn(
    matches: Records, actions: Records, flying: NDArray[np.bool_], faults: NDArray[np.uint8], physics: Physics
) -> None:
    """Step every match that has a bird in the air. The other arrays are (matches, seats)."""
    for slot in range(len(matches)):
        if not flying[slot].any():
            continue
        match = matches[slot]
        match["turn"] += 1
        bars = match["bars"][: match["bar_count"]]
        for bar in bars:
            bar["left"] -= physics.speed
            bar["right"] -= physics.speed
        for seat in range(flying.shape[1]):
            if flying[slot, seat]:
                jump = actions[slot, seat]["jump"]
                if jump > 1 and not faults[slot, seat]:
                    faults[slot, seat] = INVALID
                survives = not faults[slot, seat] and _fly(match["birds"][seat], jump, bars, physics)
                flying[slot, seat] = survives and match["turn"] < physics.turns
        _renew_bars(match, physics)


@kernel
def _fly(bird: np.void, jump: int, bars: Records, physics: Physics) -> bool:
    """Move a bird among bars that have moved already. Return whether it survives."""
    bird["v"] += jump * physics.push - physics.gravity
    bird["y"] += bird["v"]
    if not 0 < bird["y"] < CEILING:
        return False
    paid_clearance = 0
    for bar in bars:
        if bar["left"] <= BIRD_X <= bar["right"]:
            clearance = bird["y"] - tip_of(bar) if bar["side"] == STANDING else tip_of(bar) - bird["y"]
            if clearance <= 0:
                return False
            if bar["right"] == BIRD_X:
                paid_clearance = clearance

    bird["survived"] += 1
    bird["jumps"] += jump
    bird["heights"] += bird["y"]
    bird["speeds"] += abs(bird["v"])
    if paid_clearance:
        bird["score"] += points_for(paid_clearance, physics)
        bird["bars_passed"] += 1
        bird["clearances"] += paid_clearance
    return True


@kernel
def tip_of(bar: np.void) -> int:
    """The y of a bar's free end."""
    height = int(np.int64(bar["height"]))
    return height if bar["side"] == STANDING else CEILING - height


@kernel
def points_for(clearance: int, physics: Physics) -> int:
    return max(1, CLOSE_PASS_POINTS - clearance // CLEARANCE_PER_POINT) if physics.hard else 1


@kernel
def _renew_bars(match: np.void, physics: Physics) -> None:
    bars = match["bars"]
    # At most one bar is born in a turn, so at most one leaves.
    if match["bar_count"] and bars[0]["right"] <= 0:
        match["bar_count"] -= 1
        for i in range(match["bar_count"]):
            bars[i] = bars[i + 1]
    if match["next_birth"] == match["turn"]:
        bars[match["bar_count"]] = match["next_bar"]
        match["bar_count"] += 1
        draw_next_bar(match, physics)
