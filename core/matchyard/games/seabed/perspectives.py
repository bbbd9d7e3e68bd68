"""Version 2 of a network's inputs: for each own drone, the world as it lies about that drone.

A side's second drone sees the sea mirrored, so that both are the left one of their pair and one network
flies both. Like the first encoding, this also runs without numba inside packed bots.
"""

import math
from typing import Final

import numpy as np

from matchyard.games.interface import Indices, Records, Tensors
from matchyard.games.seabed.escapes import open_headings
from matchyard.games.seabed.guesses import CLUES, COUNT, GUESSES, guess
from matchyard.games.seabed.layout import (
    ALL_FISH,
    BATTERY_MAX,
    DRONE,
    DRONE_SPEED,
    DRONES,
    DRONES_EACH,
    EDGE,
    FISH,
    FISH_TYPE,
    FLEE_SPEED,
    LIT_RADIUS,
    MAX_CREATURES,
    SAVE_DEPTH,
)
from matchyard.games.seabed.motion import has, nearest
from matchyard.games.seabed.races import Cargo, race
from matchyard.games.seabed.scoring import COLOURS, GROUPS, SIZE, TYPES, WORTH
from matchyard.games.seabed.tensors import FEARED, HEADINGS, HERDED, PERSPECTIVE, PERSPECTIVES_SHAPE, SOUGHT
from matchyard.games.seabed.tracking import TRACKS, track
from matchyard.games.seabed.values import drone_value, held_fish, turns_to_surface, wanted_fish
from matchyard.jit import kernel

# The mean of a fish's guesses after its next move, and how far they lie from their mean
ESTIMATE: Final = np.dtype([(name, np.float64) for name in ("x", "y", "vx", "doubt", "cost")])
MIND: Final = np.dtype(
    [
        ("guesses", GUESSES, FISH),
        ("estimates", ESTIMATE, FISH),
        ("clues", CLUES, 2),
        ("last", DRONE, DRONES),  # As they were a turn ago
        ("open", np.int64, DRONES_EACH),  # Each own drone's `open_headings`
        ("next_drones", DRONE, DRONES),  # Where a turn is tried out
        ("next_tracks", TRACKS),
    ],
    align=True,
)
MIDDLE: Final = EDGE / 2
PER_STRETCH: Final = 1 / 2500
PER_SPEED: Final = 1 / DRONE_SPEED
PER_POINTS: Final = 1 / 16
BEHIND: Final = 700  # How far inside a fish a drone that herds it aims
NONE: Final = 1e9  # The cost of a fish that is no choice


def perceive(minds: Records, memory: Records, views: Records, lanes: Indices) -> Tensors:
    """The contract's input. Each lane's MIND and TRACKS are brought up to date."""
    drones = np.zeros((len(views), *PERSPECTIVES_SHAPE), np.float32)
    _perceive(minds, memory, views, lanes, np.ndarray((len(views), DRONES_EACH), PERSPECTIVE, drones))
    return {"drones": drones}


@kernel
def _perceive(minds: Records, memory: Records, views: Records, lanes: Indices, rows: Records) -> None:
    for n in range(len(views)):
        view, mind, tracks = views[n], minds[lanes[n]], memory[lanes[n]]
        if view["turn"] == 0:
            _recall(mind, view)
        lacking = wanted_fish(view, 0) | wanted_fish(view, 1)
        track(tracks, view)
        guess(mind, view, int(tracks["lit"]))
        for i in range(FISH):
            if has(lacking, i):
                _estimate(mind["estimates"][i], mind["guesses"][i])
        for i in range(DRONES_EACH):
            row, side = rows[n, i], 1 - 2 * (int(view["seat"]) ^ i)
            _see_drones(row, view, mind, int(tracks["lit"]), i, side)
            _see_sought(row, view, mind, i, side)
            _see_herded(row, view, mind, i, side)
            _see_monsters(row, view, mind, tracks, i, side)
            _see_race(row, view, i)
        _recall(mind, view)


@kernel
def _recall(mind: np.void, view: np.void) -> None:
    for i in range(DRONES):
        mind["last"][i] = view["drones"][i]


@kernel
def _estimate(estimate: np.void, fish: np.void) -> None:
    x, y, vx, squares = 0, 0, 0, 0  # Whole numbers can be added in any order, so many at once.
    for n in range(COUNT):
        across, down = int(fish["x"][n] + fish["vx"][n]), int(fish["y"][n] + fish["vy"][n])
        x, y, vx, squares = (
            x + across,
            y + down,
            vx + int(fish["vx"][n]),
            squares + across * across + down * down,
        )
    estimate["x"], estimate["y"], estimate["vx"] = x / COUNT, y / COUNT, vx / COUNT
    estimate["doubt"] = math.sqrt(squares * COUNT - x * x - y * y) / COUNT


@kernel
def _length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@kernel
def _distance(drone: np.void, fish: np.void) -> float:
    return _length(fish["x"] - int(drone["x"]), fish["y"] - int(drone["y"]))


@kernel
def _point(row: np.void, bearing: int, dx: float, dy: float) -> float:
    distance = max(_length(dx, dy), 1.0)
    row["bearing_x"][bearing], row["bearing_y"][bearing] = dx / distance, dy / distance
    return distance


@kernel
def _ahead(drone: np.void, last: np.void) -> tuple[float, float]:
    """Where a drone will be if it keeps its course."""
    return 2.0 * int(drone["x"]) - int(last["x"]), 2.0 * int(drone["y"]) - int(last["y"])


@kernel
def _cargo(drone: np.void) -> Cargo:
    return int(drone["scans"]["bits"]), turns_to_surface(drone)


@kernel
def _race_with(view: np.void, own: int, cargo: Cargo) -> tuple[int, int, int]:
    drones = view["drones"]
    return race(view, cargo, _cargo(drones[1 - own]), _cargo(drones[2]), _cargo(drones[3]))


@kernel
def _cheapest(mind: np.void, members: int) -> int:
    """The member of least cost, or -1."""
    best, least = -1, NONE
    for i in range(FISH):
        cost = mind["estimates"][i]["cost"] if has(members, i) else NONE
        best, least = i if cost < least else best, min(cost, least)
    return best


@kernel
def _see_drones(row: np.void, view: np.void, mind: np.void, lit: int, own: int, side: int) -> None:
    """Itself, its mate, and the rivals from left to right."""
    drones = view["drones"]
    swap = int(side * int(drones[2]["x"]) > side * int(drones[3]["x"]))
    for place, i in enumerate((own, 1 - own, 2 + swap, 3 - swap)):
        body, drone = row["drones"][place], drones[i]
        x, y, scans = int(drone["x"]), int(drone["y"]), int(drone["scans"]["bits"])
        body["x"], body["y"] = side * (x - MIDDLE) * PER_STRETCH, (y - MIDDLE) * PER_STRETCH
        body["dx"] = side * (x - int(drones[own]["x"])) * PER_STRETCH / 2
        body["dy"] = (y - int(drones[own]["y"])) * PER_STRETCH
        body["vx"] = side * (x - int(mind["last"][i]["x"])) * PER_SPEED
        body["vy"] = (y - int(mind["last"][i]["y"])) * PER_SPEED
        body["battery"], body["emergency"] = int(drone["battery"]) / BATTERY_MAX, drone["emergency"]
        body["lit"], body["value"] = has(lit, i), drone_value(view, i) * PER_POINTS / 2
        body["worth"] = int(WORTH[scans]) * PER_POINTS
        for kind in range(TYPES):
            body["carried"][kind] = int(SIZE[scans & int(GROUPS[COLOURS + kind])]) / 2
    row["bearing_x"][-1], row["bearing_y"][-1] = row["drones"][0]["vx"], row["drones"][0]["vy"]


@kernel
def _see_sought(row: np.void, view: np.void, mind: np.void, own: int, side: int) -> None:
    drone, wanted, held = view["drones"][own], wanted_fish(view, 0), held_fish(view, 0)
    for i in range(FISH):
        mind["estimates"][i]["cost"] = _distance(drone, mind["estimates"][i])
    (x, y), cargo, left, lit = _ahead(drone, mind["last"][own]), _cargo(drone), wanted, 0.0
    final = _race_with(view, own, cargo)[1]
    for place in range(SOUGHT):
        i = _cheapest(mind, left & int(GROUPS[COLOURS + place // 2]) if place < 2 * TYPES else wanted)
        if i < 0:
            continue
        left &= ~(1 << i)
        sought, fish, guesses, within = row["sought"][place], mind["estimates"][i], mind["guesses"][i], 0
        dx, dy = fish["x"] - int(drone["x"]), fish["y"] - int(drone["y"])
        distance = _point(row, place, side * dx, dy)
        for n in range(COUNT):
            across, down = guesses["x"][n] + guesses["vx"][n] - x, guesses["y"][n] + guesses["vy"][n] - y
            within += across * across + down * down <= LIT_RADIUS * LIT_RADIUS
        lit += within / COUNT * (place < 2 * TYPES)
        way = max(distance - LIT_RADIUS, float(DRONE_SPEED))
        turns = (way + max(int(drone["y"]) + way * dy / distance - SAVE_DEPTH, 0.0)) * PER_SPEED
        sought["present"], sought["distance"] = 1, distance * PER_STRETCH / 2
        sought["in_light"], sought["doubt"] = within / COUNT, fish["doubt"] / 1000
        sought["x"] = side * (fish["x"] - MIDDLE) / MIDDLE
        sought["value"] = (int(WORTH[held | 1 << i]) - int(WORTH[held]) - int(FISH_TYPE[i]) - 1) / 4
        if_fetched = _race_with(view, own, (cargo[0] | 1 << i, math.ceil(turns)))[1]
        sought["race"] = (if_fetched - final) * PER_POINTS
        mate = view["drones"][1 - own]
        lead = 1.0 if mate["emergency"] else (_distance(mate, fish) - distance) * PER_STRETCH
        sought["mate_lead"], sought["rival_lacks"] = min(max(lead, -1.0), 1.0), has(wanted_fish(view, 1), i)
    row["in_light"] = lit


@kernel
def _see_herded(row: np.void, view: np.void, mind: np.void, own: int, side: int) -> None:
    drone, left, drones = view["drones"][own], wanted_fish(view, 1), view["drones"]
    ours, theirs = held_fish(view, 0) | wanted_fish(view, 0), held_fish(view, 1) | left
    for i in range(FISH):
        fish = mind["estimates"][i]
        fish["cost"] = _distance(drone, fish) * PER_SPEED + (MIDDLE - abs(fish["x"] - MIDDLE)) / FLEE_SPEED
    for place in range(HERDED):
        i = _cheapest(mind, left)
        if i < 0:
            return
        left &= ~(1 << i)
        herded, fish = row["herded"][place], mind["estimates"][i]
        outward = 1 if fish["x"] > MIDDLE else -1
        dx, dy = fish["x"] - int(drone["x"]), fish["y"] - int(drone["y"])
        herded["present"], herded["side"] = 1, side * outward
        distance = _point(row, SOUGHT + place, side * (dx - outward * BEHIND), dy)
        herded["distance"] = distance * PER_STRETCH / 2
        herded["dx"] = min(max(outward * dx / 1000, -2.0), 2.0)
        herded["dy"], herded["vx"] = min(max(dy / 1000, -2.0), 2.0), outward * fish["vx"] / FLEE_SPEED
        herded["to_side"] = (MIDDLE - abs(fish["x"] - MIDDLE)) * PER_STRETCH
        herded["doubt"] = fish["doubt"] / 1000
        herded["rival_distance"] = min(_distance(drones[2], fish), _distance(drones[3], fish)) * PER_STRETCH
        loss = 0 if has(held_fish(view, 0), i) else int(WORTH[ours]) - int(WORTH[ours & ~(1 << i)])
        herded["harm"] = (int(WORTH[theirs]) - int(WORTH[theirs & ~(1 << i)]) - loss) / 8


@kernel
def _see_monsters(row: np.void, view: np.void, mind: np.void, tracks: np.void, own: int, side: int) -> None:
    drone, left = view["drones"][own], int(tracks["monsters"])
    x, y = _ahead(drone, mind["last"][own])
    mind["open"][own] = headings = open_headings(mind, tracks, view, own)
    closed = 0
    for k in range(HEADINGS):
        closed += not has(headings, k)
    row["closed"] = 2 * closed / HEADINGS
    for i in range(FISH, MAX_CREATURES):
        if has(int(view["present"]) & ~ALL_FISH & ~left, i):
            right = int(has(int(view["right"][own]), i) == (side > 0))
            row["unseen"][right + 2 * int(has(int(view["below"][own]), i))] += 0.5
    for place in range(FEARED):
        if not left:
            return
        i = nearest(drone, tracks["creatures"], left)
        left &= ~(1 << i)
        feared, monster = row["feared"][place], tracks["creatures"][i]
        at_x, at_y, vx, vy = int(monster["x"]), int(monster["y"]), int(monster["vx"]), int(monster["vy"])
        dx, dy = float(side * (at_x - int(drone["x"]))), float(at_y - int(drone["y"]))
        distance, then = _point(row, SOUGHT + HERDED + place, dx, dy), _length(at_x + vx - x, at_y + vy - y)
        feared["present"], feared["nearness"] = 1, min(1000 / distance, 2.0)
        feared["vx"], feared["vy"] = side * vx * PER_SPEED, vy * PER_SPEED
        feared["next_distance"] = min(then * PER_STRETCH, 1.5)
        row["wakes"] += then <= LIT_RADIUS


@kernel
def _see_race(row: np.void, view: np.void, own: int) -> None:
    scans, turns = _cargo(view["drones"][own])
    lead, final, open_ = _race_with(view, own, (scans, turns))
    held, rest = held_fish(view, 0), wanted_fish(view, 0)
    without_more = final - open_ - int(WORTH[held | rest]) + int(WORTH[held])
    for i, points in enumerate((lead, final, final + open_, final - open_, without_more)):
        row["leads"][i], row["signs"][i] = points * PER_POINTS / 2, points / (abs(points) + 2)
    for i, delay in enumerate((1, 3)):
        row["delays"][i] = (_race_with(view, own, (scans, turns + delay))[1] - final) * PER_POINTS
    for team in range(2):
        row["scores"][team] = int(view["scores"][team]) * PER_POINTS / 2
        for kind in range(TYPES):
            lacking = wanted_fish(view, team) & int(GROUPS[COLOURS + kind])
            row["lacks"][TYPES * team + kind] = int(SIZE[lacking]) / 2
    row["turn"] = min(int(view["turn"]) / 40, 2.0)
