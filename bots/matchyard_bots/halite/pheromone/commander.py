"""Decides each ship's task, when to spawn, and where to build."""

from typing import Final

import numpy as np

from matchyard.games.halite.layout import DROPOFF_COST, NOBODY, SHIP_COST
from matchyard.games.halite.rules import wrap
from matchyard.jit import kernel
from matchyard_bots.halite.navigation import distance, place_of
from matchyard_bots.halite.pheromone.records import BUILD_DROPOFF, COLLECT, DELIVER, GO_HOME

NEW_TRIP_WEIGHT: Final = 0.1
FRIEND_RADIUS: Final = 12
SITE_RADIUS: Final = 5
RIVAL_SPACING: Final = 3
SITE_REFUND: Final = 0.05  # The scent that a unit of halite on the site itself is worth
WORN_SITE: Final = 0.7  # A builder gives up when its site has under this share of `site_halite`
OPENING_TURNS: Final = 100  # Even a poor map needs a first fleet
TURNS_BETWEEN_SEARCHES: Final = 4
SAVING_DISTANCE: Final = 8  # Spawning pauses once the builder is this near its site


@kernel
def command_fleet(view: np.void, survey: np.void, memory: np.void, settings: np.void) -> bool:
    """Set each plan's task, and say whether to spawn."""
    builder = NOBODY
    for row in range(survey["ship_count"]):
        _review_tasks(view, survey, memory, settings, survey["plans"][row])
        if survey["plans"][row]["task"] == BUILD_DROPOFF:
            builder = row
    searches = builder == NOBODY and view["turn"] % TURNS_BETWEEN_SEARCHES == 0
    if searches and _wants_dropoff(survey, memory, settings):
        builder = _plan_dropoff(view, survey, memory, settings)
    memory["has_site"] = builder != NOBODY

    spare = view["banks"][view["seat"]]
    if builder != NOBODY:
        spare -= _fund_dropoff(view, survey["plans"][builder], memory)
    return bool(spare >= SHIP_COST and _ship_would_pay(view, survey, settings))


@kernel
def _review_tasks(view: np.void, survey: np.void, memory: np.void, settings: np.void, plan: np.void) -> None:
    """Pop the task that is done, and push the one that is due."""
    crew, way_home = memory["crews"][plan["id"]], survey["home_distance"][plan["y"], plan["x"]]
    task = crew["tasks"][crew["top"]]
    if task == DELIVER and way_home == 0:
        memory["mean_trip"] += NEW_TRIP_WEIGHT * (view["turn"] - crew["trip_began"] - memory["mean_trip"])
        crew["top"] -= 1
    elif task == BUILD_DROPOFF and not _site_is_good(
        view, survey, settings, *place_of(memory["site"]), WORN_SITE
    ):
        crew["top"] -= 1
    elif task == GO_HOME and way_home == 0:
        crew["top"] = 0

    task = crew["tasks"][crew["top"]]
    full_cargo = min(
        settings["full_cargo"], settings["near_cargo"] + settings["cargo_per_step"] * (way_home - 1)
    )
    if settings["go_home"] and survey["turns_left"] <= way_home + survey["closing_turns"]:
        if task != GO_HOME:
            _push(crew, GO_HOME)
    elif task == COLLECT and way_home > 0 and plan["cargo"] >= full_cargo:
        _push(crew, DELIVER)
        crew["trip_began"] = view["turn"]
    plan["task"] = crew["tasks"][crew["top"]]


@kernel
def _push(crew: np.void, task: int) -> None:
    crew["top"] += 1
    crew["tasks"][crew["top"]] = task


@kernel
def _ship_would_pay(view: np.void, survey: np.void, settings: np.void) -> bool:
    mean_halite = survey["halite_left"] / view["size"] ** 2
    return bool(
        survey["halite_left"] > settings["spawn_halite"] * view["ship_count"]
        and survey["turns_left"] >= settings["spawn_sides"] * view["size"]
        and (survey["turns_left"] * mean_halite >= 1000 * settings["payback"] or view["turn"] < OPENING_TURNS)
    )


@kernel
def _wants_dropoff(survey: np.void, memory: np.void, settings: np.void) -> bool:
    return bool(
        settings["dropoffs"]
        and memory["mean_trip"] >= settings["long_trip"]
        and survey["ship_count"] >= settings["ships_per_structure"] * survey["home_count"]
        and survey["turns_left"] >= settings["dropoff_turns"]
    )


@kernel
def _plan_dropoff(view: np.void, survey: np.void, memory: np.void, settings: np.void) -> int:
    """Pick the good site with the strongest scent, and return the row of the ship sent there, or NOBODY."""
    best, builder = -np.inf, NOBODY
    for y in range(view["size"]):
        for x in range(view["size"]):
            way_home = survey["home_distance"][y, x]
            merit = (
                memory["scent"][y, x] + SITE_REFUND * view["halite"][y, x] - settings["site_pull"] * way_home
            )
            if way_home < settings["spacing"] or merit <= best:
                continue
            friends, nearest = _friends_near(survey, x, y)
            if friends >= max(settings["friends"], 1) and _site_is_good(view, survey, settings, x, y, 1.0):
                best, builder, memory["site"]["x"], memory["site"]["y"] = merit, nearest, x, y
    if builder != NOBODY:
        plan = survey["plans"][builder]
        plan["task"] = BUILD_DROPOFF
        _push(memory["crews"][plan["id"]], BUILD_DROPOFF)
    return builder


@kernel
def _friends_near(survey: np.void, x: int, y: int) -> tuple[int, int]:
    """How many own ships are in reach of a site, and the row of the nearest."""
    count, nearest, least = 0, NOBODY, FRIEND_RADIUS + 1
    for row in range(survey["ship_count"]):
        plan = survey["plans"][row]
        steps = distance(x, y, plan["x"], plan["y"], survey["size"])
        if steps <= FRIEND_RADIUS and plan["task"] != GO_HOME:
            count += 1
            if steps < least:
                nearest, least = row, steps
    return count, nearest


@kernel
def _site_is_good(view: np.void, survey: np.void, settings: np.void, x: int, y: int, share: float) -> bool:
    """Whether it is clear of structures, and has `share` of the halite that a site needs around it."""
    size, total, cells = view["size"], 0, 0
    for dy in range(-SITE_RADIUS, SITE_RADIUS + 1):
        row, reach = wrap(y + dy, size), SITE_RADIUS - abs(dy)
        for dx in range(-reach, reach + 1):
            column = wrap(x + dx, size)
            if survey["structure_of"][row, column] != NOBODY and abs(dx) + abs(dy) < RIVAL_SPACING:
                return False
            total += view["halite"][row, column]
            cells += 1
    return bool(total >= share * settings["site_halite"] * cells)


@kernel
def _fund_dropoff(view: np.void, plan: np.void, memory: np.void) -> int:
    """Build if the builder has arrived and the bank allows. Return what the bank must keep for it."""
    x, y = place_of(memory["site"])
    steps = distance(x, y, plan["x"], plan["y"], view["size"])
    cost = max(DROPOFF_COST - plan["cargo"] - view["halite"][y, x], 0)
    plan["builds"] = steps == 0 and cost <= view["banks"][view["seat"]]
    return int(cost) if steps <= SAVING_DISTANCE else 0
