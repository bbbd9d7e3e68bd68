"""Has workers build new uploads."""

from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from sqlalchemy import Executable, func, select
from sqlalchemy.orm import Session, aliased

from matchyard.wire.entrants import Status
from matchyard.wire.work import Cause, Report
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.statuses import build_again, mark_built, mark_stopped, shorten_log
from matchyard_server.leagues.models import League
from matchyard_server.scheduling.jobs import MOST_DEATHS, OPEN_JOBS
from matchyard_server.scheduling.models import Job
from matchyard_server.scheduling.orders import JobSource, Lineup, Order, Priority

UNBUILT: Final = (
    select(Entrant.id, Entrant.league_id, Entrant.owner_id)
    .filter_by(status=Status.BUILDING)
    .order_by(Entrant.id.desc())
)
IS_URGENT: Final = Entrant.run.is_(None) | Entrant.candidate
URGENT: Final = UNBUILT.where(IS_URGENT)
SIBLING: Final = aliased(Entrant)
LAST_STEP: Final = select(func.max(SIBLING.step)).filter_by(league_id=Entrant.league_id, run=Entrant.run)
NEWEST_CHECKPOINTS: Final = UNBUILT.where(~IS_URGENT, Entrant.step == LAST_STEP.scalar_subquery())
OLDER_CHECKPOINTS: Final = UNBUILT.where(~IS_URGENT, Entrant.step < LAST_STEP.scalar_subquery())


class Unbuilt(NamedTuple):
    id: int
    league_id: int
    owner_id: int | None


def read_unbuilt(db: Session, query: Executable) -> list[Unbuilt]:
    """`query` narrows `UNBUILT`."""
    return list(map(Unbuilt._make, db.connection().execute(query).all()))


class Builds(JobSource):
    """Of single bots, and of gates' candidates."""

    kind = "build"
    priority = Priority.BUILD
    budgeted = False

    def waiting(self, server: Server, db: Session) -> Iterable[Unbuilt]:
        return read_unbuilt(db, URGENT)

    def orders(self, server: Server, db: Session) -> Iterator[Order]:
        under_way = None
        for entrant_id, league_id, owner_id in self.waiting(server, db):
            if under_way is None:
                under_way = {job.players[0] for job in db.scalars(OPEN_JOBS) if not job.lineups}
            if entrant_id not in under_way:
                yield Order(league_id, [Lineup((entrant_id,), rounds=0)], owner_id=owner_id, stored=False)

    def give_up(self, server: Server, db: Session, job: Job, reason: str) -> None:
        entrant = db.get_one(Entrant, job.players[0])
        if entrant.status != Status.BUILDING:
            return
        if job.deaths >= MOST_DEATHS:
            mark_stopped(server, db, entrant, Status.FAILED, reason)
        else:
            mark_stopped(
                server, db, entrant, Status.STALLED, f"The machine's problem, not the bot's: {reason}"
            )


class CheckpointBuilds(Builds):
    """Of each run's newest checkpoint. It waits behind gates, and shares the workers fairly."""

    kind = "checkpoint build"
    priority = Priority.LADDER

    def waiting(self, server: Server, db: Session) -> Iterable[Unbuilt]:
        return read_unbuilt(db, NEWEST_CHECKPOINTS)


def accept_build(server: Server, db: Session, job: Job, report: Report) -> None:
    entrant = db.get_one(Entrant, job.players[0])
    if entrant.status != Status.BUILDING:
        return
    if report.failures:
        failure = report.failures[0]
        if failure.cause == Cause.REFEREE:
            db.get_one(League, job.league_id).referee_log = f"{failure.message}\n{failure.log}"
            mark_stopped(
                server, db, entrant, Status.STALLED, f"The game's problem, not the bot's: {failure.message}"
            )
        else:
            mark_stopped(server, db, entrant, Status.FAILED, failure.message, failure.log)
    else:
        entrant.kind, entrant.language, entrant.log = report.kind, report.language, shorten_log(report.log)
        mark_built(server, db, entrant)


def retry_stalled_builds(server: Server, db: Session) -> None:
    build_again(server, db, *db.scalars(select(Entrant).filter_by(status=Status.STALLED)))
