"""Users and their tokens."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from matchyard.wire.common import Draft, Id, Slug, View


class Role(StrEnum):
    ADMIN = "admin"
    USER = "user"
    WORKER = "worker"


class TokenDraft(Draft):
    user: Slug = Field(description="Created if there is none of this name")
    role: Role | None = Field(None, description="Of a new user; `user` unless given")


class TokenView(View):
    id: int
    user: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None


class NewToken(TokenView):
    secret: str = Field(description="Shown this once: the server keeps only its hash")


class Quotas(Draft):
    """One user's own limits. Null means the server's default, and one that is left out stays as it is."""

    uploads_per_day: Id | None = None
    disk_mb: Id | None = None


class UserView(View):
    name: str
    role: Role
    uploads_today: int
    uploads_per_day: int | None
    disk_used_mb: float
    disk_mb: int | None
