"""What the bot remembers between turns, and what it works out afresh in each."""

from typing import Final

import numpy as np

from matchyard.games.halite.layout import MOST_SHIPS, MOST_TURNS, MOVES
from matchyard.games.halite.state import GRID

COLLECT, DELIVER, BUILD_DROPOFF, GO_HOME = range(4)
TASKS: Final = 4

CREW: Final = np.dtype(
    [
        ("tasks", np.int8, (TASKS,)),  # A stack. COLLECT is at the bottom, and is never popped.
        ("top", np.int8),
        ("held_up", np.int8),  # Turns for which it has lately wanted to move, and not moved
        ("trip_began", np.int16),
    ]
)

MEMORY: Final = np.dtype(
    [
        ("mean_trip", np.float64),
        ("has_site", np.int64),  # Whether a ship is on its way to build at `site`
        ("site", [("x", np.int64), ("y", np.int64)]),
        ("scent", np.float32, GRID),
        ("crews", CREW, (MOST_SHIPS,)),  # By ship id
    ]
)

PLAN: Final = np.dtype(
    [
        *[(name, np.int64) for name in ("id", "x", "y", "cargo", "task", "target_x", "target_y")],
        ("appeal", np.float64),  # Of the target, in halite per turn
        ("builds", np.int64),
        ("prices", np.float64, (MOVES,)),
    ]
)

SURVEY: Final = np.dtype(
    [
        *[(name, np.int64) for name in ("size", "turns_left", "halite_left", "ship_count", "home_count")],
        ("ship_worth", np.float64),
        ("closing_turns", np.float64),  # In this many last turns, ships may pile up on a structure
        ("plans", PLAN, (MOST_TURNS,)),  # One for each own ship
        ("ship_at", np.int16, GRID),  # An index into the view's ships
        ("structure_of", np.int8, GRID),  # The owner
        ("rivals_near", np.int8, GRID),  # Within the radius of inspiration
        ("threatened", np.int8, GRID),
        ("claimed", np.int8, GRID),
        ("home_distance", np.int16, GRID),  # To the nearest own structure
        ("haul", np.float32, GRID),  # The turns charged for mining a cell and carrying its halite home
        ("worth", np.float32, GRID),
        ("path_cost", np.int32, GRID),
    ]
)
