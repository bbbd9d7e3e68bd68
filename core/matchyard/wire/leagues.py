"""Leagues and their leaderboards."""

from datetime import datetime
from typing import Annotated, Final

from pydantic import Field, JsonValue, StringConstraints

from matchyard.wire.common import Draft, Sha256, Slug, View
from matchyard.wire.entrants import Status
from matchyard.wire.exploits import DEFAULT_CPU_S, MOST_CPU_S
from matchyard.wire.guard import Strength
from matchyard.wire.referees import RefereeCommand

GAME_FILES: Final = "The artifact that holds a library game's own files, such as an environment"

# An installed game, or LIBRARY:NAME, where the name may be a module or a file among `game_files`
GameName = Annotated[
    str,
    StringConstraints(
        max_length=195, pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}(:([\w-]+/)*[\w.+ ()=,-]{1,130})?$"
    ),
]


class RefereeSpec(Draft):
    """An external referee."""

    command: RefereeCommand
    files: Sha256 = Field(description="The artifact that is unpacked as its working folder")


class LeagueSettings(Draft):
    """How much a league plays. Unlike its rules, these can change."""

    placed_elo: float = Field(20, gt=0, le=1000, description="Placed once the 95% interval is this narrow")
    placing_games: int = Field(3000, ge=1, le=10**9, description="Or after this many games")
    placing_cpu_s: float = Field(600, gt=0, description="Or after this many seconds of play")
    cpu_cores: float | None = Field(
        None, gt=0, description="The most cores that ladder work uses on average; null for every worker"
    )
    exploit_cpu_s: float = Field(
        DEFAULT_CPU_S,
        ge=0,
        le=MOST_CPU_S,
        description="How much the guard spends on attacking a run; 0 for no attacks",
    )


class LeagueDraft(Draft):
    """With neither a game nor a referee, a league holds imported results only."""

    name: Slug
    game: GameName | None = None
    game_files: Sha256 | None = Field(None, description=GAME_FILES)
    referee: RefereeSpec | None = None
    options: dict[str, JsonValue] = Field(default_factory=dict, max_length=100)
    seats: int | None = Field(None, ge=1, le=4)
    private: bool = False
    sparring: bool = Field(True, description="Start with the game's built-in bots")
    settings: LeagueSettings = Field(default_factory=LeagueSettings)


class LeagueFork(Draft):
    """The same entrants under new rules. What is not given is taken from the old league."""

    name: Slug
    game: GameName | None = None
    game_files: Sha256 | None = Field(None, description=GAME_FILES)
    referee: RefereeSpec | None = None
    options: dict[str, JsonValue] = Field(default_factory=dict, max_length=100)
    seats: int | None = Field(None, ge=1, le=4)


class LeagueChange(Draft):
    paused: bool | None = None
    private: bool | None = None
    settings: dict[str, JsonValue] = Field(default_factory=dict, description="Only those that change")


class LeagueView(View):
    name: str
    game: str | None
    game_files: Sha256 | None = Field(None, description=GAME_FILES)
    external: bool = Field(description="Whether an external referee plays its matches")
    kaggle: bool = Field(False, description="Whether that referee is one of Kaggle's games")
    bot_build: str | None = Field(description="How that referee's own tools build a bot, if they do")
    options: dict[str, JsonValue]
    rules_version: int | None
    seats: int
    private: bool
    settings: LeagueSettings
    paused: str | None = Field(description="Why nothing is being played")
    notices: list[str] = Field(description="Such as a referee that ignores its seed")
    matches: int
    created_at: datetime


class Standing(Strength):
    """One row of a leaderboard."""

    id: int
    rank: int
    name: str
    mu: float
    sigma: float
    elo: float
    elo_margin: float = Field(description="Half of the 95% interval")
    games: int
    faults: int
    score: float | None = Field(description="Wins and half the draws, as a share of its results")
    bound: str | None = Field(description='"at least" or "at most" after a perfect or a nil score')
    group: int = Field(description="Groups share no games, so their ratings are not comparable")
    status: Status
    run: str | None
    step: int | None
    held_out: bool
    retired: bool
