"""How much a user may upload."""

from datetime import timedelta
from typing import Final

from sqlalchemy import func, select, true, union
from sqlalchemy.orm import Session

from matchyard.errors import TooLargeError
from matchyard.wire.accounts import Role, UserView
from matchyard.wire.entrants import Status
from matchyard_server.accounts.models import User
from matchyard_server.db import now
from matchyard_server.entrants.models import Entrant, Runtime
from matchyard_server.leagues.models import League
from matchyard_server.matches.models import IMPORT_KIND, Batch
from matchyard_server.settings import MB, ServerSettings

IMPORTED_MATCH_BYTES: Final = 200  # What one takes in the database, where each is of a new pair


def check_quotas(db: Session, settings: ServerSettings, user: User, size: int) -> None:
    """Refuse one more upload of this size if it would pass a limit."""
    if user.role == Role.ADMIN:
        return
    usage = user_view(db, settings, user)
    if usage.uploads_per_day is not None and usage.uploads_today >= usage.uploads_per_day:
        raise TooLargeError(f"{user.name} has used the quota of {usage.uploads_per_day} uploads in 24 hours.")
    check_disk(usage, size)


def check_disk(usage: UserView, size: int) -> None:
    if usage.disk_mb is not None and usage.disk_used_mb + size / MB > usage.disk_mb:
        raise TooLargeError(
            f"This would take {usage.name} past the quota of {usage.disk_mb} MB. Free some with "
            "`matchyard run prune` or `entrant delete`, or ask an admin to raise it."
        )


def user_view(db: Session, settings: ServerSettings, user: User) -> UserView:
    user = db.get_one(User, user.id)
    uploads, files = 0, []
    for table, was_uploaded in ((Entrant, Entrant.status != Status.IMPORTED), (Runtime, true())):
        own = (table.owner_id == user.id, was_uploaded)
        moments = select(func.count(table.created_at.distinct()))  # A fork's copy has its original's.
        uploads += db.scalar(moments.where(*own, table.created_at > now() - timedelta(days=1))) or 0
        files.append(select(table.sha256, table.size).where(*own))
    stored = union(*files).subquery()
    imported = (
        select(func.sum(Batch.size - Batch.removed))
        .join(League)
        .where(Batch.kind == IMPORT_KIND, League.owner_id == user.id)
    )
    used = int(db.scalar(select(func.sum(stored.c.size))) or 0)
    used += int(db.scalar(imported) or 0) * IMPORTED_MATCH_BYTES

    def limit(own: int | None, default: int) -> int | None:
        return None if user.role == Role.ADMIN else default if own is None else own

    return UserView(
        name=user.name,
        role=user.role,
        uploads_today=uploads,
        uploads_per_day=limit(user.uploads_per_day, settings.uploads_per_day),
        disk_used_mb=used / MB,
        disk_mb=limit(user.disk_mb, settings.disk_mb_per_user),
    )
