"""Turns a view's lists into grids, and starts a plan for each own ship."""

from typing import Final

import numpy as np

from matchyard.games.halite.layout import (
    INSPIRATION_RADIUS,
    INSPIRING_SHIPS,
    MOVES,
    NOBODY,
    SHIP_COST,
)
from matchyard.games.halite.rules import wrap
from matchyard.jit import kernel
from matchyard_bots.halite.navigation import can_move, distance, neighbour, place_of

SHIPS_PER_SPARE_TURN: Final = 6  # For each structure: the last trip allows for a queue
TURNS_TO_EARN_A_CELL: Final = 12  # For a ship to bring home a mean cell's halite


@kernel
def survey_map(view: np.void, survey: np.void, settings: np.void) -> None:
    size = survey["size"] = view["size"]
    survey["turns_left"] = view["last_turn"] - view["turn"] + 1
    survey["ship_count"] = survey["home_count"] = halite_left = 0
    for y in range(size):
        for x in range(size):
            survey["ship_at"][y, x] = survey["structure_of"][y, x] = NOBODY
            survey["rivals_near"][y, x] = survey["threatened"][y, x] = survey["claimed"][y, x] = 0
            survey["home_distance"][y, x] = size
            halite_left += view["halite"][y, x]
    survey["halite_left"] = halite_left

    for i in range(view["structure_count"]):
        _note_structure(view, survey, view["structures"][i])
    for i in range(view["ship_count"]):
        ship = view["ships"][i]
        survey["ship_at"][ship["y"], ship["x"]] = i
        if ship["owner"] == view["seat"]:
            plan = survey["plans"][survey["ship_count"]]
            plan["id"], plan["x"], plan["y"], plan["cargo"] = ship["id"], ship["x"], ship["y"], ship["cargo"]
            plan["builds"] = False
            survey["ship_count"] += 1
        else:
            _note_rival(view, survey, ship)

    queue = survey["ship_count"] / (SHIPS_PER_SPARE_TURN * survey["home_count"])
    survey["closing_turns"] = 1 + settings["home_margin"] + queue
    earnings = survey["turns_left"] * halite_left / (size * size * TURNS_TO_EARN_A_CELL)
    survey["ship_worth"] = min(earnings, halite_left / max(view["ship_count"], 1), 3 * SHIP_COST)


@kernel
def richness(view: np.void, survey: np.void, x: int, y: int, bonus: float) -> float:
    """A cell's halite, with `bonus` times as much again if a ship there would be inspired."""
    return float(view["halite"][y, x] * (1 + bonus * (survey["rivals_near"][y, x] >= INSPIRING_SHIPS)))


@kernel
def _note_structure(view: np.void, survey: np.void, structure: np.void) -> None:
    home_x, home_y = place_of(structure)
    survey["structure_of"][home_y, home_x] = structure["owner"]
    if structure["owner"] == view["seat"]:
        survey["home_count"] += 1
        size, home_distance = view["size"], survey["home_distance"]
        for y in range(size):
            for x in range(size):
                home_distance[y, x] = min(home_distance[y, x], distance(x, y, home_x, home_y, size))


@kernel
def _note_rival(view: np.void, survey: np.void, ship: np.void) -> None:
    (x, y), size = place_of(ship), view["size"]
    for dy in range(-INSPIRATION_RADIUS, INSPIRATION_RADIUS + 1):
        row, reach = wrap(y + dy, size), INSPIRATION_RADIUS - abs(dy)
        for dx in range(-reach, reach + 1):
            survey["rivals_near"][row, wrap(x + dx, size)] += 1
    if survey["home_distance"][y, x] > 0:  # One that squats on our structure is ignored
        for move in range(MOVES if can_move(view, ship) else 1):
            to_x, to_y = neighbour(x, y, move, size)
            # A wreck on our own structure pays us, so nothing is feared there.
            survey["threatened"][to_y, to_x] = survey["home_distance"][to_y, to_x] > 0
