"""Retires entrants, with all that is queued for them."""

from sqlalchemy.orm import Session

from matchyard.wire.entrants import EntrantChange
from matchyard_server.accounts.models import User
from matchyard_server.context import Server
from matchyard_server.entrants import service as entrants
from matchyard_server.entrants.models import Entrant
from matchyard_server.ladder.challenges import close_challenges_of
from matchyard_server.scheduling.jobs import OPEN_JOBS
from matchyard_server.scheduling.models import JobState


def change_entrant(server: Server, db: Session, entrant: Entrant, change: EntrantChange, user: User) -> None:
    """A retired entrant plays no further rated match, not even one that was queued."""
    entrants.change_entrant(server, db, entrant, change, user)
    if entrant.retired:
        close_challenges_of(server, db, [entrant.id])
        cancel_jobs_of(db, {entrant.id}, rated_only=True)


def cancel_jobs_of(db: Session, entrant_ids: set[int], *, rated_only: bool) -> None:
    for job in db.scalars(OPEN_JOBS).all():
        if (job.rated or not rated_only) and not entrant_ids.isdisjoint(job.players):
            job.state = JobState.CANCELLED
