"""Turns views into a network's inputs, after reCurse's winning entry.

Seat 1 is mirrored in x, so that a network sees one game from both seats. Mirroring also swaps each
creature with its twin, whose index differs in the last bit.

This module and all that it calls also run without numba on NumPy 1.20, inside packed bots. Cast
fields to `int` or `float` before any arithmetic that 32 bits could change.
"""

import math
from typing import Final

import numpy as np

from matchyard.games.interface import Indices, Records, Tensors
from matchyard.games.seabed.layout import (
    BATTERY_MAX,
    CHASE_SPEED,
    DRONES_EACH,
    EDGE,
    FISH,
    FISH_COLOUR,
    FISH_TYPE,
    LIT_RADIUS,
    MAX_MONSTERS,
    MAX_TURNS,
    SEATS,
)
from matchyard.games.seabed.motion import has, nearest
from matchyard.games.seabed.scoring import GROUPS, MAX_SCORE, ceiling
from matchyard.games.seabed.tensors import INPUT_ROWS, INPUT_SHAPES
from matchyard.games.seabed.tracking import track
from matchyard.games.seabed.values import bonus_shares, drone_value, fish_value, turns_to_surface, wanted_fish
from matchyard.jit import kernel

PER_MAP: Final = 1 / EDGE
PER_SPEED: Final = 1 / CHASE_SPEED
PER_SCORE: Final = 1 / MAX_SCORE
PER_FISH_VALUE: Final = 1 / 8
PER_ASCENT: Final = 1 / 16


def encode(memory: Records, views: Records, lanes: Indices) -> Tensors:
    """The contract's inputs. `memory` holds each lane's TRACKS, and is brought up to date."""
    tensors = {name: np.empty((len(views), *shape), np.float32) for name, shape in INPUT_SHAPES.items()}
    encode_into(memory, views, lanes, tensors)
    return tensors


def encode_into(memory: Records, views: Records, lanes: Indices, tensors: Tensors) -> None:
    for name in INPUT_ROWS:
        tensors[name].fill(0)
    rows: list[Records] = [
        np.ndarray((len(views), *count), row, tensors[name]) for name, (row, count) in INPUT_ROWS.items()
    ]
    _encode(memory, views, lanes, *rows)


@kernel
def _encode(
    memory: Records,
    views: Records,
    lanes: Indices,
    own_drones: Records,
    enemy_drones: Records,
    fish: Records,
    monsters: Records,
    own_team: Records,
    enemy_team: Records,
) -> None:
    shares = np.zeros(len(GROUPS), np.float32)
    for n in range(len(views)):
        view, tracks = views[n], memory[lanes[n]]
        track(tracks, view)
        seat = int(view["seat"])
        _encode_team(own_team[n], view, 0)
        _encode_team(enemy_team[n], view, 1)
        for i in range(DRONES_EACH):
            row, drone = own_drones[n, i], view["drones"][i]
            _encode_drone(row["drone"], own_team[n], view, tracks, i)
            _encode_drone(enemy_drones[n, i], enemy_team[n], view, tracks, DRONES_EACH + i)
            _encode_bearing(row["fish"], drone, tracks["creatures"][:FISH], wanted_fish(view, 0), seat)
            _encode_bearing(
                row["monster"], drone, tracks["creatures"][FISH:], int(tracks["monsters"]) >> FISH, seat
            )
        for i in range(FISH):
            if has(int(view["present"]), i):
                _encode_fish(fish[n, i ^ seat], view, tracks, i)
        for side in range(SEATS):
            bonus_shares(view, side, shares)
            wanted, rival = wanted_fish(view, side), int(view["saved"][1 - side]["bits"])
            for i in range(FISH):
                fish[n, i ^ seat]["values"][side] = fish_value(i, wanted, rival, shares) * PER_FISH_VALUE
        for i in range(FISH, int(view["creature_count"])):
            row, tracked = monsters[n, (i - FISH) ^ seat], has(int(tracks["monsters"]), i)
            _encode_radar(row["creature"], view, i, tracked)
            if tracked:
                _encode_motion(row["creature"], tracks["creatures"][i], seat)
            row["id"] = ((i - FISH) ^ seat) / MAX_MONSTERS


@kernel
def _encode_team(row: np.void, view: np.void, side: int) -> None:
    _encode_flags(row["saved"], view["saved"][side], int(view["seat"]))
    row["score"] = int(view["scores"][side]) * PER_SCORE
    row["ceiling"] = ceiling(view, side) * PER_SCORE
    row["turn"] = int(view["turn"]) / MAX_TURNS


@kernel
def _encode_drone(row: np.void, team_row: np.void, view: np.void, tracks: np.void, index: int) -> None:
    drone, seat = view["drones"][index], int(view["seat"])
    _encode_position(row, drone, seat)
    row["turns_to_surface"] = turns_to_surface(drone) * PER_ASCENT
    row["battery"] = int(drone["battery"]) / BATTERY_MAX
    row["lit"], row["emergency"] = has(int(tracks["lit"]), index), drone["emergency"]
    row["value"] = drone_value(view, index) * PER_SCORE
    team_row["value"] += row["value"]
    _encode_flags(row["carried"], drone["scans"], seat)


@kernel
def _encode_bearing(row: np.void, drone: np.void, creatures: Records, members: int, seat: int) -> None:
    if members:
        creature = creatures[nearest(drone, creatures, members)]
        dx, dy = int(creature["x"]) - int(drone["x"]), int(creature["y"]) - int(drone["y"])
        distance = max(math.sqrt(dx * dx + dy * dy), 1.0)
        row["x"], row["y"] = (1 - 2 * seat) * dx / distance, dy / distance
        row["nearness"] = LIT_RADIUS / (LIT_RADIUS + distance)


@kernel
def _encode_fish(row: np.void, view: np.void, tracks: np.void, index: int) -> None:
    seat, across = int(view["seat"]), tracks["across"][index]
    _encode_radar(row["creature"], view, index, has(int(view["visible"]), index))
    _encode_motion(row["creature"], tracks["creatures"][index], seat)
    row["type"][FISH_TYPE[index]] = row["colour"][FISH_COLOUR[index ^ seat]] = 1
    row["doubt"] = int(across["high"] - across["low"]) * PER_MAP


@kernel
def _encode_radar(row: np.void, view: np.void, index: int, visible: bool) -> None:
    row["visible"], row["present"] = visible, 1
    for i in range(DRONES_EACH):
        row["radar_x"][i] = 2 * (((int(view["right"][i]) >> index) & 1) ^ int(view["seat"])) - 1
        row["radar_y"][i] = 2 * ((int(view["below"][i]) >> index) & 1) - 1


@kernel
def _encode_motion(row: np.void, creature: np.void, seat: int) -> None:
    _encode_position(row, creature, seat)
    row["vx"], row["vy"] = (1 - 2 * seat) * int(creature["vx"]) * PER_SPEED, int(creature["vy"]) * PER_SPEED


@kernel
def _encode_position(row: np.void, body: np.void, seat: int) -> None:
    row["x"], row["y"] = (1 - 2 * seat) * (2 * int(body["x"]) - EDGE) * PER_MAP, int(body["y"]) * PER_MAP


@kernel
def _encode_flags(flags: Records, listed: np.void, seat: int) -> None:
    bits = int(listed["bits"])
    for i in range(FISH):
        flags[i] = (bits >> (i ^ seat)) & 1
