"""A referee that is not built in: someone's own command, a CodinGame SDK game's jar, or a Kaggle game."""

from enum import StrEnum
from typing import Final

from pydantic import BaseModel, ConfigDict, Field

from matchyard.errors import InvalidInputError

# Referees are written for 32-bit seeds. Zero is left out because Java's SecureRandom ignores it.
EXTERNAL_SEEDS: Final = range(1, 2**31 - 1)
MAX_SEATS: Final = 4
KAGGLE_PREFIX: Final = "kaggle:"


class RefereeStyle(StrEnum):
    """Whose calling convention the command follows."""

    BRUTALTESTER = "brutaltester"
    PSYLEAGUE = "psyleague"
    CGARENA = "cgarena"
    SDK = "sdk"
    KAGGLE = "kaggle"


class RefereeCommand(BaseModel):
    """How to call a referee. Its files travel beside this, as one archive that is its working folder."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    style: RefereeStyle
    command: str = Field(
        min_length=1, max_length=4096
    )  # For an SDK game: its class path. For Kaggle's: its name
    # A peer's own way to build and run a bot. Without them, bots are built as in any other league.
    bot_build: str | None = Field(None, max_length=4096)
    bot_run: str | None = Field(None, max_length=4096)
    bots_folder: str = Field("bots", pattern=r"^\w[\w-]*(/\w[\w-]*)*$", max_length=200)
    time_limit_s: float = Field(120, gt=0, le=86_400)
    negative_is_fault: bool = True
    log: bool = True  # Whether a brutaltester referee is asked for its log with -l
    league_level: int = Field(19, ge=1, le=19)  # Of an SDK game
    seats: tuple[int, int] | None = None  # The fewest and most that an SDK game allows, if it says
    parameters: dict[str, str] = Field(default_factory=dict)  # An SDK or Kaggle game's own parameters
    python: str | None = Field(None, max_length=4096)  # The interpreter that has kaggle-environments
    version: str | None = Field(None, max_length=64)  # Of that library
    partners: tuple[str, ...] = ()  # The agents that come with a Kaggle game

    def partner(self, builtin: str) -> str:
        """The agent that `builtin:NAME` names."""
        if (name := builtin.removeprefix("builtin:")) not in self.partners:
            raise InvalidInputError(
                f"{builtin} is not one of this game's agents: {', '.join(self.partners)}."
            )
        return name

    def check_seats(self, seats: int) -> None:
        if self.seats and not self.seats[0] <= seats <= self.seats[1]:
            allowed = " to ".join(map(str, dict.fromkeys(self.seats)))
            raise InvalidInputError(
                f"This game's config.ini says that it is for {allowed} bots, not {seats}."
            )

    @property
    def takes_seed(self) -> bool:
        """Whether the referee is told a seed at all. If not, its matches are never paired."""
        return self.style not in (RefereeStyle.PSYLEAGUE, RefereeStyle.CGARENA) or "{SEED}" in self.command
