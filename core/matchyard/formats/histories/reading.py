"""Reads a history in any of the text formats, telling them apart by their first lines."""

import io
from collections.abc import Iterator
from itertools import chain, islice, takewhile
from typing import IO, Final

from matchyard.errors import InvalidInputError
from matchyard.formats.histories.cells import read_rows
from matchyard.formats.histories.crosstable import opens_a_table, read_crosstable
from matchyard.formats.histories.lines import looks_like_a_match, read_lines
from matchyard.formats.histories.match_rows import read_header, read_match_rows
from matchyard.formats.histories.pgn import opens_pgn, read_pgn
from matchyard.formats.histories.records import PastMatch, at_line, brief

OPENING_LINES: Final = 20  # A title or notes may stand above a CSV header.
LONGEST_LINE: Final = 1_000_000
WIDEST_TABLE: Final = 200  # In which the column of names is sought
DELIMITERS: Final = ",;\t|"


def read_history(file: IO[bytes], games_per_pair: int | None = None) -> Iterator[PastMatch]:
    """The matches in order. It raises on reaching a bad line, so store nothing until it has ended."""
    rest = _text_lines(file)
    opening = list(islice(rest, OPENING_LINES))
    lines = chain(opening, rest)
    number, first = next(((number, line) for number, line in enumerate(opening, 1) if line.strip()), (0, ""))
    if opens_pgn(first) and games_per_pair is None:
        return read_pgn(lines)
    before_json = list(takewhile(lambda line: not line.lstrip().startswith("{"), opening))
    if matches := _read_csv(before_json, lines, games_per_pair):
        return matches
    if games_per_pair is not None:
        raise InvalidInputError(
            "--games-per-pair is for a square CSV table of win rates, whose first row and first column "
            "hold the same names. This file has none."
        )
    if not first or any(map(looks_like_a_match, opening)):
        return read_lines(lines)
    problem = (
        f"{brief(first.strip())} is neither a match as one JSON object, a line of psyleague's, "
        "nor a CSV header such as 'player1,player2,rank1,rank2'"
    )
    raise at_line(number, problem)


def _read_csv(
    opening: list[str], lines: Iterator[str], games_per_pair: int | None
) -> Iterator[PastMatch] | None:
    for delimiter in DELIMITERS:
        top = list(read_rows(opening, delimiter))
        for index, (number, titles) in enumerate(top):
            rows = islice(read_rows(lines, delimiter), index + 1, None)
            # The names stand first, unless the user has said that it is a table.
            for column in range(min(len(titles), WIDEST_TABLE) if games_per_pair else 1):
                first, *below = (_to_front(cells, column) for _, cells in top[index:])
                if opens_a_table(first, below):
                    turned = ((line, _to_front(cells, column)) for line, cells in rows)
                    return read_crosstable(first, turned, games_per_pair)
            try:
                header = None if games_per_pair else read_header(titles, points_may_group=delimiter == ";")
            except InvalidInputError as error:
                raise at_line(number, error) from None
            if header:
                return read_match_rows(header, rows)
    return None


def _to_front(cells: list[str], column: int) -> list[str]:
    return [*(cells[column : column + 1] or [""]), *cells[:column], *cells[column + 1 :]]


def _text_lines(file: IO[bytes]) -> Iterator[str]:
    # Bad bytes become surrogates, so that the line that holds them can be named.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape", newline="")
    for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE + 1), ""), 1):
        if len(line) > LONGEST_LINE:
            raise at_line(number, f"it is longer than {LONGEST_LINE:,} characters")
        try:
            is_text = b"\0" not in line.encode()
        except UnicodeEncodeError:
            is_text = False
        if not is_text:
            raise at_line(
                number, "it is not UTF-8 text, so save the file as UTF-8 (in a spreadsheet, as CSV UTF-8)"
            )
        yield line
