"""One turn of the bot: survey the map, spread the scent, hand out tasks, price moves and assign cells."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.halite.layout import ACTION, BUILD, MOVES, SPAWN, STAY
from matchyard.games.halite.tables import CELLS, cell_key
from matchyard.games.interface import Indices, Records
from matchyard.jit import kernel
from matchyard_bots.halite.assignment import assign, assign_in_turn
from matchyard_bots.halite.navigation import add_command, neighbour, place_of
from matchyard_bots.halite.parameters import PheromoneParameters, kernel_parameters
from matchyard_bots.halite.pheromone.commander import command_fleet
from matchyard_bots.halite.pheromone.paths import find_paths_home
from matchyard_bots.halite.pheromone.prices import price_moves
from matchyard_bots.halite.pheromone.records import DELIVER, GO_HOME, MEMORY, SURVEY
from matchyard_bots.halite.pheromone.scent import spread_scent
from matchyard_bots.halite.pheromone.survey import survey_map
from matchyard_bots.halite.pheromone.targets import claim_targets

FORGONE_SPAWN: Final = 1e6  # So high that a spawn is forced, unless a ship is boxed in on the shipyard
MOST_HELD_UP: Final = 30


class PheromoneBrain:
    def __init__(self, parameters: PheromoneParameters, seats: int, lanes: int) -> None:
        self._settings = kernel_parameters(parameters, seats)
        self._memories, self._survey = np.zeros(lanes, MEMORY), np.zeros(1, SURVEY)

    def act(self, views: Records, lanes: Indices) -> Records:
        actions = np.zeros(len(views), ACTION)
        _act(views, lanes, self._memories, self._survey, self._settings, actions)
        return actions


@kernel
def _act(
    views: Records, lanes: Indices, memories: Records, surveys: Records, tuning: Records, actions: Records
) -> None:
    survey, settings = surveys[0], tuning[0]
    for row in range(len(views)):
        view, memory = views[row], memories[lanes[row]]
        if view["turn"] == 0:
            _forget(memory)
        survey_map(view, survey, settings)
        spread_scent(view, survey, memory, settings)
        if view["turn"] == 0:
            continue
        spawns = command_fleet(view, survey, memory, settings)
        claim_targets(view, survey, memory, settings)
        find_paths_home(view, survey, settings)
        price_moves(view, survey, memory, settings)
        cells, prices = _choices(view, survey, spawns)
        moves = assign(cells, prices) if settings["assignment"] else assign_in_turn(cells, prices)
        _give_commands(survey, memory, moves, actions[row])


@kernel
def _forget(memory: np.void) -> None:
    memory["mean_trip"] = 0
    for crew in memory["crews"]:
        crew["top"] = crew["held_up"] = 0


@kernel
def _choices(view: np.void, survey: np.void, spawns: bool) -> tuple[Indices, NDArray[np.float64]]:
    """The cell and price of each move. The last row is the spawn, for which to stay is not to happen.

    A row that needs no cell of the map is given a cell of its own beyond it.
    """
    ships = survey["ship_count"]
    cells, prices = np.empty((ships + 1, MOVES), np.int64), np.empty((ships + 1, MOVES))
    closing = survey["turns_left"] <= survey["closing_turns"]
    for row in range(ships):
        plan = survey["plans"][row]
        for move in range(MOVES):
            x, y = neighbour(plan["x"], plan["y"], move, survey["size"])
            piles_up = closing and plan["task"] == GO_HOME and survey["home_distance"][y, x] == 0
            cells[row, move] = CELLS + row if piles_up or plan["builds"] else cell_key(x, y)
            prices[row, move] = plan["prices"][move]
    x, y = place_of(view["structures"][view["seat"]])
    for move in range(MOVES):
        cells[ships, move], prices[ships, move] = cell_key(x, y), 0 if spawns and not closing else np.inf
    cells[ships, STAY], prices[ships, STAY] = CELLS + ships, FORGONE_SPAWN
    return cells, prices


@kernel
def _give_commands(survey: np.void, memory: np.void, moves: Indices, action: np.void) -> None:
    for row in range(survey["ship_count"]):
        plan = survey["plans"][row]
        add_command(action, plan["id"], BUILD if plan["builds"] else moves[row])
        crew = memory["crews"][plan["id"]]
        if plan["task"] == DELIVER:
            x, y = neighbour(plan["x"], plan["y"], moves[row], survey["size"])
            gained = survey["home_distance"][plan["y"], plan["x"]] - survey["home_distance"][y, x]
            crew["held_up"] = min(max(crew["held_up"] + 1 - 2 * gained, 0), MOST_HELD_UP)
        else:
            crew["held_up"] = 0
    if moves[-1] != STAY:
        add_command(action, 0, SPAWN)
