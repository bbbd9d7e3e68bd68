"""Two simple styles. `builtin:harvester` mines near home and ignores rivals; `builtin:pirate` also hunts."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.halite.layout import (
    ACTION,
    MOST_SHIPS,
    MOVES,
    NOBODY,
    SHIP_COST,
    SPAWN,
    STAY,
)
from matchyard.games.halite.rules import wrap
from matchyard.games.halite.tables import CELLS, cell_key
from matchyard.games.interface import Indices, Records
from matchyard.jit import kernel
from matchyard_bots.halite.assignment import assign
from matchyard_bots.halite.navigation import add_command, can_move, distance, neighbour, place_of
from matchyard_bots.halite.parameters import PirateParameters, kernel_parameters

CLOSING_TURNS: Final = 12
LOITERING: Final = 2  # For resting on the shipyard, in steps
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
    home = cell_key(*place_of(view["structures"][view["seat"]]))
    fleet = _choose_goals(view, returning, settings)
    cells, prices = np.empty((len(fleet), MOVES), np.int64), np.empty((len(fleet), MOVES))
    for row, (index, goal_x, goal_y) in enumerate(fleet):
        ship = view["ships"][index]
        for move in range(MOVES):
            x, y = neighbour(*place_of(ship), move, size)
            # At the end ships pile up on their shipyard, where wrecks still pay.
            piles_up = turns_left < CLOSING_TURNS and cell_key(x, y) == home
            cells[row, move] = CELLS + row if piles_up else cell_key(x, y)
            price = distance(x, y, goal_x, goal_y, size) + LOITERING * (
                move == STAY and cell_key(x, y) == home
            )
            prices[row, move] = price if move == STAY or can_move(view, ship) else np.inf

    growing = view["turn"] < settings["spawn_until"] * view["last_turn"] and turns_left > CLOSING_TURNS
    spawns = growing and view["banks"][view["seat"]] >= SHIP_COST
    for row, move in enumerate(assign(cells, prices)):
        add_command(action, view["ships"][fleet[row][0]]["id"], move)
        spawns &= cells[row, move] != home
    if spawns:
        add_command(action, 0, SPAWN)


@kernel
def _choose_goals(
    view: np.void, returning: NDArray[np.bool_], settings: np.void
) -> list[tuple[int, int, int]]:
    """For each own ship: its index in the view, and the x and y that it heads for."""
    size, turns_left = view["size"], view["last_turn"] - view["turn"]
    home = place_of(view["structures"][view["seat"]])
    claimed, own = np.zeros((size, size), np.bool_), []
    for index in range(view["ship_count"]):
        claimed[view["ships"][index]["y"], view["ships"][index]["x"]] = True
        if view["ships"][index]["owner"] == view["seat"]:
            own.append(index)

    fleet, blockade_due = [], settings["blockade"] and turns_left < BLOCKADE_TURNS
    for index in own:
        ship = view["ships"][index]
        goal = x, y = place_of(ship)
        way_home = distance(x, y, *home, size)
        # A new ship is at home, which also clears what an earlier match left in this memory.
        laden = way_home > 0 and (returning[ship["id"]] or ship["cargo"] >= settings["full_cargo"])
        returning[ship["id"]] = laden or turns_left < way_home + CLOSING_TURNS
        raids = len(own) > PEACEFUL_FLEET and ship["id"] * GOLDEN_RATIO % 1 < settings["raiders"]
        prey = _find_prey(view, ship, settings) if raids else NOBODY
        if raids and blockade_due:
            goal, blockade_due = place_of(view["structures"][_leading_rival(view)]), False
        elif returning[ship["id"]]:
            goal = home
        elif prey != NOBODY:
            goal = place_of(view["ships"][prey])
        elif view["halite"][y, x] < settings["poor_cell"]:
            goal = _claim_cell(view, x, y, int(settings["sight"]), claimed)
        fleet.append((index, goal[0], goal[1]))
    return fleet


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
