"""Reads the tags that psyleague and CG Arena taught bots to print on stderr."""

import math
import re
from contextlib import suppress
from typing import Final

from matchyard.results import Fact

TAG: Final = re.compile(
    r"^[ \t]*\[(TDATA|PDATA\+?)\](?:\[(\d{1,5})\])?[ \t]*([\w.-]{1,48})[ \t]*=([^\n]*)",
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)
NUMBER: Final = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
MAX_NAMES: Final = 32  # For the match and for each seat. Names without a turn may take twice as many.
MAX_TEXT: Final = 100
MAX_EXACT_INTEGER: Final = 2**63 - 1


class Tags:
    """`[TDATA] size = 16` is about the match and `[PDATA] depth = 4` about a seat; `[PDATA+]` adds up.

    A value for one turn, `[PDATA][9] gold = 2.5`, is named `gold_t9`.
    """

    def __init__(self, seats: int, *, first_wins: bool = False) -> None:
        self.match: dict[str, Fact] = {}
        self.seats: list[dict[str, Fact]] = [{} for _ in range(seats)]
        self._first_wins = first_wins

    def read(self, seat: int, text: str) -> None:
        """Take in whole lines of a seat's stderr."""
        for tag, turn, name, written in TAG.findall(text):
            facts = self.match if tag.upper() == "TDATA" else self.seats[seat]
            name = f"{name}_t{int(turn)}" if turn else name
            value = parse_fact(written)
            if name not in facts:
                if len(facts) >= MAX_NAMES * (1 if turn else 2):
                    continue
                facts[name] = value
            elif tag.endswith("+"):
                if not isinstance(before := facts[name], str) and not isinstance(value, str):
                    facts[name] = parse_fact(str(before + value))
            elif not self._first_wins:
                facts[name] = value


def parse_fact(written: str) -> Fact:
    """An integer if it can be, else a finite number, else text."""
    text = "".join(filter(str.isprintable, written.strip()[:MAX_TEXT]))
    if not NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        return text
    with suppress(ValueError):
        if abs(int(text)) <= MAX_EXACT_INTEGER:
            return int(text)
    return float(text)
