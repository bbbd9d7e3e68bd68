"""Flappy Bird's constants, and the records that hold a match, a view and an action."""

from typing import Final, Literal, NamedTuple

import numpy as np

from matchyard.games.interface import VIEW_HEADER
from matchyard.validation import Settings

CEILING: Final = 1000  # The floor is at 0
BIRD_X: Final = 500
START_Y: Final = 500
BIRTH_X: Final = 1000  # Of a new bar's left edge
BAR_WIDTH: Final = 100
STANDING: Final = 1  # A bar's side; one that hangs has 0
MOST_BIRDS: Final = 4
MOST_BARS: Final = 22  # In `classic` a bar lives 22 turns, and one may be born in each


class Physics(NamedTuple):
    turns: int
    gravity: int
    push: int
    speed: int  # Of the bars
    hard: bool


PHYSICS: Final = {
    "classic": Physics(turns=1000, gravity=50, push=100, speed=50, hard=False),
    "hard": Physics(turns=2000, gravity=2, push=4, speed=25, hard=True),
}


class FlappyOptions(Settings):
    setting: Literal["classic", "hard"] = "classic"


BAR: Final = np.dtype([("left", np.int16), ("right", np.int16), ("height", np.int16), ("side", np.int16)])

BIRD: Final = np.dtype(
    [
        ("y", np.int32),
        ("v", np.int32),
        ("score", np.int32),
        ("survived", np.int32),  # Turns
        # The rest only describe its behaviour, as sums over the turns that it survived.
        ("jumps", np.int32),
        ("heights", np.int32),
        ("speeds", np.int32),
        ("bars_passed", np.int32),
        ("clearances", np.int32),
    ]
)

MATCH: Final = np.dtype(
    [
        ("seed", np.uint64),
        ("turn", np.int32),  # Turns played
        ("bars_drawn", np.int32),
        ("next_birth", np.int32),
        ("bar_count", np.int32),
        ("next_bar", BAR),
        ("bars", BAR, (MOST_BARS,)),  # Oldest first
        ("birds", BIRD, (MOST_BIRDS,)),
    ]
)

VIEW: Final = np.dtype(
    [
        *VIEW_HEADER,
        ("y", np.int32),
        ("v", np.int32),
        ("score", np.int32),
        ("bar_count", np.int32),
        ("bars", BAR, (MOST_BARS,)),  # Shuffled, as in the protocol
    ]
)

ACTION: Final = np.dtype([("jump", np.uint8)])  # 1 jumps and 0 falls; any other value is a fault
