"""The rules' numbers, and the records that hold a match, a view and an action.

Creatures are indexed by id less 4: twelve fish, then up to six monsters. A set of creatures or of
drones is an integer with one bit for each.
"""

from typing import Final

import numpy as np

from matchyard.games.interface import VIEW_HEADER

EDGE: Final = 9999  # The greatest x and y
MAX_TURNS: Final = 200
SEATS: Final = 2
DRONES_EACH: Final = 2
DRONES: Final = 4
FISH: Final = 12
MAX_MONSTERS: Final = 6
MAX_CREATURES: Final = 18
FIRST_CREATURE_ID: Final = 4
ALL_FISH: Final = (1 << FISH) - 1

DRONE_SPEED: Final = 600
SINK_SPEED: Final = 300
EMERGENCY_SPEED: Final = 300
SAVE_DEPTH: Final = 500
DIM_RADIUS: Final = 800
LIT_RADIUS: Final = 2000
MONSTER_WARNING: Final = 300  # How far beyond the light a monster is reported
BATTERY_MAX: Final = 30
LIGHT_COST: Final = 5

FISH_MARGIN: Final = 1000  # At the start: from the sides, the top of the band, the middle and other fish
FISH_DEPTH_RANGE: Final = 500
CALM_SPEED: Final = 200
FLEE_SPEED: Final = 400
HEARING_RADIUS: Final = 1400
AVOID_RADIUS: Final = 600
CHASE_SPEED: Final = 540
CRUISE_SPEED: Final = 270
AVOID_SPEED: Final = 200
HIT_RADIUS: Final = 500
MONSTER_TOP: Final = 2500

FISH_TYPE: Final = np.array([0, 0, 1, 1, 2, 2, 0, 0, 1, 1, 2, 2], np.int64)
FISH_COLOUR: Final = np.array([0, 1, 0, 1, 0, 1, 2, 3, 2, 3, 2, 3], np.int64)
BAND_TOP: Final = 2500 * (FISH_TYPE + 1)
BAND_BOTTOM: Final = np.minimum(BAND_TOP + 2500, EDGE)

# A set of fish that also remembers the order in which they joined, as the protocol shows it.
FISH_LIST: Final = np.dtype([("bits", np.int32), ("count", np.int32), ("order", np.int8, FISH)])
DRONE: Final = np.dtype(
    [
        ("id", np.int32),
        ("x", np.int32),
        ("y", np.int32),
        ("emergency", np.int32),
        ("battery", np.int32),
        ("scans", FISH_LIST),
    ]
)
CREATURE: Final = np.dtype([("x", np.int32), ("y", np.int32), ("vx", np.int32), ("vy", np.int32)])

# Everything by seat or by drone lists the viewer's own first.
VIEW: Final = np.dtype(
    [
        *VIEW_HEADER,
        ("scores", np.int32, SEATS),
        ("saved", FISH_LIST, SEATS),
        ("drones", DRONE, DRONES),
        ("creature_count", np.int32),
        ("present", np.int32),  # The creatures on the map
        ("visible", np.int32),
        ("seen", FISH_LIST),  # The visible fish
        ("creatures", CREATURE, MAX_CREATURES),  # Zeros unless visible
        ("right", np.int32, DRONES_EACH),  # Radar: the creatures whose x is greater than the drone's
        ("below", np.int32, DRONES_EACH),
    ]
)
ACTION: Final = np.dtype(
    [
        ("x", np.int32, DRONES_EACH),
        ("y", np.int32, DRONES_EACH),
        ("move", np.uint8, DRONES_EACH),  # 0 is WAIT
        ("light", np.uint8, DRONES_EACH),
        ("valid_lines", np.int32),  # Read only with a fault: the lines before it still apply
    ]
)

HEADING_KINDS: Final = 10  # Signs of the two axes, and WAIT
TALLY: Final = np.dtype(
    [
        ("headings", np.int32, HEADING_KINDS),
        ("depth", np.int32),
        ("spread", np.int32),
        ("lights", np.int32),
        ("hits", np.int32),
        ("first_save_turn", np.int32),
        ("fish_pushed_out", np.int32),
    ]
)
ENGINE: Final = np.dtype(
    [("vx", np.int32), ("vy", np.int32), ("running", np.int32), ("wants_light", np.int32)]
)

# Drones are kept in the order that the referee treats them: ids 0, 2, 1, 3.
MATCH: Final = np.dtype(
    [
        ("turn", np.int32),
        ("scores", np.int32, SEATS),
        ("saved", FISH_LIST, SEATS),
        ("seen", FISH_LIST, SEATS),
        ("drones", DRONE, DRONES),
        ("engines", ENGINE, DRONES),
        ("lit", np.int32),  # The drones whose strong light was on in the last turn
        ("creature_count", np.int32),
        ("present", np.int32),
        ("creatures", CREATURE, MAX_CREATURES),
        ("tallies", TALLY, SEATS),
    ]
)
