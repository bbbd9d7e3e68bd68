"""A match to play, and its result. Referees, workers and the server all speak in these."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import TypeAlias

Fact: TypeAlias = int | float | str


@dataclass(frozen=True, slots=True)
class Fixture:
    """One match to play."""

    seed: int
    players: tuple[int, ...]  # By seat: an index into the bots that the referee was given
    round: int = 0  # The rotations of one seed share it
    keep_replay: bool = False  # Matches of programs and matches with a fault are kept regardless


@dataclass(slots=True)
class MatchResult:
    """One played match. Every list is by seat."""

    seed: int
    players: tuple[int, ...]
    round: int
    scores: list[float] | None  # Some external referees give ranks alone
    ranks: list[int]  # 1 is best, and ties share a rank
    turns: int | None
    faults: list[str | None]  # A reason that starts with "crash", "timeout", "invalid" or "error"
    facts: dict[str, Fact] = field(default_factory=dict)  # The game's own, and [TDATA] tags
    seat_facts: list[dict[str, Fact]] | None = None  # [PDATA] tags
    behaviour: list[list[float]] | None = None  # In the order of the game's `behaviour_names`
    replay: str | None = None  # From `matchyard.replays.encode_replay`
    # Equal for matches with the same opening, moves by seat and ending, whatever their seeds. A signed
    # 64-bit number, or None where the moves were not seen: equal results alone may be different matches.
    digest: int | None = None


def digest_of(*course: object) -> int:
    """A `MatchResult.digest` of JSON values."""
    return int.from_bytes(hashlib.blake2b(json.dumps(course).encode(), digest_size=8).digest(), signed=True)


def rotations(seed: int, players: tuple[int, ...], round_number: int) -> list[Fixture]:
    """A round: the seed played once in each rotation of the seats, starting with the order given."""
    return [Fixture(seed, players[shift:] + players[:shift], round_number) for shift in range(len(players))]
