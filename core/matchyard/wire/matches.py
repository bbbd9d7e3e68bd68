"""Stored matches."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from matchyard.results import Fact
from matchyard.wire.common import Draft, Id, View


class Outcome(StrEnum):
    WON = "won"
    DRAWN = "drawn"
    LOST = "lost"
    FAULTED = "faulted"


class MatchQuery(Draft):
    """Which matches to list. An opponent and an outcome are seen from `entrant`'s side."""

    entrant: Id | None = None
    opponent: Id | None = None
    outcome: Outcome | None = None
    kind: str | None = Field(None, max_length=200, description="The kind of job that played them")
    stream: str | None = Field(None, max_length=200, description="Such as one test of one gate")
    rated: bool | None = Field(None, description="Only those that count in ratings, or only the others")


class MatchView(View):
    """Every list is by seat."""

    id: int
    league: str
    entrants: list[int]
    players: list[str]
    ranks: list[int]
    scores: list[float] | None
    faults: list[str | None]
    seed: int | None
    round: int | None
    turns: int | None
    facts: dict[str, Fact]
    seat_facts: list[dict[str, Fact]] | None
    behaviour: list[list[float]] | None
    rated: bool
    kind: str
    worker: str | None
    has_replay: bool
    played_at: datetime
