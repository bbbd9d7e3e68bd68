"""What a collision with a rival would cost a ship, and when to seek one."""

from typing import Final

import numpy as np

from matchyard.games.halite.layout import FULL_CARGO, MOVES, NOBODY, STAY
from matchyard.games.halite.rules import wrap
from matchyard.jit import kernel
from matchyard_bots.halite.navigation import can_move, distance, neighbour, place_of
from matchyard_bots.halite.pheromone.records import BUILD_DROPOFF, DELIVER

RESTING_CHANCE: Final = 0.7  # That a rival is still on its cell next turn
SALVAGE_RADIUS: Final = 4
DISTANT_CLAIM: Final = 30.0  # Each side's claim to a spill with nobody near
GRUDGE_4P: Final = 0.2  # What a rival's loss is worth to us when two others gain by it as well


@kernel
def risk(view: np.void, survey: np.void, settings: np.void, plan: np.void, x: int, y: int) -> float:
    """The expected loss from ending the turn on a cell that rivals can reach."""
    resting = x == plan["x"] and y == plan["y"]
    wary = plan["task"] == DELIVER or plan["cargo"] > settings["wary_cargo"]
    expected = settings["wariness"] if wary else 0.0
    for move in range(MOVES):
        from_x, from_y = neighbour(x, y, move, view["size"])
        index = survey["ship_at"][from_y, from_x]
        if index == NOBODY or survey["home_distance"][from_y, from_x] == 0:
            continue
        rival = view["ships"][index]
        if rival["owner"] != view["seat"] and (move == STAY or can_move(view, rival)):
            chance = RESTING_CHANCE if move == STAY else settings["rammed"] if resting else settings["risk"]
            least = settings["restraint"] if move == STAY else 0.0
            expected += chance * max(_loss(view, survey, plan, rival, x, y) + settings["aversion"], least)
    return float(expected)


@kernel
def attack_worth(view: np.void, survey: np.void, settings: np.void, plan: np.void, x: int, y: int) -> float:
    """What it is worth to ram the rival on a cell; 0 unless it is heavier and friends get the spill."""
    index = survey["ship_at"][y, x]
    if index == NOBODY or plan["task"] == BUILD_DROPOFF or survey["structure_of"][y, x] != NOBODY:
        return 0.0
    prey = view["ships"][index]
    if prey["owner"] == view["seat"] or prey["cargo"] <= plan["cargo"]:
        return 0.0
    next_rival = view["size"]
    for i in range(view["ship_count"]):
        if view["ships"][i]["owner"] != view["seat"] and i != index:
            next_rival = min(next_rival, distance(x, y, *place_of(view["ships"][i]), view["size"]))
    room = 0
    for row in range(survey["ship_count"]):
        friend = survey["plans"][row]
        if (
            friend["id"] != plan["id"]
            and distance(x, y, friend["x"], friend["y"], view["size"]) <= next_rival
        ):
            room += FULL_CARGO - friend["cargo"]
    if room < prey["cargo"] + plan["cargo"]:
        return 0.0
    return float(
        settings["ram"] * (prey["cargo"] - plan["cargo"] - (1 - _grudge(view)) * survey["ship_worth"])
    )


@kernel
def _loss(view: np.void, survey: np.void, plan: np.void, rival: np.void, x: int, y: int) -> float:
    """Our loss from a collision on a cell, less the rival's as far as that is our gain."""
    spill, share = plan["cargo"] + rival["cargo"], _salvage_share(view, survey, plan, rival, x, y)
    ours = survey["ship_worth"] + plan["cargo"] - share * spill
    theirs = survey["ship_worth"] + rival["cargo"] - (1 - share) * spill
    return float(ours - _grudge(view) * theirs)


@kernel
def _salvage_share(view: np.void, survey: np.void, plan: np.void, rival: np.void, x: int, y: int) -> float:
    """How much of a spill we would get, going by the free cargo space of the other ships near it."""
    if survey["structure_of"][y, x] != NOBODY:
        return 0.0
    ours = theirs = DISTANT_CLAIM
    for dy in range(-SALVAGE_RADIUS, SALVAGE_RADIUS + 1):
        row, reach = wrap(y + dy, view["size"]), SALVAGE_RADIUS - abs(dy)
        for dx in range(-reach, reach + 1):
            index = survey["ship_at"][row, wrap(x + dx, view["size"])]
            if index == NOBODY:
                continue
            ship = view["ships"][index]
            if ship["id"] != plan["id"] and ship["id"] != rival["id"]:
                claim = (FULL_CARGO - ship["cargo"]) / max(abs(dx) + abs(dy), 1) ** 2
                if ship["owner"] == view["seat"]:
                    ours += claim
                else:
                    theirs += claim
    return ours / (ours + theirs)


@kernel
def _grudge(view: np.void) -> float:
    return 1.0 if view["seats"] == 2 else GRUDGE_4P
