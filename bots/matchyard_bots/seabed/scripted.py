"""Plays a style: each drone banks its scans, herds a fish off the map or hunts one, and dodges monsters."""

import math
from typing import Final

import numpy as np

from matchyard.games.interface import Indices, Records
from matchyard.games.seabed.layout import (
    ACTION,
    DRONE_SPEED,
    DRONES,
    DRONES_EACH,
    EDGE,
    FISH,
    FISH_TYPE,
    LIGHT_COST,
    LIT_RADIUS,
    MAX_CREATURES,
)
from matchyard.games.seabed.motion import THREAT_RADIUS, has, nearest, scale, squared_distance
from matchyard.games.seabed.piloting import command, turn_clear
from matchyard.games.seabed.scoring import gain
from matchyard.games.seabed.tracking import TRACKS, track
from matchyard.games.seabed.values import drone_value, turns_to_surface, wanted_fish
from matchyard.jit import kernel
from matchyard_bots.seabed.styles import Style

STYLE: Final = np.dtype([(name, np.float64) for name in Style.model_fields])
PLAN: Final = np.dtype([("rising", np.bool_), ("dark_turns", np.int32)])
MIND: Final = np.dtype([("tracks", TRACKS), ("plans", PLAN, DRONES_EACH)])
NO_FISH: Final = -1
HERDING_GAP: Final = 700  # Inboard of the fish: it hears the engine there, and normal light still shows it
HERDING_REACH: Final = 2500
RACE_MARGIN: Final = 2  # Turns


class Scripted:
    def __init__(self, style: Style, lanes: int) -> None:
        self._style = np.array([tuple(style.model_dump().values())], STYLE)
        self._minds = np.zeros(lanes, MIND)

    def act(self, views: Records, lanes: Indices) -> Records:
        actions = np.zeros(len(views), ACTION)
        _act(self._style, self._minds, views, lanes, actions)
        return actions


@kernel
def _act(styles: Records, minds: Records, views: Records, lanes: Indices, actions: Records) -> None:
    style = styles[0]
    for row in range(len(views)):
        view, tracks, plans = views[row], minds[lanes[row]]["tracks"], minds[lanes[row]]["plans"]
        track(tracks, view)
        for i in range(DRONES_EACH):
            if view["turn"] == 0 or not view["drones"][i]["scans"]["count"]:
                plans[i]["rising"] = False
            if view["turn"] == 0:
                plans[i]["dark_turns"] = 0
        for i in range(DRONES_EACH):
            drone = view["drones"][i]
            x, y = _course(style, plans, view, tracks, i)
            x, y = _give_berth(style, drone, tracks, x, y)
            x, y = turn_clear(drone, tracks, x, y, 1 - 2 * view["seat"])
            light = plans[i]["dark_turns"] >= style["light_rest"] and _wants_light(
                style, view, tracks, i, x, y
            )
            plans[i]["dark_turns"] = 0 if light else plans[i]["dark_turns"] + 1
            command(actions[row], i, drone, x, y, light)


@kernel
def _course(
    style: np.void, plans: Records, view: np.void, tracks: np.void, index: int
) -> tuple[float, float]:
    drone, plan = view["drones"][index], plans[index]
    prey = _choose_prey(style, view, tracks, index, plans[1 - index]["rising"])
    if drone["scans"]["count"] and (prey == NO_FISH or _should_bank(style, view, index)):
        plan["rising"] = True
    if plan["rising"]:
        return 0.0, -1.0
    # With nothing left to scan, any fish that the rival lacks is worth herding.
    stray = _choose_stray(view, tracks, drone, style["push_range"] if prey != NO_FISH else float(EDGE))
    if stray == NO_FISH and prey == NO_FISH:
        return 0.0, -1.0
    fish = tracks["creatures"][prey if stray == NO_FISH else stray]
    x, y = fish["x"] + fish["vx"] - drone["x"], fish["y"] + fish["vy"] - drone["y"]
    if stray != NO_FISH:
        x += HERDING_GAP if 2 * fish["x"] < EDGE else -HERDING_GAP
    # A herder slows down to hold its place, but a dodge needs full speed.
    holds_place = stray != NO_FISH and not _is_threatened(drone, tracks)
    reach = max(math.sqrt(x * x + y * y), DRONE_SPEED if holds_place else 1)
    return x / reach, y / reach


@kernel
def _is_threatened(drone: np.void, tracks: np.void) -> bool:
    if not tracks["monsters"]:
        return False
    monster = tracks["creatures"][nearest(drone, tracks["creatures"], tracks["monsters"])]
    return squared_distance(drone, monster) <= THREAT_RADIUS * THREAT_RADIUS


@kernel
def _choose_prey(style: np.void, view: np.void, tracks: np.void, index: int, mate_rising: bool) -> int:
    drone, mate, wanted = view["drones"][index], view["drones"][1 - index], wanted_fish(view, 0)
    mate_hunts = not mate_rising and not mate["emergency"]
    best, least = NO_FISH, math.inf
    for i in range(FISH):
        if has(wanted, i) and (view["scores"][0] or FISH_TYPE[i] <= style["first_trip"]):
            fish = tracks["creatures"][i]
            cost = math.sqrt(squared_distance(drone, fish)) - style["depth_pull"] * fish["y"]
            if mate_hunts and squared_distance(mate, fish) < squared_distance(drone, fish):
                cost += style["teamwork"]
            if cost < least:
                best, least = i, cost
    return best


@kernel
def _choose_stray(view: np.void, tracks: np.void, drone: np.void, push_range: float) -> int:
    """The nearest fish that only the rival still needs, if it is near both the drone and a side."""
    strays, in_range = wanted_fish(view, 1) & ~wanted_fish(view, 0), 0
    for i in range(FISH):
        fish = tracks["creatures"][i]
        near = push_range >= EDGE or squared_distance(drone, fish) <= HERDING_REACH * HERDING_REACH
        in_range |= (near and min(fish["x"], EDGE - fish["x"]) < push_range) << i
    return nearest(drone, tracks["creatures"], strays & in_range) if strays & in_range else NO_FISH


@kernel
def _should_bank(style: np.void, view: np.void, index: int) -> bool:
    value = drone_value(view, index)
    if value >= style["bank_at"]:
        return True
    drone, saved, rival = view["drones"][index], view["saved"][0]["bits"], view["saved"][1]["bits"]
    for i in range(DRONES_EACH, DRONES):
        if turns_to_surface(view["drones"][i]) <= turns_to_surface(drone) + RACE_MARGIN:
            rival |= view["drones"][i]["scans"]["bits"]
    value_if_late = gain(saved, saved | drone["scans"]["bits"], rival)
    return bool(0 < style["race_stake"] <= value - value_if_late)


@kernel
def _give_berth(style: np.void, drone: np.void, tracks: np.void, x: float, y: float) -> tuple[float, float]:
    for i in range(FISH, MAX_CREATURES):
        monster = tracks["creatures"][i]
        distance = math.sqrt(squared_distance(drone, monster))
        if has(tracks["monsters"], i) and 0 < distance < style["berth"]:
            push = 2 * (1 - distance / style["berth"]) / distance
            x, y = scale(x + push * (drone["x"] - monster["x"]), y + push * (drone["y"] - monster["y"]), 1.0)
    return x, y


@kernel
def _wants_light(style: np.void, view: np.void, tracks: np.void, index: int, x: float, y: float) -> bool:
    drone, wanted, useful = view["drones"][index], wanted_fish(view, 0), False
    to_x, to_y = drone["x"] + x * DRONE_SPEED, drone["y"] + y * DRONE_SPEED
    for i in range(MAX_CREATURES):
        creature = tracks["creatures"][i]
        distance = math.sqrt((creature["x"] - to_x) ** 2 + (creature["y"] - to_y) ** 2)
        if has(tracks["monsters"], i) and distance < min(style["berth"], LIT_RADIUS):
            return False
        useful = useful or (has(wanted, i) and distance <= style["light_range"])
    return useful and drone["battery"] >= LIGHT_COST
