"""Conditions on the facts of a match, such as `size>=48`."""

import operator
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Final, Self

import numpy as np
from numpy.typing import NDArray

from matchyard.errors import InvalidInputError
from matchyard.results import Fact
from matchyard_server.matches.facts import FactColumn, understood

COMPARISONS: Final[dict[str, Callable[[Any, Any], Any]]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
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
        return cls(found[1].strip(), found[2], understood(found[3].strip().strip("\"'")))

    def check_value(self) -> None:
        """Against the values of the fact that `holds` has met."""
        seen, is_text = self._seen, isinstance(self.value, str)
        if is_text and seen.numbers and not seen.texts:
            raise InvalidInputError(f"The fact {self.name!r} is a number, and {self.value!r} is not.")
        is_unheard_of = self.comparison in ("=", "==", "!=") and not seen.its_value
        if seen.texts and (is_unheard_of if is_text else not seen.numbers):
            known = ", ".join(sorted(seen.texts)) + " and more" * (len(seen.texts) == TEXTS_NAMED)
            raise InvalidInputError(f"The fact {self.name!r} is never {self.value!r}. Its values: {known}.")

    def holds(self, fact: FactColumn | None, matches: int) -> NDArray[np.bool_]:
        """For each match. A seat's own fact may hold for any seat."""
        passes = np.zeros(matches, np.bool_)
        if fact is None:
            return passes
        others = np.fromiter(map(self._holds_for, fact.others), np.bool_, len(fact.others))
        by_value = np.concatenate([self._holds_for_sorted(fact.numbers), others]).take(fact.codes)
        if fact.rows is None:
            return by_value
        passes[fact.rows.compress(by_value)] = True
        return passes

    def _holds_for_sorted(self, numbers: NDArray[Any]) -> NDArray[np.bool_]:
        self._seen.numbers |= len(numbers) > 0
        if isinstance(self.value, str):
            return np.full(len(numbers), self.comparison == "!=")
        # In Python's numbers, since NumPy would round a large integer to compare it with a float.
        start, end = (find(numbers, self.value, key=np.generic.item) for find in (bisect_left, bisect_right))
        self._seen.its_value |= start < end
        by_side = [COMPARISONS[self.comparison](side, 0) for side in (-1, 0, 1)]
        return np.repeat(by_side, [start, end - start, len(numbers) - end])

    def _holds_for(self, value: Fact) -> bool:
        self._seen.its_value |= value == self.value
        if not isinstance(value, str):
            self._seen.numbers = True
        elif len(self._seen.texts) < TEXTS_NAMED:
            self._seen.texts.add(value)
        if isinstance(value, str) != isinstance(self.value, str):
            return self.comparison == "!="
        return bool(COMPARISONS[self.comparison](value, self.value))
