from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from matchyard_server.db import Base


class RunDetails(Base):
    """What an owner has said of a run. A run may have these, checkpoints, or both."""

    __tablename__ = "runs"

    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), primary_key=True)
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    parent: Mapped[str | None]
    hyperparameters: Mapped[dict[str, Any]]
    # The name given for each, by its built-in or its file's hash, which also holds for a later upload of it
    opponents: Mapped[dict[str, Any]]
