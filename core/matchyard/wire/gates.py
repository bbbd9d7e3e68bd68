"""Gates, which pass or fail a candidate, and the champions that they crown."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Final, Self

from pydantic import Field, field_validator, model_validator

from matchyard.wire.common import Draft, Id, Name, View

# What `against` may say in place of an entrant's name
CHAMPION: Final = "champion"
BEST: Final = "best"
POOL: Final = "pool"
CHOSEN_RIVALS: Final = (CHAMPION, BEST, POOL)

Elo = Annotated[float, Field(ge=-1000, le=1000)]
ErrorRate = Annotated[float, Field(ge=1e-6, lt=0.5)]


class GateRules(Draft):
    """Every rule must pass. With none about strength, the candidate must be no worse than `pool`."""

    against: Name | Annotated[list[Name], Field(max_length=32)] | None = Field(
        None,
        description="An entrant, `champion`, `best` (rated), or `pool`: the champion and a pool. "
        "A list gets a check for each",
    )
    better: bool = Field(False, description="It must prove better, where by default no worse is enough")
    elo: tuple[Elo, Elo] | None = Field(
        None,
        description="The logistic Elo that should fail and that should pass: -20, 0; or 0, 20 if `better`",
    )
    alpha: ErrorRate = Field(0.05, description="The chance that a bot at the lower Elo passes")
    beta: ErrorRate | None = Field(
        None, description="The chance that a bot at the higher Elo fails: 0.01, or 0.05 if `better`"
    )
    pool: list[Name] = Field(default_factory=list, max_length=32, description="In place of the usual pool")
    pool_loss: float = Field(60, ge=1, le=1000, description="The Elo that it may not lose to one of the pool")
    min_rating: float | None = Field(None, ge=-1e6, le=1e6, description="Its mu must be surely above this")
    max_fault_rate: float | None = Field(None, ge=0, le=1, description="As a share of its games")
    no_new_findings: bool = Field(False, description="The guard must find nothing new about it")
    promote: bool = Field(False, description="Make it champion if it also proves better than the champion")

    @field_validator("against")
    @classmethod
    def _one_needs_no_list(cls, against: str | list[str] | None) -> str | list[str] | None:
        if not isinstance(against, list):
            return against
        distinct = list(dict.fromkeys(against))
        return distinct if len(distinct) > 1 else next(iter(distinct), None)

    @model_validator(mode="after")
    def _bounds_ascend(self) -> Self:
        if self.elo and self.elo[1] - self.elo[0] < 0.1:
            raise ValueError("the first Elo bound must be below the second")
        return self

    @property
    def rivals(self) -> list[str]:
        """What `against` comes to. A minimum rating by itself is compared with nobody."""
        if self.against:
            return self.against if isinstance(self.against, list) else [self.against]
        return [POOL] if self.min_rating is None or self.better or self.elo or self.promote else []


class GateBudget(Draft):
    """When a gate gives up, undecided."""

    max_games: int = Field(30_000, ge=1, le=10**7, description="For each check")
    timeout_s: float | None = Field(None, gt=0, le=10**7)


class GateDraft(GateBudget):
    """The same bytes under the same rules get the same gate, which goes on if it was undecided."""

    entrant_id: Id = Field(
        description="Upload it with `candidate`, to keep it off the leaderboard till it passes"
    )
    rules: GateRules = Field(default_factory=GateRules)


class GateState(StrEnum):
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    UNDECIDED = "undecided"  # A budget is spent, the games are no evidence, or the machine failed
    CANCELLED = "cancelled"


class CheckKind(StrEnum):
    NO_WORSE = "no_worse"
    BETTER = "better"
    POOL = "pool"
    EXCUSE = "excuse"  # After a failed pool check: does the champion do as badly?
    PROMOTION = "promotion"  # Is it better than the champion?
    MIN_RATING = "min_rating"
    FINDINGS = "findings"
    FAULT_RATE = "fault_rate"


class CheckState(StrEnum):
    OPEN = "open"
    PASSED = "passed"
    FAILED = "failed"
    EXCUSED = "excused"  # It lost to one of the pool, but so does the champion


class SprtView(View):
    """A sequential test. It passes when `llr` reaches `pass_at`, and fails at `fail_at`."""

    elo_bounds: tuple[float, float]
    alpha: float
    beta: float
    llr: float
    fail_at: float
    pass_at: float
    path: list[tuple[int, float]] = Field(description="Games and LLR, at up to 256 points along the way")
    elo: float | None = Field(description="Logistic. A stopped test's leans toward the side it stopped on")
    elo_margin: float | None = Field(description="Half of the 95% interval")
    superiority: float | None
    pentanomial: list[int] | None = Field(description="With 2 seats: rounds with 0, 0.5, 1, 1.5 and 2 points")


class CheckView(View):
    kind: CheckKind
    rule: str = Field(description="What it asks, in words")
    opponent: str | None
    for_title: bool = Field(description="It decides only whether the candidate becomes champion")
    state: CheckState
    summary: str = Field(description="What it has found, in words")
    games: int
    wins: int  # Seat against seat
    draws: int
    losses: int
    faults: int = Field(description="Games in which the candidate faulted")
    opponent_faults: int | None = Field(description="Games in which an opponent did. Null if not recorded")
    sprt: SprtView | None


class GateView(View):
    id: int
    league: str
    entrant_id: int
    name: str
    rules: GateRules
    rule: str = Field(description="All of its rules, in words")
    state: GateState
    reason: str = Field(description="Why it ended as it did, or what it waits for")
    promoted: bool
    games: int
    checks: list[CheckView]
    url: str = Field(description="Its page")
    created_at: datetime
    ended_at: datetime | None


class ChampionView(View):
    entrant_id: int
    name: str
    gate_id: int | None = Field(description="Null if the gate was deleted with one of its opponents")
    since: datetime
    current: bool = Field(description="It holds the title now. A retired one gives it back to the one before")
