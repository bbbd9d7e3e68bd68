from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from matchyard_server.db import Base


class ChallengeRequest(Base):
    __tablename__ = "challenges"

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"))
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    entrant_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"))
    opponent_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"))
    rounds: Mapped[int]
    open: Mapped[bool] = mapped_column(default=True, index=True)
