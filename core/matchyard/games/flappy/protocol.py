"""The text that a Flappy Bird program reads and writes."""

from typing import Final

import numpy as np

from matchyard.games.flappy.state import MOST_BARS, PHYSICS
from matchyard.games.interface import Dialogue, Records, Reply
from matchyard.games.text import LINE_FEED, SPACE, Text, write_integer
from matchyard.jit import kernel

LONGEST_LINE: Final = 32
PADDING: Final = b" \t\r\n"


class FlappyDialogue(Dialogue):
    def __init__(self, setting: str) -> None:
        physics = PHYSICS[setting]
        self._opening = (
            f"{setting} {physics.turns} {physics.gravity} {physics.push} {physics.speed}\n".encode()
        )
        self._text = np.empty(LONGEST_LINE * (1 + MOST_BARS), np.uint8)

    def prompt(self, view: Records) -> bytes:
        text = self._text[: _write_turn(view, self._text)].tobytes()
        return self._opening + text if text.startswith(b"1 ") else text

    def parse(self, view: Records, pending: bytearray, action: Records) -> Reply:
        end = pending.find(LINE_FEED) + 1
        if not end:
            return Reply.INCOMPLETE
        line = pending[:end].strip(PADDING)
        del pending[:end]
        if line == b"1":
            action["jump"] = 1
        elif line != b"0":
            return Reply.INVALID
        return Reply.COMPLETE

    def phrase(self, view: Records, action: Records) -> bytes:
        return b"%d\n" % action["jump"][0]


@kernel
def _write_turn(views: Records, text: Text) -> int:
    view = views[0]
    at = write_integer(text, 0, view["turn"] + 1, SPACE)
    for number in (view["y"], view["v"], view["score"]):
        at = write_integer(text, at, number, SPACE)
    at = write_integer(text, at, view["bar_count"], LINE_FEED)
    for bar in view["bars"][: view["bar_count"]]:
        for edge in (bar["left"], bar["right"], bar["height"]):
            at = write_integer(text, at, edge, SPACE)
        at = write_integer(text, at, bar["side"], LINE_FEED)
    return at
