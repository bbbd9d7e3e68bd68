"""Halite III's numbers and options, and the records that players see and send."""

from enum import IntEnum
from typing import Final

import numpy as np
from pydantic import Field

from matchyard.games.interface import VIEW_HEADER
from matchyard.validation import Settings

CONTEST_SIDES: Final = (32, 40, 48, 56, 64)
SMALLEST_SIDE: Final = 8
LARGEST_SIDE: Final = 64
FEWEST_TURNS: Final = 400
MOST_TURNS: Final = 500
MOST_SEATS: Final = 4

STARTING_BANK: Final = 5000
SHIP_COST: Final = 1000
DROPOFF_COST: Final = 4000
FULL_CARGO: Final = 1000
MOVE_COST_RATIO: Final = 10
EXTRACT_RATIO: Final = 4
INSPIRATION_RADIUS: Final = 4
INSPIRING_SHIPS: Final = 2
INSPIRED_GAIN: Final = 3

# A seat spawns at most one ship a turn, and each dropoff was once a ship. So no match outgrows these.
MOST_SHIPS: Final = MOST_SEATS * MOST_TURNS
MOST_STRUCTURES: Final = MOST_SEATS + MOST_SHIPS
MOST_COMMANDS: Final = MOST_TURNS + 1  # More than any legal line holds, so a line cut here stays illegal

NOBODY: Final = -1

STAY, NORTH, EAST, SOUTH, WEST, BUILD, SPAWN = range(7)
MOVES: Final = 5  # The orders from STAY to WEST
SHIP_ORDERS: Final = 6
ORDERS: Final = 7
STEP_X: Final = np.array([0, 0, 1, 0, -1])
STEP_Y: Final = np.array([0, -1, 0, 1, 0])
DIRECTION_LETTERS: Final = "onesw"

SHIP: Final = np.dtype(
    [
        ("id", np.int16),
        ("x", np.int16),
        ("y", np.int16),
        ("cargo", np.int16),
        ("owner", np.int8),
        ("inspired", np.bool_),
    ]
)
STRUCTURE: Final = np.dtype([("x", np.int16), ("y", np.int16), ("owner", np.int16)])
CELL: Final = np.dtype([("x", np.uint8), ("y", np.uint8)])

VIEW: Final = np.dtype(
    [
        *VIEW_HEADER,
        ("seed", np.int64),
        ("size", np.int64),
        ("seats", np.int64),
        ("last_turn", np.int64),
        ("ship_count", np.int64),
        ("structure_count", np.int64),
        ("changed_count", np.int64),
        ("banks", np.int64, (MOST_SEATS,)),
        ("halite", np.int32, (LARGEST_SIDE, LARGEST_SIDE)),  # [y, x]; zero beyond `size`
        ("ships", SHIP, (MOST_SHIPS,)),  # By seat, then in the protocol's order
        ("structures", STRUCTURE, (MOST_STRUCTURES,)),  # The shipyards by seat, then the dropoffs by id
        ("changed", CELL, (MOST_SHIPS,)),  # The cells that the protocol lists this turn
    ]
)

COMMAND: Final = np.dtype([("ship", np.int16), ("order", np.int16)])  # SPAWN ignores `ship`
ACTION: Final = np.dtype([("count", np.int32), ("commands", COMMAND, (MOST_COMMANDS,))])

# What networks are given, in order.
PLANES: Final = (
    "halite",
    "own_ship",
    "own_cargo",
    "rival_ship",
    "rival_cargo",
    "own_structure",
    "rival_structure",
    "inspiring",
    "distance_home",
    "inside",
)
STATUS: Final = (
    "progress",
    "turns_left",
    "size",
    "four_players",
    "mean_halite",
    "own_bank",
    "best_rival_bank",
    "own_ships",
    "rival_ships",
)


class Offence(IntEnum):
    """Why a well-formed reply gets its player removed."""

    NONE = 0
    UNKNOWN_COMMAND = 1
    NOT_ITS_SHIP = 2
    TWO_COMMANDS_FOR_A_SHIP = 3
    TWO_SPAWNS = 4
    BUILDING_ON_A_STRUCTURE = 5
    OVERSPENDING = 6


class HaliteOptions(Settings):
    size: int | None = Field(
        default=None,
        ge=SMALLEST_SIDE,
        le=LARGEST_SIDE,
        multiple_of=2,
        description="The side of the map. By default the seed picks 32, 40, 48, 56 or 64.",
    )


def turns_for(size: int) -> int:
    """The length of a match: 400 turns up to side 32, rising evenly to 500 at side 64."""
    shortest, longest = CONTEST_SIDES[0], CONTEST_SIDES[-1]
    return FEWEST_TURNS + max(size - shortest, 0) * (MOST_TURNS - FEWEST_TURNS) // (longest - shortest)
