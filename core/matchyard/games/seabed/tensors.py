"""The ONNX contract. Each input is an array of one of these records, viewed as float32."""

from typing import Final

import numpy as np

from matchyard.games.interface import Contract
from matchyard.games.seabed.layout import DRONES_EACH, FISH, MAX_MONSTERS

HEADINGS: Final = 32  # Heading k is k/32 of a turn from +x towards +y
LIGHT_CHOICES: Final = 2

BEARING: Final = np.dtype([("x", np.float32), ("y", np.float32), ("nearness", np.float32)])
DRONE_ROW: Final = np.dtype(
    [
        ("x", np.float32),
        ("y", np.float32),
        ("turns_to_surface", np.float32),
        ("battery", np.float32),
        ("lit", np.float32),
        ("emergency", np.float32),
        ("value", np.float32),
        ("carried", np.float32, FISH),
    ]
)
OWN_DRONE_ROW: Final = np.dtype([("drone", DRONE_ROW), ("fish", BEARING), ("monster", BEARING)])
CREATURE_ROW: Final = np.dtype(
    [
        ("x", np.float32),
        ("y", np.float32),
        ("vx", np.float32),
        ("vy", np.float32),
        ("visible", np.float32),
        ("present", np.float32),
        ("radar_x", np.float32, DRONES_EACH),
        ("radar_y", np.float32, DRONES_EACH),
    ]
)
FISH_ROW: Final = np.dtype(
    [
        ("creature", CREATURE_ROW),
        ("type", np.float32, 3),
        ("colour", np.float32, 4),
        ("values", np.float32, 2),
        ("doubt", np.float32),
    ]
)
MONSTER_ROW: Final = np.dtype([("creature", CREATURE_ROW), ("id", np.float32)])
TEAM_ROW: Final = np.dtype(
    [
        ("saved", np.float32, FISH),
        ("score", np.float32),
        ("ceiling", np.float32),
        ("value", np.float32),
        ("turn", np.float32),
    ]
)

# Each input's record, and how many of them one seat has.
INPUT_ROWS: Final = {
    "own_drones": (OWN_DRONE_ROW, (DRONES_EACH,)),
    "enemy_drones": (DRONE_ROW, (DRONES_EACH,)),
    "fish": (FISH_ROW, (FISH,)),
    "monsters": (MONSTER_ROW, (MAX_MONSTERS,)),
    "own_team": (TEAM_ROW, ()),
    "enemy_team": (TEAM_ROW, ()),
}
INPUT_SHAPES: Final = {name: (*count, row.itemsize // 4) for name, (row, count) in INPUT_ROWS.items()}
CONTRACT: Final = Contract(
    version=1,
    inputs=INPUT_SHAPES,
    outputs={"move": (DRONES_EACH, HEADINGS), "light": (DRONES_EACH, LIGHT_CHOICES)},
)
