"""CSV with a row for each match."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Final

import orjson

from matchyard.errors import InvalidInputError
from matchyard.formats.histories.cells import Rows, as_number, escape, number, unescape
from matchyard.formats.histories.records import PastMatch, at_line, brief, past_match

# Titles are compared in lower case, without spaces or punctuation.
SEAT_TITLE: Final = re.compile(
    r"(?P<before>player|bot|entrant|agent|name|p|rank|place|score|fault|error)(?P<seat>\d{1,2}|[a-d])"
    r"(?P<after>name|rank|place|score|fault|error)?"
)
ROLES: Final = {"rank": "rank", "place": "rank", "score": "score", "fault": "fault", "error": "fault"}
OTHER_TITLES: Final = {
    "a": "playera",
    "b": "playerb",
    "white": "player1",
    "black": "player2",
    "player": "player1",
    "opponent": "player2",
    "outcome": "result",
}
MATCH_TITLES: Final = {"seed", "turns", "result", "winner", "loser", "facts", "seatfacts"}
LIST_TITLES: Final = {
    "players": "player",
    "ranks": "rank",
    "scores": "score",
    "faults": "fault",
    "errors": "fault",
}
LIST_SEPARATOR: Final = re.compile(r"\s*[;|,]\s*")
DRAWS: Final = {"draw", "tie", "d", "0.5", "0,5", "1/2", "1/2-1/2", "½-½"}
RESULTS: Final = (
    dict.fromkeys(("1", "1.0", "1-0", "win", "w"), (1, 2))
    | dict.fromkeys(("0", "0.0", "0-1", "loss", "l"), (2, 1))
    | dict.fromkeys(DRAWS, (1, 1))
)
NO_FAULT: Final = {"", "0", "0.0", "false", "no", "none", "null", "n/a", "-"}
A_FAULT: Final = {"1", "1.0", "true", "yes"}


@dataclass
class Header:
    """Where each value is in a row."""

    titles: list[str]
    points_may_group: bool  # Where cells are split by semicolons, 1.200 may be 1200.
    seats: dict[str, dict[str, int]] = field(default_factory=dict)  # By seat's label, then by role
    lists: dict[str, int] = field(default_factory=dict)  # By role: one cell holds every seat's value
    match: dict[str, int] = field(default_factory=dict)
    facts: dict[str, int] = field(default_factory=dict)


def read_header(titles: list[str], *, points_may_group: bool) -> Header | None:
    """None if the row lacks columns for the players or for the result."""
    header = Header(titles, points_may_group)
    repeated = None
    for column, title in enumerate(titles):
        word = re.sub(r"[\W_]", "", title.lower())
        word = OTHER_TITLES.get(word, word)
        if found := SEAT_TITLE.fullmatch(word):
            places = header.seats.setdefault(found["seat"].zfill(2), {})
            key = ROLES.get(found["after"] or found["before"], "player")
        elif word in LIST_TITLES:
            places, key = header.lists, LIST_TITLES[word]
        else:
            places, key = (header.match, word) if word in MATCH_TITLES else (header.facts, unescape(title))
        if key and places.setdefault(key, column) != column:
            repeated = title
    header.seats = dict(sorted(header.seats.items()))
    if not header.seats and {"winner", "loser"} <= header.match.keys():
        header.seats = {role: {"player": header.match[role]} for role in ("winner", "loser")}
    held = {*header.lists, *header.match, *(role for roles in header.seats.values() for role in roles)}
    if "player" not in held or not held & {"rank", "score", "result", "winner"}:
        return None
    if repeated:
        raise InvalidInputError(f"the column {repeated!r} says what an earlier one does")
    if not all("player" in roles for roles in header.seats.values()):
        raise InvalidInputError("each rank, score or fault needs its player's column, as rank2 needs player2")
    return header


def read_match_rows(header: Header, rows: Rows) -> Iterator[PastMatch]:
    width = len(header.titles)
    for line, cells in rows:
        try:
            if any(cells[width:]):
                raise InvalidInputError(f"it has more cells than the header's {width}")
            if cells != header.titles:  # Files that were joined repeat their header.
                yield _match(header, cells + [""] * (width - len(cells)))
        except InvalidInputError as error:
            raise at_line(line, error) from None


def write_match_rows(matches: Iterable[PastMatch], seats: int) -> Iterator[bytes]:
    """`seats` is the most that any of the matches has."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)

    def line(cells: Iterable[object]) -> bytes:
        buffer.seek(0)
        buffer.truncate()
        writer.writerow(escape(cell) if isinstance(cell, str) else cell for cell in cells)
        return buffer.getvalue().encode()

    by_seat = [f"{role}{seat + 1}" for role in ("player", "rank", "score", "fault") for seat in range(seats)]
    # Without the byte order mark, Excel misreads names that are not ASCII.
    yield "\N{BYTE ORDER MARK}".encode() + line([*by_seat, "seed", "turns", "facts", "seat_facts"])
    for match in matches:
        cells: list[object] = []
        for values in (match.players, match.ranks, match.scores or (), match.faults or ()):
            cells += [*values, *[None] * (seats - len(values))]
        facts = [orjson.dumps(value).decode() if value else None for value in (match.facts, match.seat_facts)]
        yield line([*cells, match.seed, match.turns, *facts])


def _match(header: Header, cells: list[str]) -> PastMatch:
    by_seat = _cells_by_seat(header, cells)
    whole = {key: cells[column] for key, column in header.match.items()}
    players = [unescape(name) for name in by_seat["player"]]
    ranks, scores = (
        [number(cell, f"a {role}", points_may_group=header.points_may_group) for cell in by_seat[role]]
        if any(by_seat.get(role, ()))
        else None
        for role in ("rank", "score")
    )
    facts = {name: _fact(cells[column]) for name, column in header.facts.items() if cells[column]}
    return past_match(
        players,
        ranks or _ranks_from_outcome(header, whole, players),
        whole.get("seed") or None,
        scores,
        number(whole["turns"], "turns", points_may_group=header.points_may_group)
        if whole.get("turns")
        else None,
        [_fault(cell) for cell in by_seat["fault"]] if any(by_seat.get("fault", ())) else None,
        facts | _json(whole, "facts", dict),
        _json(whole, "seatfacts", list) or None,
    )


def _cells_by_seat(header: Header, cells: list[str]) -> dict[str, list[str]]:
    seats = list(header.seats.values())
    # A smaller match leaves the last seats empty.
    while len(seats) > 1 and not any(cells[column] for column in seats[-1].values()):
        seats.pop()
    by_seat = {
        role: [cells[seat[role]] if role in seat else "" for seat in seats]
        for role in ("player", "rank", "score", "fault")
    }
    for role, column in header.lists.items():
        listed = cells[column].strip("[]")
        values = LIST_SEPARATOR.split(listed)
        by_seat[role] = [value.strip("\"'") for value in (values if len(values) > 1 else listed.split())]
    return by_seat


def _ranks_from_outcome(header: Header, whole: dict[str, str], players: list[str]) -> list[int] | None:
    if result := whole.get("result"):
        if result.lower() not in RESULTS or len(players) != 2:
            raise InvalidInputError(f"the result of two players is 1, 0.5 or 0 for the first, not {result!r}")
        return list(RESULTS[result.lower()])
    if not (winner := unescape(whole.get("winner", ""))):
        return None
    if winner in players or winner.lower() in DRAWS:
        return [1 if player == winner else 2 for player in players]
    titles = [header.titles[seat["player"]] for seat in header.seats.values()][: len(players)]
    for names in (players, titles):  # A title such as `white` names a seat.
        if (ranks := [1 if name.casefold() == winner.casefold() else 2 for name in names]).count(1) == 1:
            return ranks
    raise InvalidInputError(f"the winner must be one of the players or 'draw', not {brief(winner)}")


def _fault(cell: str) -> str | bool:
    return cell.lower() in A_FAULT or (cell.lower() not in NO_FAULT and unescape(cell))


def _fact(cell: str) -> object:
    value = as_number(cell)
    return unescape(cell) if value is None else value


def _json(whole: dict[str, str], key: str, kind: type) -> Any:
    try:
        value = orjson.loads(whole[key]) if whole.get(key) else kind()
    except orjson.JSONDecodeError:
        value = None
    if type(value) is not kind:
        raise InvalidInputError(f"facts must be JSON, as an export writes them, not {brief(whole[key])}")
    return value
