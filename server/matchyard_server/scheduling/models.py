from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from matchyard_server.db import Base, now


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    PARKED = "parked"  # It could not be played
    CANCELLED = "cancelled"


OPEN = (JobState.QUEUED, JobState.RUNNING)


class Worker(Base):
    __tablename__ = "workers"
    __table_args__ = (UniqueConstraint("machine", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    machine: Mapped[str]
    name: Mapped[str]
    languages: Mapped[list[Any]]
    rules: Mapped[dict[str, Any]]
    alive: Mapped[bool] = mapped_column(default=True)
    matches: Mapped[int] = mapped_column(default=0)
    timeouts: Mapped[int] = mapped_column(default=0)
    registered_at: Mapped[datetime] = mapped_column(default=now)


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "kind", "stream", "next_round"), Index(None, "state", "machine"))

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"))
    owner_id: Mapped[int | None]
    kind: Mapped[str]
    stream: Mapped[str]
    priority: Mapped[int]
    rated: Mapped[bool]
    stored: Mapped[bool]

    players: Mapped[list[Any]]  # Entrants' ids, or built-ins' texts
    lineups: Mapped[list[Any]]  # Each is [indices into `players`, first round, rounds]; empty for a build
    languages: Mapped[list[Any]]
    next_round: Mapped[int]  # The stream's first round after this job's
    seed_key: Mapped[str]
    seed: Mapped[int | None]

    state: Mapped[JobState] = mapped_column(default=JobState.QUEUED)
    machine: Mapped[str | None]  # Whose queue it waits in
    worker_id: Mapped[int | None] = mapped_column(ForeignKey("workers.id"))  # Who holds its lease
    deaths: Mapped[int] = mapped_column(default=0)  # Workers that were lost while they held it
    failed_on: Mapped[list[Any]] = mapped_column(default=list)  # A machine's name for each failure there
    seconds: Mapped[float]  # As expected at first, and as measured once it is reported
    problem: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
