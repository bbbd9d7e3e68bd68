"""One program's conversation with the referee, and the grammar of its commands."""

from typing import Final

import numpy as np

from matchyard.games.halite.layout import (
    BUILD,
    DIRECTION_LETTERS,
    MOST_COMMANDS,
    MOVES,
    NOBODY,
    ORDERS,
    SPAWN,
)
from matchyard.games.halite.prompts import LONGEST_PROMPT, constants_line, write_prompt
from matchyard.games.interface import Dialogue, Records, Reply
from matchyard.games.text import CARRIAGE_RETURN, LINE_FEED, MINUS, NINE, SPACE, ZERO, Text, write_integer
from matchyard.jit import kernel

SPAWN_LETTER, BUILD_LETTER, MOVE_LETTER, PLUS, TAB, NONSENSE = b"gcm+\t?"
DIRECTIONS: Final = np.frombuffer(DIRECTION_LETTERS.encode(), np.uint8)
LARGEST_ID: Final = np.iinfo(np.int16).max  # That an action can hold
LARGEST_NUMBER: Final = 2**63 - 1  # That the engine can read
NAME: Final = b"matchyard\n"


class HaliteDialogue(Dialogue):
    def __init__(self) -> None:
        self._buffer = bytearray(LONGEST_PROMPT)
        self._text, self._bytes = np.frombuffer(self._buffer, np.uint8), memoryview(self._buffer)

    def prompt(self, view: Records) -> bytes:
        text = self._bytes[: write_prompt(view, self._text)].tobytes()
        return text if view["turn"][0] else constants_line(view[0]) + text

    def parse(self, view: Records, pending: bytearray, action: Records) -> Reply:
        end = pending.find(LINE_FEED) + 1
        if not end:
            return Reply.INCOMPLETE
        well_formed = _read_reply(view, pending, action)
        del pending[:end]
        return Reply.COMPLETE if well_formed else Reply.INVALID

    def phrase(self, view: Records, action: Records) -> bytes:
        return self._bytes[: _write_commands(action, self._text)].tobytes() if view["turn"][0] else NAME


@kernel
def _read_reply(views: Records, line: Text, actions: Records) -> bool:
    """Scan a line byte by byte as the engine does, up to its LF. Return whether it is well formed."""
    if views[0]["turn"] == 0:
        return True  # Any name will do
    action, at = actions[0], _skip_blanks(line, 0)
    while line[at] != LINE_FEED:
        letter, ship_id, order = line[at], 0, SPAWN
        at = _skip_blanks(line, at + 1)
        if letter in (BUILD_LETTER, MOVE_LETTER):
            readable, ship_id, at = _read_id(line, at)
            if not readable:
                return bool(letter == BUILD_LETTER)  # The engine then drops the rest of the line
            order, at = BUILD, _skip_blanks(line, at)
        elif letter != SPAWN_LETTER:
            return False
        if letter == MOVE_LETTER:
            order = 0
            while order < MOVES and DIRECTIONS[order] != line[at]:
                order += 1
            if order == MOVES:
                return False
            at = _skip_blanks(line, at + 1)
        if action["count"] < MOST_COMMANDS:
            command = action["commands"][action["count"]]
            command["ship"], command["order"] = ship_id if abs(ship_id) <= LARGEST_ID else NOBODY, order
            action["count"] += 1
    return True


@kernel
def _skip_blanks(line: Text, at: int) -> int:
    while line[at] == SPACE or (TAB <= line[at] <= CARRIAGE_RETURN and line[at] != LINE_FEED):
        at += 1
    return at


@kernel
def _read_id(line: Text, at: int) -> tuple[bool, int, int]:
    """Whether a signed 64-bit integer stands here, its value, and the position after it."""
    negative = line[at] == MINUS
    first = at + 1 if negative or line[at] == PLUS else at
    at, magnitude = first, 0
    while ZERO <= line[at] <= NINE:
        digit = int(np.int64(line[at])) - ZERO
        if magnitude < LARGEST_NUMBER // 10 or (
            magnitude == LARGEST_NUMBER // 10 and digit <= LARGEST_NUMBER % 10 + negative
        ):
            magnitude = magnitude * 10 + min(digit, LARGEST_NUMBER - magnitude * 10)
        else:
            return False, 0, at
        at += 1
    return at > first, -magnitude if negative else magnitude, at


@kernel
def _write_commands(actions: Records, text: Text) -> int:
    """Write the first action as a line. What no command can say becomes a malformed line."""
    action, at = actions[0], 0
    sayable = 0 <= action["count"] <= MOST_COMMANDS
    for i in range(action["count"] if sayable else 0):
        order, ship_id = action["commands"][i]["order"], np.int64(action["commands"][i]["ship"])
        sayable &= 0 <= order < ORDERS
        text[at] = SPAWN_LETTER if order == SPAWN else BUILD_LETTER if order == BUILD else MOVE_LETTER
        text[at + 1] = SPACE
        at += 2
        if order != SPAWN:
            at = write_integer(text, at, int(ship_id), SPACE)
        if 0 <= order < MOVES:
            text[at], text[at + 1] = DIRECTIONS[order], SPACE
            at += 2
    if not sayable:
        text[0], at = NONSENSE, 2
    at = max(at, 1)
    text[at - 1] = LINE_FEED
    return at
