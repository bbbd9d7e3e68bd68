from datetime import datetime
from typing import Any, Final

from sqlalchemy import ForeignKey, Index, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from matchyard.wire.bots import BotKind
from matchyard.wire.entrants import Status
from matchyard_server.accounts.models import User
from matchyard_server.db import Base, now
from matchyard_server.leagues.models import League


class Entrant(Base):
    """After changing one, call `entrants.service.note_change`, or ratings will not learn of it."""

    __tablename__ = "entrants"
    __table_args__ = (
        UniqueConstraint("league_id", "family", "version"),
        Index(None, "league_id", "name"),
        Index(None, "league_id", "revision"),
        Index(None, "league_id", "run", "step"),
        Index(None, "owner_id", "created_at"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"))
    owner_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # None for sparring partners
    name: Mapped[str]  # The family's name for its newest version in play, FAMILY:vN for the others
    family: Mapped[str]
    version: Mapped[int] = mapped_column(default=1)
    run: Mapped[str | None]
    step: Mapped[int | None]
    packed_from_id: Mapped[int | None] = mapped_column(ForeignKey("entrants.id"))
    description: Mapped[str] = mapped_column(default="", server_default="")
    source_sha256: Mapped[str | None]  # Of the checkpoint that its file says it was packed from
    tags: Mapped[list[Any]] = mapped_column(default=list)
    created_at: Mapped[datetime] = mapped_column(default=now)

    bot: Mapped[dict[str, Any] | None]  # A BotSpec; None if only its results were imported
    pruned_bot: Mapped[dict[str, Any] | None]  # What `bot` was, until its file was dropped
    language: Mapped[str | None]  # What a worker needs in order to play it
    kind: Mapped[BotKind | None]  # Known once it is built
    sha256: Mapped[str | None]
    filename: Mapped[str | None]
    size: Mapped[int] = mapped_column(default=0)

    status: Mapped[Status] = mapped_column(index=True)
    problem: Mapped[str | None]
    log: Mapped[str] = mapped_column(default="", deferred=True)
    anchor: Mapped[bool] = mapped_column(default=False)  # One of the built-ins that the league began with
    held_out: Mapped[bool] = mapped_column(default=False)
    retired: Mapped[bool] = mapped_column(default=False)
    retired_by_host: Mapped[bool] = mapped_column(default=False, server_default=false())
    thinned: Mapped[bool] = mapped_column(default=False)  # An old checkpoint, left out of ladder play
    candidate: Mapped[bool] = mapped_column(default=False)  # Off the leaderboard and out of ladder play

    revision: Mapped[int] = mapped_column(default=0)
    games: Mapped[int] = mapped_column(default=0)  # These count rated matches
    faults: Mapped[int] = mapped_column(default=0)
    play_s: Mapped[float] = mapped_column(default=0.0)  # Workers' time spent on placing it

    league: Mapped[League] = relationship()
    owner: Mapped[User | None] = relationship()


class Runtime(Base):
    """One version of a program or Python policy that plays weights."""

    __tablename__ = "runtimes"
    __table_args__ = (UniqueConstraint("name", "version"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    version: Mapped[int]
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    filename: Mapped[str]
    sha256: Mapped[str]
    size: Mapped[int]
    python: Mapped[str | None]  # Its own interpreter, as a path on the workers' machines
    created_at: Mapped[datetime] = mapped_column(default=now)

    owner: Mapped[User] = relationship(lazy="joined")


# `gate --runtime PATH` registers it for its own entrants. It is not listed, and is deleted with the last.
IS_GATES_RUNTIME: Final = Runtime.name.regexp_match("^gate-[0-9a-f]{16}$")
