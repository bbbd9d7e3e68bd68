"""Verdicts, picks and the figures behind them. Scores run from 0 to 1; a margin is half a 95% interval."""

from enum import StrEnum
from typing import Final

from pydantic import Field

from matchyard.wire.bots import BotKind
from matchyard.wire.common import Draft, Id, Name, Sha256, View

MAX_BUDGET: Final = 10_000_000
MAX_TABLE_SIZE: Final = 100
WAIT_S: Final = 120.0


class MatchLink(View):
    id: int
    players: list[str]
    ranks: list[int]
    path: str = Field(description="Of the match's page on the server")


class FindingView(View):
    kind: str = Field(description="overfit, regressed, exploited, collapse, blind, cycle or plateau")
    entrants: list[str]
    message: str
    key: str = Field(description="The same for as long as the finding stands")
    run: str | None
    since_step: int | None
    opponents: list[str] = Field(description="Those of `entrants` that it was seen against")
    before: float | None = Field(description="The earlier or the predicted figure")
    after: float | None
    margin: float | None
    matches: list[MatchLink] = Field(description="Some matches that show it")


class Advice(StrEnum):
    SOUND = "sound"  # Only for a run that was tested
    WATCH = "watch"  # Something is in doubt, or the run could not be tested
    GO_BACK = "go_back"  # The only one that should stop or roll back a trainer


class Verdict(View):
    advice: Advice
    step: int | None = Field(None, description="The step to go back to")
    reason: str = Field(description="One sentence")

    @property
    def title(self) -> str:
        if self.advice is Advice.GO_BACK:
            return f"go back to step {self.step}"
        return "watch it" if self.advice is Advice.WATCH else "sound"


class AttackedCheckpoint(View):
    id: int
    step: int
    score: float = Field(description="Against its own exploiter, on fresh seeds. Its worst case is no higher")
    margin: float
    games: int
    entropy: float | None = Field(description="Of its policy: 0 is always certain, and 1 is uniform")
    matches: list[MatchLink] = Field(description="Some that it lost")


class AttackProgress(View):
    """How far the attack on a run has got."""

    summary: str = Field(
        "", description="The same in words. Where it cannot attack: why, and what would help"
    )
    finished: bool = Field(True, description="Whether nothing more is planned, until the run grows")
    budget: int = Field(0, description="The matches that each exploiter of `checkpoints` trained for")
    checkpoints: list[AttackedCheckpoint] = Field(default_factory=list, description="In step order")
    cpu_s: float = Field(0, description="Spent on the run so far")


class RunView(View):
    name: str
    verdict: Verdict
    attack: AttackProgress
    checkpoints: int
    last_step: int
    outsiders: list[str] = Field(description="Someone else's run counts once, by its name. At most 100")
    games_owed: int = Field(description="Evidence that is still to be played")


class GuardReport(View):
    runs: list[RunView]
    findings: list[FindingView]
    suspicions: list[FindingView] = Field(
        description="Not yet certain. They get more games where bots can play"
    )
    settled: bool = Field(description="Whether the ladder's evidence is all in. Attacks may still go on")


class Hurry(Draft):
    run: Name | None = Field(None, description="By default, all of the caller's")
    seconds: float = Field(WAIT_S, gt=0, le=86_400, description="How long the caller means to wait in all")


class Strength(View):
    """What a rating hides."""

    outsider_score: float | None = Field(
        None, description="The mean score against outsiders, each counted once"
    )
    worst_opponent: str | None = None
    worst_opponent_id: int | None = None
    worst_score: float | None = None
    nash_elo: float | None = Field(
        None, description="Against the mix of entrants that nobody beats; 0 at best"
    )


class HeadToHead(View):
    """Each cell is the row's result against the column."""

    ids: list[int]
    names: list[str]
    games: list[list[float]]
    scores: list[list[float | None]]
    expected: list[list[float]] = Field(description="The scores that the ratings predict")


class OutsiderCurve(View):
    name: str
    scores: list[float | None] = Field(
        description="Smoothed along the run; null outside the steps that met it"
    )


class RunCurves(View):
    """Every list has an item for each checkpoint shown, in step order. A long run shows a spread of them."""

    run: str
    ids: list[int]
    steps: list[int]
    elo: list[float]
    elo_margin: list[float]
    own_elo: list[float | None] = Field(description="From the run's games against itself alone")
    outsider_elo: list[float | None] = Field(description="From its games against outsiders alone")
    outsider_score: list[float | None]
    outsiders: list[OutsiderCurve]


class Candidate(View):
    id: int
    name: str
    step: int
    elo: float
    score: float = Field(description="The mean against outsiders, or against the Nash mix if there are none")
    margin: float
    worst_opponent: str | None
    worst_score: float | None = Field(description="Its record against `worst_opponent`")
    exploiter_score: float | None = Field(None, description="Against its own exploiter, if it was attacked")
    fresh_games: int = Field(description="Its scores come from these alone. With none, `score` is estimated")


class PickView(View):
    run: str
    name: str = Field(description="The checkpoint to submit")
    by_mean: Candidate = Field(description="The pick: the best mean of those that are as safe as any")
    by_worst_case: Candidate
    runners_up: list[Candidate]
    reasons: list[str]
    blind: bool


class PlayoffDraft(Draft):
    run: Name
    budget: int = Field(ge=1, le=MAX_BUDGET, description="The most matches to play")


class PlayoffView(View):
    id: int
    budget: int
    played: int
    planned: int
    done: bool
    problem: str | None = Field(description="Why it ended early")
    pick: PickView | None = Field(description="Once it is done")


class Weighting(StrEnum):
    HARD = "hard"  # Those that the learner loses to
    EVEN = "even"  # Those of its own strength
    NASH = "nash"  # The mix that nobody beats


class OpponentQuery(Draft):
    run: Name = Field(description="The run that will train against them. It need not have a checkpoint yet")
    count: int = Field(8, ge=1, le=1000, description="How many draws; one drawn twice gets twice the weight")
    weighting: Weighting = Weighting.HARD
    own_only: bool = Field(False, description="Offer only the run's own past, which uses up no outsider")
    kinds: list[BotKind] | None = Field(None, max_length=10, description="Those that the trainer can play")
    seed: int | None = Field(None, ge=0, le=2**63 - 1)


class TrainedAgainst(Draft):
    run: Name
    entrants: list[Id] = Field(max_length=10_000)


class Opponent(View):
    id: int
    name: str
    kind: BotKind | None
    weight: float = Field(description="Its share of training matches. The weights add up to 1")
    score: float = Field(description="The run's newest rated checkpoint's expected score against it")
    builtin: str | None = Field(description="builtin:NAME:..., or null if it has a file")
    filename: str | None
    sha256: Sha256 | None
    needs_runtime: bool = Field(description="Whether the file is weights for a runtime")
    temperature: float | None = Field(None, description="Of a network's choices; null for the game's default")
