"""What features tell each other through `Server.emit`."""

from dataclasses import dataclass

from pydantic import JsonValue


@dataclass(frozen=True)
class EntrantEvent:
    league_id: int
    entrant_id: int


class EntrantBuilt(EntrantEvent):
    """It can play."""


class EntrantStopped(EntrantEvent):
    """It has failed, stalled or been benched; its status says which."""


class EntrantPlaced(EntrantEvent):
    """Its rating can be trusted."""


@dataclass(frozen=True)
class FindingRaised:
    league_id: int
    finding: dict[str, JsonValue]  # As the API shows it


@dataclass(frozen=True)
class LeagueCreated:
    league_id: int
    sparring: bool


@dataclass(frozen=True)
class LeagueChanged:
    """Its revision has moved on."""

    league_id: int


@dataclass(frozen=True)
class WorkerJoined:
    worker_id: int


@dataclass(frozen=True)
class WorkerVoided:
    worker_id: int
