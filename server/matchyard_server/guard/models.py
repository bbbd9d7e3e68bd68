from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from matchyard_server.db import Base, now


class StandingFinding(Base):
    """So that a finding is announced once, and outlives a restart without having to be proved again."""

    __tablename__ = "standing_findings"

    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    witness: Mapped[list[Any]]


class Served(Base):
    """An opponent that a run was given to train against. The run may have no checkpoint yet."""

    __tablename__ = "served_opponents"

    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), primary_key=True)
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    run: Mapped[str] = mapped_column(primary_key=True)
    entrant_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"), primary_key=True)


class Exploiter(Base):
    """An entrant that was made to beat another."""

    __tablename__ = "exploiters"

    entrant_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"), primary_key=True)
    target_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"), primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), index=True)


class Playoff(Base):
    """A pick that is being settled on fresh games."""

    __tablename__ = "playoffs"

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"))
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    run: Mapped[str]
    budget: Mapped[int]
    seed_key: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)

    candidates: Mapped[list[Any]]  # Ids, the favourite first
    opponents: Mapped[list[Any]]
    weights: Mapped[list[Any]]
    blind: Mapped[bool]
    rounds: Mapped[list[Any]]  # By stage, between each candidate and each opponent
    planned: Mapped[int]  # Matches

    stage: Mapped[int] = mapped_column(default=0)
    survivors: Mapped[list[Any]]
    counts: Mapped[list[Any]] = mapped_column(default=list)  # Rows of a PairCounts
    played: Mapped[int] = mapped_column(default=0)
    done: Mapped[bool] = mapped_column(default=False, index=True)
    problem: Mapped[str | None]


class Attack(Base):
    """The training of one exploiter against one checkpoint, and then the checkpoint's score against it."""

    __tablename__ = "attacks"

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), index=True)
    target_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"), index=True)
    round: Mapped[int]
    warm: Mapped[bool]

    state: Mapped[bytes | None] = mapped_column(deferred=True)  # From one slice to the next
    trained: Mapped[int] = mapped_column(default=0)  # Matches
    slices: Mapped[int] = mapped_column(default=0)
    seconds: Mapped[float] = mapped_column(default=0.0)
    match_s: Mapped[float | None]  # In its quickest slice, since a first one also loads and compiles
    can_warm: Mapped[bool | None]

    problem: Mapped[str | None]
    test: Mapped[dict[str, Any] | None]  # An AttackScore
    exploiter_id: Mapped[int | None] = mapped_column(ForeignKey("entrants.id"))
    losses: Mapped[list[Any]] = mapped_column(default=list)  # Each is [match id, players, ranks]
