"""Conditions on the facts of a match, such as `size>=48`."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Final, Self

import numpy as np
from numpy.typing import NDArray

from matchyard.errors import InvalidInputError
from matchyard.results import Fact
from matchyard.stats.pairs import EMPTY_SEAT
from matchyard_server.matches.columns import unpack_json

COMPARISONS: Final[dict[str, Callable[[Any, Any], Any]]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
VALUES_REMEMBERED: Final = 4096
CONDITION: Final = re.compile(rf"([^<>=!]+)({'|'.join(COMPARISONS)})([^<>=!].*)")


@dataclass(frozen=True)
class Condition:
    name: str
    comparison: str
    value: float | str

    @classmethod
    def parse(cls, text: str) -> Self:
        found = CONDITION.fullmatch(text.strip())
        if found is None:
            raise InvalidInputError(f"Expected a condition such as size>=48 or map=desert, not {text!r}.")
        return cls(found[1].strip(), found[2], _as_number(found[3].strip()))

    def holds(
        self, entrants: NDArray[np.int32], facts: dict[str, Any], details: bytes
    ) -> NDArray[np.bool_] | None:
        """For each match of a batch; None if none has the fact. A seat's own may hold for any seat."""
        if self.name in facts:
            return self._holds_for_each(facts[self.name])
        if self.name == "seats":
            return self._holds_for_each((entrants != EMPTY_SEAT).sum(axis=1).tolist())
        columns = unpack_json(details)
        if self.name == "turns" and "turns" in columns:
            return self._holds_for_each(columns["turns"])
        by_match = [
            [facts[self.name] for facts in seats or () if self.name in facts]
            for seats in columns.get("seat_facts", ())
        ]
        return np.array([any(map(self._holds_for, values)) for values in by_match]) if any(by_match) else None

    def _holds_for_each(self, values: list[Fact | None]) -> NDArray[np.bool_]:
        return np.fromiter(map(self._remembered, values), np.bool_, len(values))

    @cached_property
    def _remembered(self) -> Callable[[Fact | None], bool]:
        return lru_cache(VALUES_REMEMBERED)(self._holds_for)

    def _holds_for(self, fact: Fact | None) -> bool:
        if fact is None:
            return False
        value = _as_number(fact) if isinstance(fact, str) else fact
        if isinstance(value, str) != isinstance(self.value, str):
            return self.comparison == "!="
        return bool(COMPARISONS[self.comparison](value, self.value))


def _as_number(text: str) -> float | str:
    try:
        return int(text) if text.lstrip("-").isdecimal() else float(text)
    except ValueError:
        return text
