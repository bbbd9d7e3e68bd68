from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from matchyard_server.db import Base


class Import(Base):
    """What an imported file held, so that a later version of it counts nothing twice."""

    __tablename__ = "imports"

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), index=True)
    fingerprints: Mapped[bytes]  # An array of `overlap.FINGERPRINT`, in the file's order
