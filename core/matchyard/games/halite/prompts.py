"""The text that a Halite III program reads."""

import json
from typing import Any, Final

import numpy as np

from matchyard.games.halite import layout
from matchyard.games.halite.maps import LEAST_PEAK, MOST_PEAK, PERSISTENCE, default_side
from matchyard.games.interface import Records
from matchyard.games.text import LINE_FEED, SPACE, Text, write_integer
from matchyard.jit import kernel

# A line for each ship or dropoff, and one for each changed cell; the opening's map is shorter.
LONGEST_PROMPT: Final = 48 * layout.MOST_SHIPS
SHORT_WORD_BYTES: Final = 4
SHORT_WORDS: Final = np.array([list(b"%-4d" % number) for number in range(1000)], np.uint8)


def game_constants(seed: int, last_turn: int) -> dict[str, Any]:
    """The engine's constants, in its order. Those of captures and the dropoff penalty have no effect."""
    return {
        "CAPTURE_ENABLED": False,
        "CAPTURE_RADIUS": 3,
        "DEFAULT_MAP_HEIGHT": default_side(seed),
        "DEFAULT_MAP_WIDTH": default_side(seed),
        "DROPOFF_COST": layout.DROPOFF_COST,
        "DROPOFF_PENALTY_RATIO": 4,
        "EXTRACT_RATIO": layout.EXTRACT_RATIO,
        "FACTOR_EXP_1": 2.0,
        "FACTOR_EXP_2": 2.0,
        "INITIAL_ENERGY": layout.STARTING_BANK,
        "INSPIRATION_ENABLED": True,
        "INSPIRATION_RADIUS": layout.INSPIRATION_RADIUS,
        "INSPIRATION_SHIP_COUNT": layout.INSPIRING_SHIPS,
        "INSPIRED_BONUS_MULTIPLIER": layout.INSPIRED_GAIN - 1.0,
        "INSPIRED_EXTRACT_RATIO": layout.EXTRACT_RATIO,
        "INSPIRED_MOVE_COST_RATIO": layout.MOVE_COST_RATIO,
        "MAX_CELL_PRODUCTION": MOST_PEAK,
        "MAX_ENERGY": layout.FULL_CARGO,
        "MAX_PLAYERS": 16,
        "MAX_TURNS": last_turn,
        "MAX_TURN_THRESHOLD": layout.CONTEST_SIDES[-1],
        "MIN_CELL_PRODUCTION": LEAST_PEAK,
        "MIN_TURNS": layout.FEWEST_TURNS,
        "MIN_TURN_THRESHOLD": layout.CONTEST_SIDES[0],
        "MOVE_COST_RATIO": layout.MOVE_COST_RATIO,
        "NEW_ENTITY_ENERGY_COST": layout.SHIP_COST,
        "PERSISTENCE": PERSISTENCE,
        "SHIPS_ABOVE_FOR_CAPTURE": 3,
        "STRICT_ERRORS": False,
    }


def constants_line(view: np.void) -> bytes:
    seed, size = int(view["seed"]), int(view["size"])
    constants = game_constants(seed, int(view["last_turn"]))
    constants |= {"game_seed": seed, "map_height": size, "map_width": size}
    return json.dumps(constants, separators=(",", ":")).encode() + b"\n"


@kernel
def write_prompt(views: Records, text: Text) -> int:
    """Write the first view's text, all but the constants line, and return its length."""
    view = views[0]
    return _write_turn(view, text) if view["turn"] else _write_opening(view, text)


@kernel
def _write_opening(view: np.void, text: Text) -> int:
    at = _write_pair(text, 0, view["seats"], np.int64(view["seat"]))
    for seat in range(view["seats"]):
        at = _write_structure(text, at, seat, view["structures"][seat])
    at = _write_pair(text, at, view["size"], view["size"])
    for y in range(view["size"]):
        for x in range(view["size"]):
            at = _write_word(text, at, np.int64(view["halite"][y, x]))
        text[at] = LINE_FEED
        at += 1
    return at


@kernel
def _write_turn(view: np.void, text: Text) -> int:
    at = _end_line(text, _write_word(text, 0, np.int64(view["turn"])))
    for seat in range(view["seats"]):
        at = _write_player(view, seat, text, at)
    at = _end_line(text, _write_word(text, at, view["changed_count"]))
    for i in range(view["changed_count"]):
        x, y = np.int64(view["changed"][i]["x"]), np.int64(view["changed"][i]["y"])
        at = _write_pair(text, _write_word(text, at, x), y, np.int64(view["halite"][y, x]))
    return at


@kernel
def _write_player(view: np.void, seat: int, text: Text, at: int) -> int:
    ships, dropoffs, seats = 0, 0, view["seats"]
    for i in range(view["ship_count"]):
        ships += view["ships"][i]["owner"] == seat
    for i in range(seats, view["structure_count"]):
        dropoffs += view["structures"][i]["owner"] == seat
    at = _write_word(text, _write_word(text, at, seat), ships)
    at = _write_pair(text, at, dropoffs, view["banks"][seat])
    for i in range(view["ship_count"]):
        ship = view["ships"][i]
        if ship["owner"] == seat:
            for number in (ship["id"], ship["x"], ship["y"], ship["cargo"]):
                at = _write_word(text, at, np.int64(number))
            _end_line(text, at)
    for i in range(seats, view["structure_count"]):
        if view["structures"][i]["owner"] == seat:
            at = _write_structure(text, at, i - seats, view["structures"][i])
    return at


@kernel
def _write_structure(text: Text, at: int, label: int, structure: np.void) -> int:
    return _write_pair(text, _write_word(text, at, label), np.int64(structure["x"]), np.int64(structure["y"]))


@kernel
def _write_pair(text: Text, at: int, first: Any, second: Any) -> int:
    """Write the last two numbers of a line."""
    return _end_line(text, _write_word(text, _write_word(text, at, first), second))


@kernel
def _write_word(text: Text, at: int, number: Any) -> int:
    """Write a number that is not negative, and a space. Nearly all are short: copying beats dividing."""
    if number >= len(SHORT_WORDS):
        return write_integer(text, at, number, SPACE)
    for i in range(SHORT_WORD_BYTES):
        text[np.uint64(at + i)] = SHORT_WORDS[np.uint64(number), i]
    return int(at + 2 + (number >= 10) + (number >= 100))


@kernel
def _end_line(text: Text, at: int) -> int:
    text[at - 1] = LINE_FEED
    return at
