"""Reads a bot's reply as the official referee does, and phrases an action as one."""

from typing import Final

import numpy as np

from matchyard.games.interface import Records, Reply
from matchyard.games.seabed.layout import DRONES_EACH
from matchyard.games.text import CARRIAGE_RETURN, LINE_FEED, SPACE, ZERO, Text, read_integer
from matchyard.jit import kernel

MAX_REPLY_BYTES: Final = 10_000
MOVE: Final = tuple(b"move")
WAIT: Final = tuple(b"wait")
LOWER_CASE_BIT: Final = 0x20
BLANKS: Final = tuple(b" \t\v\f")
INCOMPLETE, COMPLETE, INVALID = int(Reply.INCOMPLETE), int(Reply.COMPLETE), int(Reply.INVALID)


def phrase_action(action: np.void) -> str:
    lines = []
    for i in range(DRONES_EACH):
        lines.append(f"MOVE {action['x'][i]} {action['y'][i]}" if action["move"][i] else "WAIT")
        lines.append(" 1\n" if action["light"][i] else " 0\n")
    return "".join(lines)


@kernel
def read_reply(text: Text, after_carriage_return: bool, actions: Records) -> tuple[int, int]:
    """Read two commands into `actions[0]`, as (a Reply, the bytes taken).

    `after_carriage_return` says that the last reply ended with one, whose line feed may open `text`.
    """
    first = 1 if after_carriage_return and text[0] == LINE_FEED else 0
    first_end = _line_end(text, first)
    second = first_end + 1
    if second < len(text) and text[first_end] == CARRIAGE_RETURN and text[second] == LINE_FEED:
        second += 1
    second_end = _line_end(text, second)
    first_length = first_end - first + 1
    if second_end >= len(text):
        received = min(first_length, len(text) - first) + max(len(text) - second, 0)
        return (INCOMPLETE, 0) if received < MAX_REPLY_BYTES else (INVALID, len(text))
    if first_length + second_end - second + 1 > MAX_REPLY_BYTES:
        return INVALID, second_end + 1
    starts, ends = (first, second), (first_end, second_end)
    for line in range(DRONES_EACH):
        if not _read_command(text, starts[line], ends[line], actions[0], line):
            actions[0]["valid_lines"] = line
            return INVALID, second_end + 1
    return COMPLETE, second_end + 1


@kernel
def _line_end(text: Text, at: int) -> int:
    while at < len(text) and text[at] != LINE_FEED and text[at] != CARRIAGE_RETURN:
        at += 1
    return at


@kernel
def _read_command(text: Text, at: int, end: int, action: np.void, line: int) -> bool:
    while at < end and text[at] <= SPACE:
        at += 1
    while at < end and text[end - 1] <= SPACE:
        end -= 1
    move = _is_keyword(text, at, end, MOVE)
    if not move and not _is_keyword(text, at, end, WAIT):
        return False
    at += len(MOVE) + 1
    x = y = 0
    if move:
        x, at = _read_coordinate(text, at, end)
        y, at = _read_coordinate(text, at, end)
    if at >= end or not ZERO <= text[at] <= ZERO + 1 or (at + 1 < end and text[at + 1] not in BLANKS):
        return False
    action["move"][line], action["x"][line], action["y"][line] = move, x, y
    action["light"][line] = text[at] - ZERO
    return True


@kernel
def _is_keyword(text: Text, at: int, end: int, keyword: tuple[int, ...]) -> bool:
    found = at + len(keyword) < end and text[at + len(keyword)] == SPACE
    for i in range(len(keyword)):
        found = found and text[at + i] | LOWER_CASE_BIT == keyword[i]
    return bool(found)


@kernel
def _read_coordinate(text: Text, at: int, end: int) -> tuple[int, int]:
    """A 32-bit integer and one space, as (value, position after). Anything else skips to `end`."""
    value, after = read_integer(text, at, end)
    if at < after < end and text[after] == SPACE and -(1 << 31) <= value < 1 << 31:
        return value, after + 1
    return 0, end
