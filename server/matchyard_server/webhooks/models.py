from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from matchyard_server.db import Base, now
from matchyard_server.leagues.models import League


class Webhook(Base):
    __tablename__ = "webhooks"

    id: Mapped[int] = mapped_column(primary_key=True)
    url: Mapped[str]
    secret: Mapped[str]  # Signing needs the secret itself, so it cannot be hashed
    league_id: Mapped[int | None] = mapped_column(ForeignKey("leagues.id"))
    events: Mapped[list[Any]]
    problem: Mapped[str | None]
    dropped: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime] = mapped_column(default=now)

    league: Mapped[League | None] = relationship()


class Message(Base):
    """It is written in the transaction of its event, and deleted once it is delivered or given up."""

    __tablename__ = "webhook_messages"
    __table_args__ = (Index(None, "webhook_id", "due_at"),)

    id: Mapped[str] = mapped_column(primary_key=True)  # The same in every attempt, so repeats can be told
    webhook_id: Mapped[int] = mapped_column(ForeignKey("webhooks.id"))
    body: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime] = mapped_column(default=now)

    webhook: Mapped[Webhook] = relationship()
