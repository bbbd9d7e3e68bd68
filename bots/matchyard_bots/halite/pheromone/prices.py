"""What each of a ship's five moves costs it, in halite."""

from typing import Final

import numpy as np

from matchyard.games.halite.layout import MOVE_COST_RATIO, MOVES, STAY
from matchyard.jit import kernel
from matchyard_bots.halite.navigation import can_move, distance, neighbour, place_of
from matchyard_bots.halite.pheromone.combat import attack_worth, risk
from matchyard_bots.halite.pheromone.paths import toll
from matchyard_bots.halite.pheromone.records import BUILD_DROPOFF, COLLECT, DELIVER, GO_HOME
from matchyard_bots.halite.pheromone.targets import gain_here

DRIFT: Final = 0.01  # For a step away from home; it decides only where there is nothing to follow
LOITERING: Final = 50.0  # For resting on a structure, which others need
CROWDING: Final = 10.0  # For passing over one
BUILDER_STEP: Final = 150.0
HELD_UP_TURNS: Final = 4  # After which a ship fears half as much


@kernel
def price_moves(view: np.void, survey: np.void, memory: np.void, settings: np.void) -> None:
    for row in range(survey["ship_count"]):
        plan = survey["plans"][row]
        fear = settings["avoidance"] / (1 + memory["crews"][plan["id"]]["held_up"] / HELD_UP_TURNS)
        for move in range(MOVES):
            x, y = neighbour(plan["x"], plan["y"], move, view["size"])
            if move != STAY and (plan["builds"] or not can_move(view, plan)):
                plan["prices"][move] = np.inf
                continue
            if plan["task"] == COLLECT:
                price = _collect(view, survey, memory, settings, plan, x, y)
            elif plan["task"] == DELIVER:
                price = _deliver(view, survey, settings, plan, x, y)
            elif plan["task"] == BUILD_DROPOFF:
                price = BUILDER_STEP * distance(x, y, *place_of(memory["site"]), view["size"])
            else:
                price = _go_home(view, survey, settings, plan, x, y)

            if survey["threatened"][y, x]:
                attack = attack_worth(view, survey, settings, plan, x, y) if settings["ramming"] else 0.0
                if attack > 0:
                    price -= attack
                elif plan["task"] != GO_HOME or survey["ship_at"][y, x] >= 0:
                    price += fear * risk(view, survey, settings, plan, x, y)
            plan["prices"][move] = price


@kernel
def _collect(
    view: np.void, survey: np.void, memory: np.void, settings: np.void, plan: np.void, x: int, y: int
) -> float:
    from_x, from_y, size = plan["x"], plan["y"], view["size"]
    if x == from_x and y == from_y:
        return LOITERING if survey["home_distance"][y, x] == 0 else -gain_here(view, survey, settings, plan)
    target_x, target_y = plan["target_x"], plan["target_y"]
    nearer = distance(x, y, target_x, target_y, size) < distance(from_x, from_y, target_x, target_y, size)
    uphill = settings["gradient"] * (memory["scent"][y, x] - memory["scent"][from_y, from_x])
    outward = DRIFT * (survey["home_distance"][y, x] - survey["home_distance"][from_y, from_x])
    crowding = CROWDING if survey["home_distance"][y, x] == 0 else 0.0
    arrives = x == target_x and y == target_y
    fuel = 0.0 if arrives else settings["thrift"] * view["halite"][y, x] / MOVE_COST_RATIO
    return float((-plan["appeal"] if nearer else plan["appeal"] / 2) - uphill - outward + crowding + fuel)


@kernel
def _deliver(view: np.void, survey: np.void, settings: np.void, plan: np.void, x: int, y: int) -> float:
    """How much dearer than the cheapest path the way home becomes."""
    if x == plan["x"] and y == plan["y"]:
        return float(settings["step_cost"] - settings["top_up"] * gain_here(view, survey, settings, plan))
    onward = survey["path_cost"][y, x] + toll(view, survey, settings, plan["x"], plan["y"])
    return float(onward - survey["path_cost"][plan["y"], plan["x"]])


@kernel
def _go_home(view: np.void, survey: np.void, settings: np.void, plan: np.void, x: int, y: int) -> float:
    """A step is worth more, the more cargo is at stake and the fewer turns there are to spare."""
    way_home = survey["home_distance"][y, x]
    spare_turns = max(survey["turns_left"] - survey["home_distance"][plan["y"], plan["x"]], 0)
    step = 1 + plan["cargo"] / (1 + spare_turns)
    return float(step * way_home + DRIFT * _deliver(view, survey, settings, plan, x, y))
