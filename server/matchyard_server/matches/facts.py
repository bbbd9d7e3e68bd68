"""The facts of many matches, with each different value kept once so that a condition tests it once."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, compress
from typing import Any, Final, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from matchyard.results import Fact
from matchyard.stats.pairs import EMPTY_SEAT
from matchyard_server.matches.columns import unpack_json

TRUTHS: Final = {"false": 0, "true": 1}
LARGEST_EXACT_FLOAT: Final = 2**53
WHOLE_NUMBERS: Final = range(-(2**63), 2**63)


class FactColumn(NamedTuple):
    """One fact. A match has a value for each seat that gave one, so it may have none or several."""

    numbers: NDArray[np.int64 | np.float64]  # Sorted
    others: list[Fact]  # Texts, and numbers that the array could not hold exactly
    codes: NDArray[np.unsignedinteger]  # For each value, its place among the numbers and then the others
    rows: NDArray[np.integer] | None  # For each value, its match. None if every match has just one

    @classmethod
    def of(cls, values: Sequence[Fact], rows: NDArray[np.integer] | None) -> Self:
        meanings = {value: understood(value) if isinstance(value, str) else value for value in set(values)}
        numeric = {value for value in meanings.values() if not isinstance(value, str)}
        is_whole = all(isinstance(value, int) and value in WHOLE_NUMBERS for value in numeric)
        numbers = sorted(value for value in numeric if is_whole or abs(value) <= LARGEST_EXACT_FLOAT)
        others = sorted(set(meanings.values()).difference(numbers), key=str)
        places = {value: place for place, value in enumerate([*numbers, *others])}
        code_of = {value: places[meaning] for value, meaning in meanings.items()}
        codes = np.fromiter(map(code_of.__getitem__, values), code_type(len(places)), len(values))
        return cls(np.array(numbers, "<i8" if is_whole else "<f8"), others, codes, rows)


def code_type(different: int) -> np.dtype[Any]:
    return np.min_scalar_type(different).newbyteorder("<")


def understood(text: str) -> float | str:
    try:
        number = int(text) if text.lstrip("-").isdecimal() else float(text)
    except ValueError:
        return TRUTHS.get(text.casefold(), text)
    return text if isinstance(number, float) and math.isnan(number) else number


class FactGatherer:
    """Joins the facts of batches. A match's own fact hides those of its seats that have the same name."""

    def __init__(self, wanted: Collection[str] | None) -> None:
        self._wanted = wanted  # None for all
        self._parts = defaultdict[str, list[tuple[NDArray[np.integer], Sequence[Fact]]]](list)
        self.names: set[str] = set()  # Of all the facts, unless the wanted ones were found early
        self.matches = 0

    def add(self, entrants: NDArray[np.int32], facts: bytes, details: bytes) -> None:
        by_name = {"seats": (entrants != EMPTY_SEAT).sum(axis=1).tolist()} | unpack_json(facts)
        if self._wanted is None or not by_name.keys() >= set(self._wanted):  # The details are slow to read.
            columns = unpack_json(details)
            if "turns" in columns:
                by_name.setdefault("turns", columns["turns"])
            for name, (rows, values) in _of_seats(columns.get("seat_facts", ())).items():
                if name not in by_name:
                    self._keep(name, np.array(rows), values)
        for name, values in by_name.items():
            self._keep(name, np.arange(len(values)), values)
        self.matches += len(entrants)

    def columns(self) -> dict[str, FactColumn]:
        columns = {}
        for name, parts in self._parts.items():
            rows = np.concatenate([rows for rows, _ in parts])
            is_full = len(rows) == self.matches and (rows == np.arange(self.matches)).all()
            values = list(chain.from_iterable(values for _, values in parts))
            columns[name] = FactColumn.of(values, None if is_full else rows)
        return columns

    def _keep(self, name: str, rows: NDArray[np.integer], values: list[Any]) -> None:
        self.names.add(name)
        if self._wanted is None or name in self._wanted:
            if None in values:
                known = [value is not None for value in values]
                rows, values = rows[known], list(compress(values, known))
            self._parts[name].append((self.matches + rows, values))


def _of_seats(seat_facts: Sequence[list[dict[str, Fact]] | None]) -> dict[str, tuple[list[int], list[Fact]]]:
    """By name: the rows, and their values."""
    found = defaultdict[str, tuple[list[int], list[Fact]]](lambda: ([], []))
    for row, seats in enumerate(seat_facts):
        for facts in seats or ():
            for name, value in facts.items():
                rows, values = found[name]
                rows.append(row)
                values.append(value)
    return found
