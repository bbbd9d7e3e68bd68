"""Plays a match again, for one whose replay was not kept."""

from collections.abc import Sequence
from typing import Final

from sqlalchemy.orm import Session

from matchyard.errors import ConflictError
from matchyard.results import MatchResult
from matchyard.wire.entrants import Status
from matchyard.wire.matches import MatchView
from matchyard_server.accounts.models import User
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.matches.columns import short_digest, unpack
from matchyard_server.matches.models import IDS_PER_BATCH, Batch
from matchyard_server.matches.queries import replay_text
from matchyard_server.matches.replays import ReplayShelf
from matchyard_server.scheduling.jobs import create_job, open_jobs
from matchyard_server.scheduling.models import Job
from matchyard_server.scheduling.orders import JobSource, Lineup, Order, Priority
from matchyard_server.scheduling.scheduler import wake_scheduler

MOST_WAITING: Final = 8  # For each user, since they go ahead of everyone's ladder games


class Reruns(JobSource):
    """Each is stored as an unrated match, with the original's id as its stream."""

    kind = "rerun"
    priority = Priority.ASKED

    def orders(self, server: Server, db: Session) -> list[Order]:
        return []  # `rerun` issues its one job itself.

    def accept(self, server: Server, db: Session, job: Job, results: Sequence[MatchResult]) -> None:
        """A bot may play otherwise this time, so the original gets the replay only if every move is equal."""
        match_id = int(job.stream)
        batch_id, row = divmod(match_id, IDS_PER_BATCH)
        batch = db.get(Batch, batch_id)
        digests = batch and unpack(batch).digests
        for result in results[:1]:
            same = digests and digests[row] is not None and digests[row] == short_digest(result)
            if same and result.replay and replay_text(db, match_id) is None:
                server.part(ReplayShelf).keep(db, {match_id: result.replay})


def rerun(server: Server, db: Session, match: MatchView, user: User) -> None:
    entrants = [db.get_one(Entrant, entrant_id) for entrant_id in match.entrants]
    if pruned := next((one for one in entrants if one.status == Status.PRUNED), None):
        raise ConflictError(f"The file of {pruned.name} was dropped when its run was pruned.")
    if match.seed is None or not all(entrant.bot for entrant in entrants):
        raise ConflictError(f"Match {match.id} was imported without its seed or its bots.")
    waiting = open_jobs(db, Reruns.kind)
    if sum(job.owner_id == user.id for job in waiting) >= MOST_WAITING:
        raise ConflictError(
            f"{MOST_WAITING} of your matches are waiting to be played again. Let those finish."
        )
    if all(job.stream != str(match.id) for job in waiting):
        lineup = Lineup(tuple(match.entrants), rounds=1)
        order = Order(entrants[0].league_id, [lineup], str(match.id), user.id, seed=match.seed)
        create_job(server, db, Reruns(), order, seconds=0.0)
        wake_scheduler(server, db)
