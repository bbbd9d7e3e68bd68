"""Conditions on the facts of a match, such as `size>=48`."""

import math
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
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
TRUTHS: Final = {"false": 0, "true": 1}
VALUES_REMEMBERED: Final = 4096
TEXTS_NAMED: Final = 8
MOST_CONDITIONS: Final = 8
CONDITION: Final = re.compile(rf"([^<>=!]+)({'|'.join(COMPARISONS)})([^<>=!].*)")
# Where a value ends and another name and comparison begin
BETWEEN_CONDITIONS: Final = re.compile(
    r"(?:\s*[,;&]+\s*|\s+and\s+)(?=[^<>=!,;&]+[<>=!])|(?<![<>=\s])\s+(?=[^\s<>=!,;&]+\s*[<>=!])",
    re.IGNORECASE,
)


def parse_conditions(texts: Iterable[str]) -> frozenset["Condition"]:
    """Each text may hold several, with spaces, commas or "and" between them."""
    parts = [part for text in texts if text.strip() for part in _split(text.strip(" ,;"))]
    if len(parts) > MOST_CONDITIONS:
        raise InvalidInputError(f"Give up to {MOST_CONDITIONS} conditions.")
    return frozenset(map(Condition.parse, parts))


def _split(text: str) -> list[str]:
    parts: list[str] = []
    for part in BETWEEN_CONDITIONS.split(text):
        if parts and not re.search("[<>=]", parts[-1]):  # A name of several words
            part = f"{parts.pop()} {part}"
        parts.append(part)
    return parts


@dataclass
class _Seen:
    """What a condition has met, by which a mistake is told from a filter that no match happens to pass."""

    numbers: bool = False
    texts: set[str] = field(default_factory=set)  # The first few
    its_value: bool = False


@dataclass(frozen=True)
class Condition:
    name: str
    comparison: str
    value: float | str
    _seen: _Seen = field(default_factory=_Seen, compare=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        found = CONDITION.fullmatch(text.strip())
        if found is None:
            raise InvalidInputError(f"Expected a condition such as size>=48 or map=desert, not {text!r}.")
        return cls(found[1].strip(), found[2], _understood(found[3].strip().strip("\"'")))

    def check_value(self) -> None:
        """Against the values of the fact that `holds` has met."""
        seen, is_text = self._seen, isinstance(self.value, str)
        if is_text and seen.numbers and not seen.texts:
            raise InvalidInputError(f"The fact {self.name!r} is a number, and {self.value!r} is not.")
        is_unheard_of = self.comparison in ("=", "==", "!=") and not seen.its_value
        if seen.texts and (is_unheard_of if is_text else not seen.numbers):
            known = ", ".join(sorted(seen.texts)) + " and more" * (len(seen.texts) == TEXTS_NAMED)
            raise InvalidInputError(f"The fact {self.name!r} is never {self.value!r}. Its values: {known}.")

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
        if not any(by_match):
            return None
        return np.array([sum(map(self._remembered, values)) > 0 for values in by_match])

    def _holds_for_each(self, values: list[Fact | None]) -> NDArray[np.bool_]:
        return np.fromiter(map(self._remembered, values), np.bool_, len(values))

    @cached_property
    def _remembered(self) -> Callable[[Fact | None], bool]:
        return lru_cache(VALUES_REMEMBERED)(self._holds_for)

    def _holds_for(self, fact: Fact | None) -> bool:
        if fact is None:
            return False
        value = _understood(fact) if isinstance(fact, str) else fact
        self._seen.its_value |= value == self.value
        if not isinstance(value, str):
            self._seen.numbers = True
        elif len(self._seen.texts) < TEXTS_NAMED:
            self._seen.texts.add(value)
        if isinstance(value, str) != isinstance(self.value, str):
            return self.comparison == "!="
        return bool(COMPARISONS[self.comparison](value, self.value))


def _understood(text: str) -> float | str:
    try:
        number = int(text) if text.lstrip("-").isdecimal() else float(text)
    except ValueError:
        return TRUTHS.get(text.casefold(), text)
    return text if isinstance(number, float) and math.isnan(number) else number


def facts_in_details(details: bytes) -> set[str]:
    """The names that a condition may use beside a batch's own facts."""
    columns = unpack_json(details)
    names = {name for seats in columns.get("seat_facts", ()) for facts in seats or () for name in facts}
    return names | ({"turns"} & columns.keys())
