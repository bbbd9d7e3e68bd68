"""A square CSV table of win rates, in which each cell is the row's score against the column."""

from collections.abc import Iterator
from itertools import permutations, repeat
from typing import Final

from matchyard.errors import InvalidInputError, TooLargeError
from matchyard.formats.histories.cells import Rows, as_number, number, unescape
from matchyard.formats.histories.records import MOST_MATCHES, PastMatch, at_line, brief, past_match

NOT_PLAYED: Final = {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "x", "n/a", "na", "nan", "null", "#n/a"}
# Opposite cells may have been sampled apart, but two sides cannot both win most of their games.
MOST_OPPOSITE_SUM: Final = 1.3


def opens_a_table(titles: list[str], next_rows: list[list[str]]) -> bool:
    """Do the rows below bear the names of these columns, each once, beside numbers?"""
    columns = {title.casefold() for title in titles[1:] if title}
    named = [row for row in next_rows if row[0].casefold() in columns]
    if not 2 <= len(named) == len({row[0] for row in named}):
        return False
    return not any(cell.casefold() in columns for row in named for cell in row[1:] if as_number(cell) is None)


def read_crosstable(titles: list[str], rows: Rows, games_per_pair: int | None) -> Iterator[PastMatch]:
    """The matches that would give these rates. A table that gained entrants starts with the same ones."""
    if games_per_pair is None:
        raise InvalidInputError(
            "This looks like a table of win rates, which does not say how sure they are. "
            "Give the number of games behind each cell with --games-per-pair N."
        )
    rates, lines = _read_rates([unescape(title) for title in titles], rows)
    names = list(lines)
    if len({frozenset(pair) for pair in rates}) * games_per_pair > MOST_MATCHES:
        raise TooLargeError(f"That table would make over {MOST_MATCHES:,} matches. Give fewer games a pair.")
    whole = _whole(rates)
    for (row, column), rate in rates.items():
        if not 0 <= rate <= whole:
            problem = (
                f"{row!r} against {column!r} is {rate:g}, but a win rate is from 0 to 1, or a percentage"
            )
            raise at_line(lines[row], problem)
    for index, second in enumerate(names):
        for first in names[:index]:
            try:
                forth, back = rates.get((first, second)), rates.get((second, first))
                yield from _pair_matches(first, second, forth, back, whole, games_per_pair)
            except InvalidInputError as error:
                raise at_line(lines[second], error) from None


def _read_rates(titles: list[str], rows: Rows) -> tuple[dict[tuple[str, str], float], dict[str, int]]:
    """The rates by row and column, and the line of each name."""
    columns: dict[str, int] = {}
    lines: dict[str, int] = {}
    table: dict[str, list[str]] = {}
    for line, cells in rows:
        name = unescape(cells[0])
        alike = [
            column for column, title in enumerate(titles) if column and title.casefold() == name.casefold()
        ]
        found = [column for column in alike if titles[column] == name] or alike
        if len(found) != 1 or found[0] in columns.values():
            raise at_line(line, f"{brief(name)} must have one row and one column")
        if any(cells[len(titles) :]):
            raise at_line(line, f"it has more cells than the header's {len(titles)}")
        columns[name], lines[name], table[name] = found[0], line, cells + [""] * (len(titles) - len(cells))
    for column in set(range(1, len(titles))) - set(columns.values()):
        # A column of remarks is harmless, but one of numbers may mean that the file was cut short.
        if any(as_number(cells[column].removesuffix("%")) is not None for cells in table.values()):
            raise InvalidInputError(f"The table is not square: {titles[column]!r} has a column but no row.")
    rates: dict[tuple[str, str], float] = {}
    for name, opponent in permutations(table, 2):
        if (cell := table[name][columns[opponent]]).lower() not in NOT_PLAYED:
            try:
                rate = number(cell.removesuffix("%").strip(), f"{name!r} against {opponent!r}")
            except InvalidInputError as error:
                raise at_line(lines[name], error) from None
            rates[name, opponent] = rate / 100 if cell.endswith("%") else rate
    return rates, lines


def _whole(rates: dict[tuple[str, str], float]) -> int:
    """100 for percentages without their sign, which give themselves away: opposite cells add up to it."""
    sums = [rate + rates[column, row] for (row, column), rate in rates.items() if (column, row) in rates]
    return 100 if sums and all(90 <= total <= 110 for total in sums) else 1


def _pair_matches(
    first: str, second: str, forth: float | None, back: float | None, whole: int, games: int
) -> Iterator[PastMatch]:
    if forth is not None and back is not None and forth + back > MOST_OPPOSITE_SUM * whole:
        raise InvalidInputError(f"{first!r} and {second!r} cannot win {forth:g} and {back:g} of their games")
    shares = [rate / whole for rate in (forth, None if back is None else whole - back) if rate is not None]
    if not shares:
        return
    points = sum(shares) / len(shares) * games
    draws = int(abs(points % 1 - 0.5) < 1e-9)  # Rounding a half would favour one side.
    wins = int(points) if draws else round(points)
    for ranks, count in (([1, 2], wins), ([1, 1], draws), ([2, 1], games - wins - draws)):
        yield from repeat(past_match([first, second], ranks), (count + 1) // 2)
        yield from repeat(past_match([second, first], ranks[::-1]), count // 2)
