from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from matchyard_server.db import Base, now


class Import(Base):
    """A file that was imported, and perhaps again as it grew. Its batches have its id as their stream."""

    __tablename__ = "imports"

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), index=True)
    source: Mapped[str] = mapped_column(server_default="")
    imported_at: Mapped[datetime | None] = mapped_column(default=now)  # When it last added matches
    entrants: Mapped[dict[str, Any]] = mapped_column(server_default="{}")  # Their ids, by the file's names
    fingerprints: Mapped[bytes] = mapped_column(deferred=True)  # 8 bytes for each match, in the file's order
    files: Mapped[list[Any]] = mapped_column(server_default="[]")  # Each file's [start, end] in those bytes

    @property
    def stream(self) -> str:
        return str(self.id)

    @property
    def is_one_file(self) -> bool:
        """False if it holds several that were imported before their matches were told apart."""
        return len({start for start, _ in self.files}) == 1
