"""How a feature asks for matches."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar

from sqlalchemy.orm import Session

from matchyard.results import MatchResult
from matchyard_server.context import Server
from matchyard_server.scheduling.models import Job

Item = TypeVar("Item")


class Priority(IntEnum):
    """Lower goes first."""

    BUILD = 0
    ASKED = 1  # Somebody is waiting for it: a gate, a pick, a replay
    LADDER = 2  # From here on, work counts against the league's CPU budget
    BACKGROUND = 3


@dataclass(frozen=True)
class Lineup:
    """Some rounds among the same players."""

    # One for each seat: an entrant's id, or `builtin:NAME:...` in an order that is not stored
    players: tuple[int | str, ...]
    rounds: int  # 0 to build the one player instead


@dataclass(frozen=True)
class Order:
    """Matches that a source wants now.

    A job takes as much of an order as fits its time, so the source must ask again for the rest.
    Within a `stream`, rounds are numbered from 0 as they are issued, one lineup after another.
    """

    league_id: int
    lineups: Sequence[Lineup]
    stream: str = ""
    owner_id: int | None = None  # Whose share of the workers it uses
    rated: bool = False
    stored: bool = True  # Whether its matches are kept and listed
    side_by_side: bool = False  # Every lineup plays the same round numbers, and so the same seeds
    seed_key: str | None = None  # A secret from which round N gets the same seed in every order
    seed: int | None = None  # Play just this seed, once, in the order given, and keep its replay
    parts: int = 0  # Of what is left of an order that is being cut: the jobs that it is still to make

    @property
    def players(self) -> list[int | str]:
        return list(dict.fromkeys(player for lineup in self.lineups for player in lineup.players))


class JobSource(ABC):
    """A kind of job. After a change that gives it new orders, call `scheduler.wake_scheduler`."""

    kind: str
    priority: Priority
    budgeted = True  # Whether a league's CPU budget holds it back, at ladder priority or below
    fair = False  # True if its orders already come least served owner first, so that the first few will do
    patient = False  # True if it takes only what its owner's other work of this priority leaves

    @abstractmethod
    def orders(self, server: Server, db: Session) -> Iterable[Order]:
        """What is wanted beyond the jobs already issued, most urgent first. It is asked often: only read."""

    def tally(self, db: Session, job: Job) -> str | None:
        """Names the unrated results that are weighed together, among which a repeated round counts once."""
        return None

    def accept(self, server: Server, db: Session, job: Job, results: Sequence[MatchResult]) -> None:  # noqa: B027
        """Called once for a job, in the transaction that stores its results.

        A result's `players` index `job.players`. Rounds that an external referee failed are missing, and so
        are repeats, which come with a later job if they turn out to count.
        """

    def give_up(self, server: Server, db: Session, job: Job, reason: str) -> None:  # noqa: B027
        """Called instead of `accept` for a job that cannot be played."""


class JobSources(dict[str, JobSource]):
    """By kind. The app fills it."""

    def __init__(self, _server: Server) -> None:
        super().__init__()


def in_turn(lanes: list[Iterator[Item]]) -> Iterator[Item]:
    """One from each lane, round and round, until all are empty."""
    while lanes:
        lane = lanes.pop(0)
        if item := next(lane, None):
            yield item
            lanes.append(lane)
