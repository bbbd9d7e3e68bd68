from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from matchyard_server.db import Base, now


class League(Base):
    __tablename__ = "leagues"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    owner_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    private: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)

    game: Mapped[str | None]
    rules_version: Mapped[int | None]
    game_files: Mapped[str | None]  # The artifact with a library game's own files
    referee: Mapped[dict[str, Any] | None]  # A RefereeSpec
    options: Mapped[dict[str, Any]]
    seats: Mapped[int]
    settings: Mapped[dict[str, Any]]  # LeagueSettings

    paused: Mapped[str | None]  # The reason
    referee_failures: Mapped[int] = mapped_column(default=0)  # Since the last match that it finished
    referee_log: Mapped[str] = mapped_column(default="", deferred=True)  # Of the last failure
    ignores_seed: Mapped[bool] = mapped_column(default=False)
    has_repeats: Mapped[bool] = mapped_column(default=False)  # Whether any of its tables has come to rest

    # Counts the changes to the league's entrants and rated results. Rows carry the revision that last
    # changed them, so that a fit reads only what is new.
    revision: Mapped[int] = mapped_column(default=0)
    matches: Mapped[int] = mapped_column(default=0)  # Rated ones
    voidings: Mapped[int] = mapped_column(default=0)  # Grows whenever matches or entrants are taken back
    seat_wins: Mapped[list[Any]] = mapped_column(default=list)  # Outright wins in whole rounds, by seat

    @property
    def table_size(self) -> int:
        """How many entrants a round compares. With one seat, two play the same seed, each alone."""
        return max(self.seats, 2)


class FirstRound(Base):
    """How a table's first round in a tally went, and whether any since went otherwise: see `repeats`."""

    __tablename__ = "first_rounds"
    __table_args__ = (Index(None, "tally", "times"),)

    tally: Mapped[str] = mapped_column(primary_key=True)
    players: Mapped[str] = mapped_column(primary_key=True)  # The table's ids, with spaces between
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"))
    lowest_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"))
    highest_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"))
    worker_id: Mapped[int | None]
    digest: Mapped[int | None]
    varies: Mapped[bool] = mapped_column(default=False)
    times: Mapped[int]  # How often it was played, while no other was
    held: Mapped[list[Any]]  # The results of its repeats, whose `players` are entrants' ids


class Member(Base):
    """Someone who may see a private league."""

    __tablename__ = "members"

    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
