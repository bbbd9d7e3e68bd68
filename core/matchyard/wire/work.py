"""What the server and its workers say to each other.

For each job that it issues, the server sends one `TAKE_JOB` task to a machine's queue. The task
carries nothing: whichever worker gets it claims the most urgent job that waits for its machine. So
a task that is lost or delivered twice does no harm, and a gate passes work that is already queued.
"""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Final, Literal, TypeAlias

from pydantic import ConfigDict, Field, JsonValue

from matchyard.results import Fixture, MatchResult, rotations
from matchyard.wire.attacks import Attack, AttackResult
from matchyard.wire.bots import BotKind, BotSpec
from matchyard.wire.common import Draft, Id, Name, Sha256, View
from matchyard.wire.leagues import RefereeSpec

TAKE_JOB: Final = "matchyard.take_job"

Seconds = Annotated[float, Field(ge=0, le=1e9)]


class WorkerDraft(Draft):
    """Registering again under the same names tells the server that the earlier process is gone."""

    machine: Name = Field(description="Its workers share a queue, and have the same abilities")
    name: Name = Field(description="Unique on the machine, and the same after a restart")
    languages: list[Name] = Field(max_length=200)
    rules: dict[Name, Id] = Field(max_length=200, description="The rules version of each game and library")


class Registration(View):
    id: int
    broker_url: str
    queue: str
    heartbeat_s: float


class Departure(Draft):
    machine: Name
    name: Name
    clean: bool = Field(description="False if it died, which counts against the job that it held")


class Heartbeat(Draft):
    job_id: Id | None = Field(
        None, description="The job in hand, if its turns have advanced: renews the lease"
    )
    kaggle: list[tuple[str | None, Name]] | None = Field(
        None,
        max_length=1000,
        description="The Pythons asked about that have kaggle-environments, and its version",
    )


class HeartbeatReply(View):
    abandon: bool = Field(description="The job is no longer wanted from this worker")
    kaggle_pythons: list[str | None] = Field([], description="That leagues name. Null is the worker's own")


class Rules(View):
    """Either a game or an external referee."""

    game: str | None
    rules_version: int | None = None
    game_files: Sha256 | None = Field(None, description="The archive of a library's game that has files")
    referee: RefereeSpec | None = None
    options: dict[str, JsonValue]
    seats: int | None = Field(description="Null for the game's usual number")


class Rounds(View):
    """Rounds among the same players, one for each seed, numbered from `first`."""

    players: tuple[int, ...]  # Indices into the job's bots
    first: int
    seeds: list[int]
    later_seeds: list[list[int]] = Field(
        [],
        description="By later rotation, its own seed in each round. Empty if a round's rotations share one",
    )

    def fixtures(self, rotate: bool) -> list[Fixture]:
        columns = [self.seeds, *(self.later_seeds or [self.seeds] * (len(self.players) - 1))]
        orders = [fixture.players for fixture in rotations(0, self.players, 0)][: None if rotate else 1]
        return [
            Fixture(seeds[place], players, self.first + place)
            for place in range(len(self.seeds))
            for players, seeds in zip(orders, columns, strict=False)
        ]


class BuildJob(View):
    """Build a bot and check that it can play."""

    type: Literal["build"] = "build"
    id: int
    rules: Rules
    bot: BotSpec


class PlayJob(View):
    type: Literal["play"] = "play"
    id: int
    rules: Rules
    bots: list[BotSpec]
    rounds: list[Rounds]
    replays: int = Field(description="Keep the replays of this many of the first matches")
    rotate: bool = Field(True, description="False to play each seed once, in the order given")

    def fixtures(self) -> list[Fixture]:
        fixtures = [fixture for rounds in self.rounds for fixture in rounds.fixtures(self.rotate)]
        sample = [Fixture(one.seed, one.players, one.round, True) for one in fixtures[: self.replays]]
        return sample + fixtures[self.replays :]


class AttackJob(View):
    """One slice of an attack. The last one reports some matches that the target, player 0, lost."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    type: Literal["attack"] = "attack"
    id: int
    rules: Rules
    target: BotSpec
    attack: Attack
    state: bytes | None = Field(description="What the slice before reported")
    seconds: Seconds = Field(description="It stops at the first chance after this long")


Job: TypeAlias = BuildJob | PlayJob | AttackJob


class Claim(View):
    job: Annotated[Job, Field(discriminator="type")] | None


class Cause(StrEnum):
    BOT = "bot"  # It does not build or breaks the contract: the entrant is marked
    MACHINE = "machine"  # The job runs again
    REFEREE = "referee"  # Nothing is scored, and a league whose referee keeps failing is paused


class Failure(Draft):
    cause: Cause
    message: str
    log: str = ""
    bot: Id = Field(0, description="With the cause `bot`: its index in the job")


class Report(Draft):
    """How a job ended. It is accepted once, so it is safe to send again.

    A play job may have both results and failures: rounds with a match missing are dropped.
    """

    worker_id: Id
    seconds: Seconds = Field(description="How long the job kept the worker busy")
    results: list[MatchResult] = Field(default_factory=list)
    failures: list[Failure] = Field(default_factory=list)
    log: str = Field("", description="Of a build")
    kind: BotKind | None = Field(None, description="What a build found the bot to be")
    language: Name | None = Field(None, description="What a worker needs in order to play it")
    attack: AttackResult | None = None


class Receipt(View):
    accepted: bool = Field(description="False if the job was already finished or withdrawn")


class WorkerView(View):
    id: int
    machine: str
    name: str
    languages: list[str]
    alive: bool
    job_id: int | None
    matches: int
    timeouts: int
    suspect: bool = Field(description="Its bots time out far more often than they do on other workers")
    registered_at: datetime


class ServerStatus(View):
    workers: list[WorkerView]
    queued_jobs: int
    running_jobs: int
    parked_jobs: int
    parked_problems: list[str] = Field(description="Why the latest were parked. For admins only")
    uploads_mb: float
    replays_mb: float
    replay_budget_mb: float
    free_disk_mb: float


class Voided(View):
    matches: int
