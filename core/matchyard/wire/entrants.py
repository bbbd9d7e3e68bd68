"""Entrants, and the runtimes that play their weights."""

from datetime import datetime
from enum import StrEnum
from typing import Self

from pydantic import Field, model_validator

from matchyard.wire.bots import BotKind, Temperature
from matchyard.wire.common import Draft, Id, Name, Slug, View


class Status(StrEnum):
    BUILDING = "building"
    STALLED = "stalled"  # No machine can build it. It is tried again when a worker joins.
    FAILED = "failed"  # It does not build, or breaks the game's contract
    CANDIDATE = "candidate"  # Built, and kept off the leaderboard for a gate
    REJECTED = "rejected"  # A candidate that failed its latest gate
    PLACING = "placing"
    PLACED = "placed"
    BENCHED = "benched"  # It faults in every match
    IMPORTED = "imported"  # It has results and no bot
    EXPLOITER = "exploiter"  # The guard trained it against one checkpoint. It is never rated
    PRUNED = "pruned"  # Its file was dropped, and its results kept


PLAYABLE = (Status.PLACING, Status.PLACED, Status.CANDIDATE, Status.REJECTED)


class EntrantDraft(Draft):
    """What goes with an upload."""

    name: Name | None = Field(None, description="By default the file's; a checkpoint is named RUN@STEP")
    run: Name | None = None
    step: Id | None = None
    runtime: Slug | None = Field(None, description="The runtime that plays the file as weights")
    builtin: str | None = Field(
        None, max_length=4000, description="builtin:NAME[:K=V,...], in place of a file"
    )
    temperature: Temperature | None = None
    held_out: bool = False
    candidate: bool = Field(False, description="Build it, but keep it off the leaderboard for a gate")
    packed_from: Name | None = Field(None, description="The checkpoint that this is a packed copy of")
    tags: list[Name] = Field(default_factory=list, max_length=32)

    @model_validator(mode="after")
    def _run_and_step_come_together(self) -> Self:
        if (self.run is None) != (self.step is None):
            raise ValueError("a checkpoint needs both a run and a step")
        if self.run is not None:
            self.run = self.run.strip()
            if not self.run or self.name not in (None, f"{self.run}@{self.step}"):
                raise ValueError(
                    "a checkpoint is named RUN@STEP, so give a run that is not blank, and no name"
                )
        return self


class EntrantChange(Draft):
    name: Name | None = Field(None, description="For all its versions. A checkpoint keeps its name")
    description: str | None = Field(None, max_length=2000)
    retired: bool | None = None
    held_out: bool | None = None
    tags: list[Name] | None = Field(None, max_length=32)


class EntrantView(View):
    id: int
    league: str
    name: str = Field(description="The newest version in play has the bare name; others are NAME:vN")
    version: int
    description: str
    owner: str | None
    run: str | None
    step: int | None
    status: Status
    problem: str | None = Field(description="Why it cannot play. Only its owner is told the details")
    kind: BotKind | None = Field(description="Known once it is built")
    language: str | None
    builtin: str | None
    temperature: float | None = Field(description="Null for the game's default")
    filename: str | None
    sha256: str | None
    size: int
    held_out: bool
    retired: bool
    candidate: bool
    tags: list[str]
    games: int
    faults: int
    created_at: datetime


class Progress(View):
    """How far an entrant is from being placed."""

    entrant: EntrantView
    elo: float | None
    elo_margin: float | None
    opponents: int
    waiting_for: str | None = Field(description="Why nothing is being played for it just now")
    blocked: str | None = Field(description="Why it will not be placed unless somebody acts")
    alone: bool = Field(description="It is built, and will be placed once the league has an opponent for it")

    def summary(self) -> str:
        name, games = self.entrant.name, self.entrant.games
        if self.blocked:
            return f"{name} cannot be placed. {self.blocked}"
        if not games or self.elo is None:
            return f"{name} is not rated: it has had nobody to play yet."
        faults = f" It faulted in {self.entrant.faults / games:.1%} of them." if self.entrant.faults else ""
        return (
            f"{name} is {self.entrant.status} at {round(self.elo):+} ± {self.elo_margin:.0f} Elo, "
            f"after {games:,} games against {self.opponents} opponent{'s' * (self.opponents != 1)}.{faults}"
        )


class Challenge(Draft):
    """Extra rated rounds against one opponent."""

    opponent: Name
    rounds: int = Field(100, ge=1, le=100_000)


class ChallengeView(View):
    id: int
    entrant: str
    opponent: str
    asked_by: str
    rounds: int
    rounds_begun: int


class Removed(View):
    entrants: int = Field(description="How many were deleted or pruned")
    matches: int = Field(description="Rated ones")
    freed_mb: float = Field(description="Of uploaded files")


class RuntimeView(View):
    name: str
    version: int
    owner: str | None
    sha256: str
    filename: str
    python: str | None = Field(description="Its own interpreter; shown to admins")
    created_at: datetime
