"""Cells of CSV files: numbers as spreadsheets spell them, and text that they must not run."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import Final, TypeAlias

from matchyard.errors import InvalidInputError
from matchyard.formats.histories.records import at_line, brief

Rows: TypeAlias = Iterator[tuple[int, list[str]]]  # Each with the number of its line

# A spreadsheet runs a cell that starts so. Leading apostrophes match too, so that escaping can be undone.
FORMULA: Final = re.compile(r"'*[=+\-@\t\r]")
MAYBE_THOUSANDS: Final = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# Digits in threes, set apart by a mark that cannot be the decimal one there.
GROUPED: Final = re.compile(
    r"[-+]?[1-9]\d{0,2}(?P<mark>[.,'\u2019\s])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?"
)
NUMBER: Final = re.compile(r"[-+]?(\d{1,19}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?")


def read_rows(lines: Iterable[str], delimiter: str) -> Rows:
    """The rows that hold anything, with their cells trimmed."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise at_line(reader.line_num, error) from None


def as_number(cell: str) -> int | float | None:
    """The number in a cell, with a decimal point or comma. None if it holds none, or is ambiguous."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    text = cell.replace(",", ".")
    if not NUMBER.fullmatch(text):
        grouped = GROUPED.fullmatch(cell)
        return as_number(cell.replace(grouped["mark"], "").replace(",", ".")) if grouped else None
    if MAYBE_THOUSANDS.fullmatch(cell):
        return None
    return int(text) if text.lstrip("+-").isdecimal() and abs(int(text)) < 2**63 else float(text)


def number(cell: str, column: str, *, points_may_group: bool = False) -> int | float:
    cell = cell.replace("\N{MINUS SIGN}", "-")
    with_commas = cell.replace(".", ",") if points_may_group else cell
    if MAYBE_THOUSANDS.fullmatch(with_commas):
        plain, decimal = with_commas.replace(",", ""), cell.replace(",", ".")
        raise InvalidInputError(f"{column} is {cell!r}, which is ambiguous: write {plain} or {decimal}0")
    if (value := as_number(cell)) is None:
        raise InvalidInputError(f"{column} must be a number, not {brief(cell)}")
    return value


def escape(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
