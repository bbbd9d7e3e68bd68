"""Chess games in PGN, as cutechess and fastchess write them. Only the tags are read."""

import re
from collections.abc import Iterable, Iterator
from typing import Final

from matchyard.errors import InvalidInputError
from matchyard.formats.histories.records import PastMatch, at_line, brief, past_match

TAG: Final = re.compile(r'\s*\[\s*(\w+)\s+"((?:[^"\\]|\\.)*)"\s*\]')
RANKS: Final = {"1-0": [1, 2], "0-1": [2, 1], "1/2-1/2": [1, 1]}
UNFINISHED: Final = "*"
# The loser's fault, by the Termination tag
FAULTS: Final = {
    "time forfeit": "timeout",
    "stalled connection": "timeout",
    "abandoned": "crash",
    "illegal move": "invalid",
}
FACTS: Final = {"ECO": "eco", "TimeControl": "time_control"}


def opens_pgn(first_line: str) -> bool:
    return TAG.match(first_line) is not None


def read_pgn(lines: Iterable[str]) -> Iterator[PastMatch]:
    for number, tags in _games(lines):
        if tags.get("Result") != UNFINISHED:
            try:
                yield _match(tags)
            except InvalidInputError as error:
                raise at_line(number, error) from None


def _games(lines: Iterable[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each game's first line and tags. A game counts once its moves have begun: the file may be growing."""
    start, tags = 0, dict[str, str]()
    for number, line in enumerate(lines, 1):
        if TAG.match(line):
            start = start if tags else number
            tags |= {name: re.sub(r"\\(.)", r"\1", value) for name, value in TAG.findall(line)}
        elif tags and line.strip() and not line.startswith(("%", "[")):
            yield start, tags
            tags = {}


def _match(tags: dict[str, str]) -> PastMatch:
    if missing := [name for name in ("White", "Black", "Result") if name not in tags]:
        raise InvalidInputError(f"the game has no {missing[0]} tag")
    if (ranks := RANKS.get(tags["Result"])) is None:
        raise InvalidInputError(f"a result is 1-0, 0-1, 1/2-1/2 or *, not {brief(tags['Result'])}")
    fault = FAULTS.get(tags.get("Termination", "").lower())
    return past_match(
        [tags["White"], tags["Black"]],
        ranks,
        seed=_count(tags.get("Round", "")),  # The games of a round share an opening.
        turns=_count(tags.get("PlyCount", "")),
        faults=[fault if rank == 2 else None for rank in ranks] if fault else None,
        facts={name: tags[tag] for tag, name in FACTS.items() if tag in tags},
    )


def _count(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else None
