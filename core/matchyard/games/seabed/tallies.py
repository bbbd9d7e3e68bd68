"""Counts how each seat plays, for the summary of its behaviour."""

import numpy as np
from numpy.typing import NDArray

from matchyard.games.behaviour import action_spread
from matchyard.games.interface import Records
from matchyard.games.seabed.layout import DRONES, DRONES_EACH, EDGE, HEADING_KINDS, SEATS
from matchyard.games.seabed.motion import has, nearest
from matchyard.jit import kernel


def summarise(matches: Records) -> NDArray[np.float64]:
    """(matches, seats, behaviour), in the order of the game's `behaviour_names`."""
    tallies, turns = matches["tallies"], np.maximum(matches["turn"], 1)[:, np.newaxis]
    drone_turns = DRONES_EACH * turns
    columns = (
        action_spread(tallies["headings"]),
        tallies["depth"] / drone_turns / EDGE,
        tallies["spread"] / turns / EDGE,
        tallies["lights"] / drone_turns,
        tallies["hits"],
        np.where(tallies["first_save_turn"] > 0, tallies["first_save_turn"], turns),
        tallies["fish_pushed_out"],
    )
    return np.stack(columns, axis=-1)


@kernel
def tally_turn(match: np.void) -> None:
    for seat in range(SEATS):
        tally, first = match["tallies"][seat], seat * DRONES_EACH
        tally["spread"] += abs(match["drones"][first]["x"] - match["drones"][first + 1]["x"])
        if not tally["first_save_turn"] and match["scores"][seat]:
            tally["first_save_turn"] = match["turn"]
        for i in range(first, first + DRONES_EACH):
            tally["depth"] += match["drones"][i]["y"]
            tally["lights"] += has(match["lit"], i)
            if not match["drones"][i]["emergency"]:
                tally["headings"][_heading_kind(match["engines"][i])] += 1


@kernel
def tally_lost_fish(match: np.void, fish: np.void) -> None:
    """Credit a fish that left the map to the seat of the nearest drone."""
    drone = nearest(fish, match["drones"], (1 << DRONES) - 1)
    match["tallies"][drone // DRONES_EACH]["fish_pushed_out"] += 1


@kernel
def _heading_kind(engine: np.void) -> int:
    if not engine["running"]:
        return HEADING_KINDS - 1
    vx, vy = engine["vx"], engine["vy"]
    across = 1 + (2 * vx > abs(vy)) - (2 * vx < -abs(vy))
    down = 1 + (2 * vy > abs(vx)) - (2 * vy < -abs(vx))
    return int(3 * down + across)
