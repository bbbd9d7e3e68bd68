"""Retires entrants, with all that is queued for them, and finds who takes their place."""

from collections.abc import Iterable, Sequence

from sqlalchemy.orm import Session

from matchyard.wire.entrants import EntrantChange
from matchyard_server.accounts.models import User
from matchyard_server.context import Server
from matchyard_server.entrants import service as entrants
from matchyard_server.entrants.models import Entrant
from matchyard_server.ladder.challenges import close_challenges_of
from matchyard_server.scheduling.jobs import cancel_jobs_where


def change_entrant(server: Server, db: Session, entrant: Entrant, change: EntrantChange, user: User) -> None:
    """A retired entrant plays no further rated match, not even one that was queued."""
    entrants.change_entrant(server, db, entrant, change, user)
    if entrant.retired:
        close_challenges_of(server, db, [entrant.id])
        cancel_jobs_where(db, lambda job: job.rated and entrant.id in job.players)


def heirs_of(checkpoints: Iterable[Entrant], staying: Sequence[Entrant]) -> dict[int, int]:
    """Who stands for each: itself if it stays, or else the newest of its run that does.

    Whatever was tied to a checkpoint is tied to its heir, and so does not become an outsider to that run.
    """
    newest = {one.run: one.id for one in sorted(staying, key=lambda one: (one.step or 0, one.id)) if one.run}
    ids = {one.id for one in staying}
    heirs = {one.id: one.id if one.id in ids else newest.get(one.run or "") for one in checkpoints}
    return {checkpoint: heir for checkpoint, heir in heirs.items() if heir}
