"""Gives each collecting ship a cell to head for. No two ships get the same one."""

from typing import Final

import numpy as np

from matchyard.games.halite.layout import EXTRACT_RATIO, FULL_CARGO
from matchyard.games.halite.rules import wrap
from matchyard.jit import kernel
from matchyard_bots.halite.navigation import distance, place_of
from matchyard_bots.halite.pheromone.records import COLLECT
from matchyard_bots.halite.pheromone.survey import richness

WORTH_PER_ROOM: Final = 3  # A ship that is nearly full has no use for a richer cell than this


@kernel
def claim_targets(view: np.void, survey: np.void, memory: np.void, settings: np.void) -> None:
    """Set each collector's target and its appeal. The ship with the best prospect claims first."""
    _appraise_cells(view, survey, memory, settings)
    plans, waiting, count = survey["plans"], np.empty(survey["ship_count"], np.int64), 0
    prospects = np.empty(survey["ship_count"])
    for row in range(survey["ship_count"]):
        if plans[row]["task"] == COLLECT:
            prospects[row] = _find_target(view, survey, settings, plans[row])
            waiting[count], count = row, count + 1

    while count:
        best = 0
        for i in range(count):
            if prospects[waiting[i]] > prospects[waiting[best]]:
                best = i
        plan = plans[waiting[best]]
        x, y = plan["target_x"], plan["target_y"]
        if gain_here(view, survey, settings, plan) >= plan["appeal"]:
            x, y = plan["x"], plan["y"]
        elif survey["claimed"][y, x]:
            prospects[waiting[best]] = _find_target(view, survey, settings, plan)
            continue
        survey["claimed"][y, x], survey["worth"][y, x] = True, 0
        waiting[best], count = waiting[count - 1], count - 1


@kernel
def gain_here(view: np.void, survey: np.void, settings: np.void, plan: np.void) -> float:
    """What a turn of mining its own cell is worth to a ship."""
    bonus = settings["inspiration"] * settings["inspired_here"]
    offered = richness(view, survey, plan["x"], plan["y"], bonus) / EXTRACT_RATIO
    return float(min(offered, FULL_CARGO - plan["cargo"]))


@kernel
def _appraise_cells(view: np.void, survey: np.void, memory: np.void, settings: np.void) -> None:
    size, bonus = view["size"], settings["inspiration"] * settings["inspired_there"]
    site_x, site_y = place_of(memory["site"])
    for y in range(size):
        for x in range(size):
            scent = settings["scent_weight"] * memory["scent"][y, x]
            survey["worth"][y, x] = richness(view, survey, x, y, bonus) + scent
            way_home = survey["home_distance"][y, x]
            if memory["has_site"]:
                way_home = min(way_home, distance(x, y, site_x, site_y, size))
            survey["haul"][y, x] = settings["mining_turns"] + settings["homing"] * way_home
    for i in range(view["structure_count"]):
        survey["worth"][view["structures"][i]["y"], view["structures"][i]["x"]] = 0
    for i in range(view["ship_count"]):
        if view["ships"][i]["owner"] != view["seat"]:
            survey["worth"][view["ships"][i]["y"], view["ships"][i]["x"]] = 0


@kernel
def _find_target(view: np.void, survey: np.void, settings: np.void, plan: np.void) -> float:
    """Aim at the unclaimed cell with the most worth for each turn. Return the ship's prospect."""
    size, x, y = view["size"], plan["x"], plan["y"]
    sight = min(int(settings["sight"]) if settings["prospecting"] else 1, size // 2)
    worth, haul = survey["worth"], survey["haul"]
    most = np.float32(WORTH_PER_ROOM * (FULL_CARGO - plan["cargo"]))
    best = np.float32(0)
    plan["target_x"], plan["target_y"] = x, y
    for dy in range(-sight, sight + 1):
        row, reach = wrap(y + dy, size), sight - abs(dy)
        for dx in range(-reach, reach + 1):
            column, steps = wrap(x + dx, size), abs(dx) + abs(dy)
            offer, turns = min(worth[row, column], most), haul[row, column] + np.float32(steps)
            if offer > best * turns and steps:
                best, plan["target_x"], plan["target_y"] = offer / turns, column, row
    # In the units of `gain_here`, so that the ship stays while its own cell is rich enough.
    plan["appeal"] = best * haul[y, x] / (EXTRACT_RATIO * settings["patience"])
    return float(max(plan["appeal"], gain_here(view, survey, settings, plan)) / haul[y, x])
