"""A finished match as a history file holds it, and the checks that every format shares."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Final, NamedTuple

from matchyard.errors import InvalidInputError
from matchyard.results import Fact
from matchyard.wire.common import MAX_NAME_LENGTH

MOST_SEATS: Final = 16
MOST_MATCHES: Final = 5_000_000  # In one import, which is held in memory
LONGEST_NAME: Final = MAX_NAME_LENGTH + 40  # An export adds a step and a version to a run's name
SEEDS: Final = range(-(2**63), 2**63)
TURNS: Final = range(2**31)
WHOLE_NUMBER: Final = re.compile(r"\s*(-?[0-9]{1,19})(\.0)?\s*")
CONTROL_CHARACTER: Final = re.compile(r"[\x00-\x1f\x7f]")
UNNAMED_FAULT: Final = "error"  # Other tools record that a bot failed, but not how


class PastMatch(NamedTuple):
    """Every sequence is by seat. A history may lack all but the players and their ranks."""

    players: tuple[str, ...]
    ranks: tuple[int, ...]  # 1 is best, and ties share a rank
    seed: int | None = None
    scores: list[float] | None = None
    turns: int | None = None
    faults: list[str | None] | None = None
    facts: dict[str, Fact] | None = None
    seat_facts: list[dict[str, Fact]] | None = None


def past_match(
    players: Any,
    ranks: Any = None,
    seed: Any = None,
    scores: Any = None,
    turns: Any = None,
    faults: Any = None,
    facts: Any = None,
    seat_facts: Any = None,
) -> PastMatch:
    """Check values as a file gave them. Lower ranks win, and without ranks, higher scores do.

    Written out by hand, since a pydantic model costs several seconds for a million matches.
    """
    if type(players) is not list or not 1 <= len(players) <= MOST_SEATS:
        raise InvalidInputError(f"players must be a list of 1 to {MOST_SEATS} names, not {brief(players)}")
    seats = len(players)
    if scores is not None:
        _check_numbers("scores", scores, seats)
    if ranks is not None:
        _check_numbers("ranks", ranks, seats)
    elif scores is not None:
        ranks = [-score for score in scores]
    else:
        raise InvalidInputError("the match has neither ranks nor scores")
    if type(turns) is float and turns.is_integer():
        turns = int(turns)
    if turns is not None and (type(turns) is not int or turns not in TURNS):
        raise InvalidInputError(f"turns must be a count, not {brief(turns)}")
    facts = _facts(facts)
    if seed is not None and (type(seed) is not int or seed not in SEEDS):
        seed, facts = _odd_seed(seed, facts)
    try:
        names = tuple(map(_name, players))
    except TypeError:  # The cache cannot hash a list or an object.
        raise InvalidInputError(f"players must be names, not {brief(players)}") from None
    return PastMatch(
        names,
        _places(tuple(ranks)),
        seed,
        scores,
        turns,
        None if faults is None else _faults(faults, seats),
        facts,
        None if seat_facts is None else _seat_facts(seat_facts, seats),
    )


def at_line(number: int, problem: object) -> InvalidInputError:
    return InvalidInputError(f"Bad line {number}: {problem}. Nothing was imported.")


def brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


@lru_cache(maxsize=2**16)  # It also makes a million matches share each name's string.
def _name(name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise InvalidInputError(f"a player's name must be text, not {brief(name)}")
    if len(name := name.strip()) > LONGEST_NAME or CONTROL_CHARACTER.search(name):
        raise InvalidInputError(f"a name is up to {LONGEST_NAME} printable characters, unlike {brief(name)}")
    return name


@lru_cache(maxsize=2**12)
def _places(ranks: Sequence[float]) -> tuple[int, ...]:
    """Other tools count from 0 and leave gaps: only the order matters."""
    return tuple(1 + sum(other < rank for other in ranks) for rank in ranks)


def _check_by_seat(key: str, values: object, seats: int) -> None:
    if type(values) is not list or len(values) != seats:
        raise InvalidInputError(f"{key} must list one value for each of {seats} players, not {brief(values)}")


def _check_numbers(key: str, values: Any, seats: int) -> None:
    _check_by_seat(key, values, seats)
    for value in values:
        if type(value) is not int and not (type(value) is float and math.isfinite(value)):
            raise InvalidInputError(f"{key} must be numbers, not {brief(values)}")


def _odd_seed(seed: object, facts: dict[str, Fact] | None) -> tuple[int | None, dict[str, Fact] | None]:
    """A seed that is no signed 64-bit integer, such as a map's name, is kept as a fact."""
    if (whole := WHOLE_NUMBER.fullmatch(str(seed))) and int(whole[1]) in SEEDS:
        return int(whole[1]), facts
    return None, (facts or {}) | {"seed": str(seed)}


def _faults(faults: Any, seats: int) -> list[str | None] | None:
    _check_by_seat("faults", faults, seats)
    if not any(faults):
        return None
    return [(fault if isinstance(fault, str) else UNNAMED_FAULT) if fault else None for fault in faults]


def _facts(facts: Any) -> dict[str, Fact] | None:
    if facts is None:
        return None
    if type(facts) is not dict:
        raise InvalidInputError(f"facts must be an object of named values, not {brief(facts)}")
    if not facts:
        return None
    return {
        name: value if type(value) in (int, float, str) else str(value)
        for name, value in facts.items()
        if value is not None
    }


def _seat_facts(seat_facts: Any, seats: int) -> list[dict[str, Fact]] | None:
    _check_by_seat("player data", seat_facts, seats)
    return [_facts(facts) or {} for facts in seat_facts] if any(seat_facts) else None
