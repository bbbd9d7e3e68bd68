from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from matchyard.wire.accounts import Role
from matchyard_server.db import Base, now


class User(Base):
    __tablename__ = "users"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    uploads_per_day: Mapped[int | None]
    disk_mb: Mapped[int | None]


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]

    user: Mapped[User] = relationship(lazy="joined")


class SignIn(Base):
    """One browser's. A restored backup must not bring back one that has ended since."""

    __tablename__ = "sign_ins"
    __table_args__ = ({"info": {"backed_up": False}},)

    digest: Mapped[str] = mapped_column(primary_key=True)  # Of its cookie
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id"))
    ends_at: Mapped[datetime]
