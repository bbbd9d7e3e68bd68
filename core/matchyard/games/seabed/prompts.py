"""Writes a view as the text that a bot reads."""

from typing import Final

import numpy as np

from matchyard.games.interface import Records
from matchyard.games.seabed.layout import (
    ALL_FISH,
    DRONES,
    DRONES_EACH,
    FIRST_CREATURE_ID,
    FISH,
    FISH_COLOUR,
    FISH_TYPE,
    SEATS,
)
from matchyard.games.seabed.motion import has
from matchyard.games.seabed.scoring import SIZE
from matchyard.games.text import LINE_FEED, SPACE, Text, write_integer
from matchyard.jit import kernel

MAX_PROMPT_BYTES: Final = 2048  # Over 1,400 is impossible
TOP_OR_BOTTOM: Final = tuple(b"TB")
LEFT_OR_RIGHT: Final = tuple(b"LR")


@kernel
def write_prompt(views: Records, text: Text) -> int:
    """Write the text for `views[0]`, and return its length."""
    view = views[0]
    at = 0
    if view["turn"] == 0:
        at = _write_creature_kinds(view, text, at)
    for side in range(SEATS):
        at = _line(text, at, view["scores"][side])
    for side in range(SEATS):
        saved = view["saved"][side]
        at = _line(text, at, saved["count"])
        for i in range(saved["count"]):
            at = _line(text, at, FIRST_CREATURE_ID + saved["order"][i])
    at = _write_drones(view["drones"], text, at)
    at = _write_scans(view["drones"], text, at)
    at = _write_visible(view, text, at)
    return _write_radar(view, text, at)


@kernel
def _write_creature_kinds(view: np.void, text: Text, at: int) -> int:
    at = _line(text, at, view["creature_count"])
    for i in range(view["creature_count"]):
        at = _word(text, at, FIRST_CREATURE_ID + i)
        at = _word(text, at, FISH_COLOUR[i] if i < FISH else -1)
        at = _line(text, at, FISH_TYPE[i] if i < FISH else -1)
    return at


@kernel
def _write_drones(drones: Records, text: Text, at: int) -> int:
    for i in range(DRONES):
        drone = drones[i]
        if i % DRONES_EACH == 0:
            at = _line(text, at, DRONES_EACH)
        for value in (drone["id"], drone["x"], drone["y"], drone["emergency"]):
            at = _word(text, at, value)
        at = _line(text, at, drone["battery"])
    return at


@kernel
def _write_scans(drones: Records, text: Text, at: int) -> int:
    total = 0
    for i in range(DRONES):
        total += drones[i]["scans"]["count"]
    at = _line(text, at, total)
    for i in range(DRONES):
        scans = drones[i]["scans"]
        for place in range(scans["count"]):
            at = _word(text, at, drones[i]["id"])
            at = _line(text, at, FIRST_CREATURE_ID + scans["order"][place])
    return at


@kernel
def _write_visible(view: np.void, text: Text, at: int) -> int:
    seen = view["seen"]
    at = _line(text, at, seen["count"] + SIZE[view["visible"] >> FISH])
    for place in range(seen["count"]):
        at = _write_creature(view, seen["order"][place], text, at)
    for monster in range(FISH, view["creature_count"]):
        if has(view["visible"], monster):
            at = _write_creature(view, monster, text, at)
    return at


@kernel
def _write_creature(view: np.void, index: int, text: Text, at: int) -> int:
    creature = view["creatures"][index]
    at = _word(text, at, FIRST_CREATURE_ID + index)
    for value in (creature["x"], creature["y"], creature["vx"]):
        at = _word(text, at, value)
    return _line(text, at, creature["vy"])


@kernel
def _write_radar(view: np.void, text: Text, at: int) -> int:
    at = _line(text, at, DRONES_EACH * (SIZE[view["present"] & ALL_FISH] + view["creature_count"] - FISH))
    for drone in range(DRONES_EACH):
        for i in range(view["creature_count"]):
            if has(view["present"], i):
                at = _word(text, at, view["drones"][drone]["id"])
                at = _word(text, at, FIRST_CREATURE_ID + i)
                text[at] = TOP_OR_BOTTOM[view["below"][drone] >> i & 1]
                text[at + 1] = LEFT_OR_RIGHT[view["right"][drone] >> i & 1]
                text[at + 2] = LINE_FEED
                at += 3
    return at


@kernel
def _word(text: Text, at: int, value: int) -> int:
    return write_integer(text, at, value, SPACE)


@kernel
def _line(text: Text, at: int, value: int) -> int:
    return write_integer(text, at, value, LINE_FEED)
