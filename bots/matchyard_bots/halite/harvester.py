"""Two simple styles. `builtin:harvester` mines near home and ignores rivals; `builtin:pirate` also hunts.

Ships choose one by one, each taking the free cell nearest to its goal.
"""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.halite.layout import (
    ACTION,
    MOST_SHIPS,
    MOVE_COST_RATIO,
    MOVES,
    NOBODY,
    SHIP_COST,
    SPAWN,
    STAY,
)
from matchyard.games.halite.rules import wrap
from matchyard.games.interface import Indices, Records
from matchyard.jit import kernel
from matchyard_bots.halite.navigation import add_command, distance, neighbour, place_of
from matchyard_bots.halite.parameters import PirateParameters, kernel_parameters

CLOSING_TURNS: Final = 12
PEACEFUL_FLEET: Final = 6  # A fleet this small has no ship to spare
CHASE_DISTANCE: Final = 8
BLOCKADE_TURNS: Final = 60
GOLDEN_RATIO: Final = 0.6180339887  # Its multiples spread ship ids evenly between 0 and 1


class Harvester:
    def __init__(self, parameters: PirateParameters, seats: int, lanes: int) -> None:
        self._settings = kernel_parameters(parameters, seats)
        self._returning = np.zeros((lanes, MOST_SHIPS), np.bool_)

    def act(self, views: Records, lanes: Indices) -> Records:
        actions = np.zeros(len(views), ACTION)
        _act(views, lanes, self._returning, self._settings, actions)
        return actions


@kernel
def _act(
    views: Records, lanes: Indices, returning: NDArray[np.bool_], tuning: Records, actions: Records
) -> None:
    for row in range(len(views)):
        if views[row]["turn"] > 0:
            _play_turn(views[row], returning[lanes[row]], tuning[0], actions[row])


@kernel
def _play_turn(view: np.void, returning: NDArray[np.bool_], settings: np.void, action: np.void) -> None:
    size, turns_left = view["size"], view["last_turn"] - view["turn"]
    home_x, home_y = place_of(view["structures"][view["seat"]])
    taken, claimed, fleet = np.zeros((size, size), np.bool_), np.zeros((size, size), np.bool_), 0
    for ship in view["ships"][: view["ship_count"]]:
        if ship["owner"] == view["seat"]:
            taken[ship["y"], ship["x"]] = claimed[ship["y"], ship["x"]] = True
            fleet += 1

    blockade_due = settings["blockade"] and turns_left < BLOCKADE_TURNS
    for ship in view["ships"][: view["ship_count"]]:
        if ship["owner"] != view["seat"]:
            continue
        x, y = place_of(ship)
        way_home, halite = distance(x, y, home_x, home_y, size), view["halite"][y, x]
        closing = turns_left < way_home + CLOSING_TURNS
        # A new ship is at home, which also clears what an earlier match left in this memory.
        returning[ship["id"]] = closing or (
            way_home > 0 and (returning[ship["id"]] or ship["cargo"] >= settings["full_cargo"])
        )
        if ship["cargo"] < halite // MOVE_COST_RATIO:
            continue
        raids = fleet > PEACEFUL_FLEET and ship["id"] * GOLDEN_RATIO % 1 < settings["raiders"]
        prey = _find_prey(view, ship, settings) if raids else NOBODY
        if raids and blockade_due:
            goal = place_of(view["structures"][_leading_rival(view)])
            blockade_due = False
        elif returning[ship["id"]]:
            goal = home_x, home_y
        elif prey != NOBODY:
            goal = place_of(view["ships"][prey])
        elif halite < settings["poor_cell"]:
            goal = _claim_cell(view, x, y, int(settings["sight"]), claimed)
        else:
            continue
        if turns_left < CLOSING_TURNS:
            taken[home_y, home_x] = False  # Ships that sink on their own shipyard still pay
        add_command(action, ship["id"], _steer(x, y, goal, taken))

    growing = view["turn"] < settings["spawn_until"] * view["last_turn"] and turns_left > CLOSING_TURNS
    if growing and view["banks"][view["seat"]] >= SHIP_COST and not taken[home_y, home_x]:
        add_command(action, 0, SPAWN)


@kernel
def _claim_cell(view: np.void, x: int, y: int, sight: int, claimed: NDArray[np.bool_]) -> tuple[int, int]:
    """The unclaimed cell in sight with the most halite for each step."""
    size, most, goal = view["size"], -1.0, (x, y)
    sight = min(sight, size // 2)
    for dy in range(-sight, sight + 1):
        for dx in range(-sight, sight + 1):
            column, row = wrap(x + dx, size), wrap(y + dy, size)
            worth = view["halite"][row, column] / (1 + abs(dx) + abs(dy))
            if worth > most and not claimed[row, column]:
                most, goal = worth, (column, row)
    claimed[goal[1], goal[0]] = True
    return goal


@kernel
def _find_prey(view: np.void, raider: np.void, settings: np.void) -> int:
    """The index of the rival nearby with the most extra cargo for each step, or NOBODY."""
    (x, y), most, prey = place_of(raider), 0.0, NOBODY
    for i in range(view["ship_count"]):
        ship = view["ships"][i]
        prize = ship["cargo"] - raider["cargo"]
        if ship["owner"] != view["seat"] and prize >= settings["prize"]:
            steps = distance(x, y, *place_of(ship), view["size"])
            if steps <= CHASE_DISTANCE and prize / steps > most:
                most, prey = prize / steps, i
    return prey


@kernel
def _leading_rival(view: np.void) -> int:
    leader = (view["seat"] + 1) % view["seats"]
    for seat in range(view["seats"]):
        if seat != view["seat"] and view["banks"][seat] > view["banks"][leader]:
            leader = seat
    return int(leader)


@kernel
def _steer(x: int, y: int, goal: tuple[int, int], taken: NDArray[np.bool_]) -> int:
    """Take the free cell nearest to the goal. A blocked ship steps aside, or a head-on pair would wait for ever."""
    size, best = len(taken), STAY
    least = 0 if goal == (x, y) else 2 * size
    for move in range(1, MOVES):
        to_x, to_y = neighbour(x, y, move, size)
        steps = distance(to_x, to_y, goal[0], goal[1], size)
        if steps < least and not taken[to_y, to_x]:
            best, least = move, steps
    to_x, to_y = neighbour(x, y, best, size)
    taken[y, x] = False
    taken[to_y, to_x] = True
    return best
