from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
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
    referee: Mapped[dict[str, Any] | None]  # A RefereeSpec
    options: Mapped[dict[str, Any]]
    seats: Mapped[int]
    settings: Mapped[dict[str, Any]]  # LeagueSettings

    paused: Mapped[str | None]  # The reason
    referee_failures: Mapped[int] = mapped_column(default=0)  # Since the last match that it finished
    referee_log: Mapped[str] = mapped_column(default="", deferred=True)  # Of the last failure
    ignores_seed: Mapped[bool] = mapped_column(default=False)
    repeats: Mapped[dict[str, Any]] = mapped_column(default=dict)  # Identical matches in a row, by pair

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


class SeenMatch(Base):
    """An external referee's match, known by who played it and how it went."""

    __tablename__ = "seen_matches"

    digest: Mapped[bytes] = mapped_column(primary_key=True)


class Member(Base):
    """Someone who may see a private league."""

    __tablename__ = "members"

    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
