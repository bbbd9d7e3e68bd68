"""The ONNX contract. Each input is an array of one of these records, viewed as float32."""

from typing import Any, Final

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


def _floats(*names: str, **counts: int) -> list[tuple[Any, ...]]:
    return [(name, np.float32) for name in names] + [(name, np.float32, n) for name, n in counts.items()]


# Version 2: a row for each own drone, with the world as it lies about that drone.
SOUGHT: Final = 7  # The two nearest fish of each type that the team lacks, then the nearest of all
HERDED: Final = 2  # The fish that the rival lacks, and that could soonest be driven off the map
FEARED: Final = 3  # The nearest tracked monsters
BEARINGS: Final = SOUGHT + HERDED + FEARED + 1  # The last is the drone's own last move
SOUGHT_ROW: Final = np.dtype(
    _floats("present", "distance", "in_light", "doubt", "x", "value", "race", "mate_lead", "rival_lacks")
)
HERDED_ROW: Final = np.dtype(
    _floats("present", "distance", "dx", "dy", "vx", "side", "to_side", "doubt", "rival_distance", "harm")
)
FEARED_ROW: Final = np.dtype(_floats("present", "nearness", "vx", "vy", "next_distance"))
BODY_ROW: Final = np.dtype(
    _floats("x", "y", "dx", "dy", "vx", "vy", "battery", "lit", "emergency", "worth", "value", carried=3)
)
PERSPECTIVE: Final = np.dtype(
    [
        *_floats(bearing_x=BEARINGS, bearing_y=BEARINGS),
        ("sought", SOUGHT_ROW, SOUGHT),
        ("herded", HERDED_ROW, HERDED),
        ("feared", FEARED_ROW, FEARED),
        ("drones", BODY_ROW, 2 * DRONES_EACH),
        *_floats(
            "turn", "in_light", "wakes", "closed", unseen=4, scores=2, lacks=6, leads=5, signs=5, delays=2
        ),
    ]
)
PERSPECTIVES_SHAPE: Final = (DRONES_EACH, PERSPECTIVE.itemsize // 4)
SECOND_CONTRACT: Final = Contract(version=2, inputs={"drones": PERSPECTIVES_SHAPE}, outputs=CONTRACT.outputs)
