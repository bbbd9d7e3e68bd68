"""A match on each line: Matchyard's JSON lines, and the games file of every version of psyleague."""

import re
from collections.abc import Iterable, Iterator
from typing import Final

import orjson

from matchyard.errors import InvalidInputError
from matchyard.formats.histories.records import PastMatch, at_line, brief, past_match

# psyleague before 0.3.0: two names, two ranks, and up to two error flags.
PLAIN_LINE: Final = re.compile(r"\s*(\S+)\s+(\S+)\s+(-?\d{1,9})\s+(-?\d{1,9})(?:\s+(\d))?(?:\s+(\d))?\s*")
# Python writes these though JSON has none, as psyleague does when a bot prints "nan" as a value.
NOT_A_NUMBER: Final = re.compile(r'(?<=": )(NaN|-?Infinity)(?=[,}])')
COMMENTS: Final = ("#", "//")


def looks_like_a_match(line: str) -> bool:
    return line.lstrip().startswith(("{", "[{")) or bool(PLAIN_LINE.fullmatch(line))


def read_lines(lines: Iterable[str]) -> Iterator[PastMatch]:
    """The form is told line by line, since a psyleague file may have outlived an upgrade."""
    for number, line in enumerate(lines, 1):
        try:
            if line.lstrip().startswith("{"):
                yield _json_match(line)
            elif plain := PLAIN_LINE.fullmatch(line):
                first, second, *numbers = plain.groups("0")
                values = list(map(int, numbers))
                yield past_match([first, second], values[:2], faults=values[2:])
            elif line.lstrip().startswith("["):
                raise InvalidInputError(
                    "a JSON array needs its matches one to a line, as `jq -c '.[]'` gives them"
                )
            elif line.strip() and not line.lstrip().startswith(COMMENTS):
                raise InvalidInputError(f"expected a JSON object or 'a b 0 1', not {brief(line.strip())}")
        except InvalidInputError as error:
            raise at_line(number, error) from None


def write_lines(matches: Iterable[PastMatch]) -> Iterator[bytes]:
    for match in matches:
        known = {key: value for key, value in zip(match._fields, match, strict=True) if value is not None}
        yield orjson.dumps(known, option=orjson.OPT_APPEND_NEWLINE)


def _json_match(line: str) -> PastMatch:
    try:
        match = orjson.loads(NOT_A_NUMBER.sub("null", line) if "NaN" in line or "Inf" in line else line)
    except orjson.JSONDecodeError as error:
        raise InvalidInputError(f"it is not one whole JSON object ({error.msg})") from None
    facts = match.get("facts") or match.get("test_data")
    seed = match.get("seed")
    if seed is None and type(facts) is dict:
        seed = facts.pop("seed", None)
    return past_match(
        match.get("players"),
        match.get("ranks"),
        seed,
        match.get("scores"),
        match.get("turns"),
        match.get("faults") or match.get("errors") or None,
        facts,
        match.get("seat_facts") or match.get("player_data") or None,
    )
