"""A job's life: issued, perhaps sent again, and then finished, parked or cancelled."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import Final

import structlog
from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from matchyard_server.context import Server
from matchyard_server.scheduling.built_bots import BuiltBots
from matchyard_server.scheduling.models import OPEN, Job, JobState
from matchyard_server.scheduling.orders import JobSource, JobSources, Lineup, Order

MOST_DEATHS: Final = 3
ISSUED_ROUNDS: Final = select(func.max(Job.next_round)).filter_by(
    kind=bindparam("kind"), stream=bindparam("stream")
)
OPEN_JOBS: Final = select(Job).where(Job.state.in_(OPEN))
BUSY_LEAGUES: Final = select(Job.league_id).where(Job.state.in_(OPEN)).distinct()

log = structlog.get_logger()


def create_job(server: Server, db: Session, source: JobSource, order: Order, seconds: float) -> Job:
    """Make all of an order one job, which waits for the scheduler to choose its machine."""
    job = add_job(server, db, source, order, seconds, issued_rounds(db, source.kind, order.stream))
    db.flush()
    return job


def add_job(server: Server, db: Session, source: JobSource, order: Order, seconds: float, first: int) -> Job:
    """With rounds numbered from `first`. It is written at the next flush, together with others."""
    players, next_round = order.players, first
    lineups = []
    for lineup in (lineup for lineup in order.lineups if lineup.rounds):
        start = first if order.side_by_side else next_round
        lineups.append([[players.index(player) for player in lineup.players], start, lineup.rounds])
        next_round = max(next_round, start + lineup.rounds)
    job = Job(
        league_id=order.league_id,
        owner_id=order.owner_id,
        kind=source.kind,
        stream=order.stream,
        priority=source.priority,
        rated=order.rated,
        stored=order.stored,
        players=players,
        lineups=lineups,
        languages=server.part(BuiltBots).languages(db, players) if lineups else [],
        next_round=next_round,
        seed_key=order.seed_key or secrets.token_hex(16),
        seed=order.seed,
        seconds=seconds,
    )
    db.add(job)
    return job


def issued_rounds(db: Session, kind: str, stream: str) -> int:
    """How many round numbers this stream has used, whatever became of those jobs."""
    return db.scalar(ISSUED_ROUNDS, {"kind": kind, "stream": stream}) or 0


def open_jobs(db: Session, kind: str, stream: str | None = None) -> Sequence[Job]:
    # Sifted here: given the kind, SQLite would walk every job that ever had it.
    return [job for job in db.scalars(OPEN_JOBS) if job.kind == kind and stream in (None, job.stream)]


def lineups_of(job: Job) -> Iterator[Lineup]:
    for indices, _, rounds in job.lineups:
        yield Lineup(tuple(job.players[index] for index in indices), rounds)


def cancel_jobs(server: Server, db: Session, kind: str, stream: str) -> None:
    cancel_jobs_where(db, lambda job: (job.kind, job.stream) == (kind, stream))


def cancel_jobs_where(db: Session, is_unwanted: Callable[[Job], bool]) -> None:
    """Their results will be refused, and a worker that holds one is told at its next heartbeat."""
    for job in filter(is_unwanted, db.scalars(OPEN_JOBS).all()):
        job.state = JobState.CANCELLED


def requeue(job: Job) -> None:
    job.state, job.machine, job.worker_id = JobState.QUEUED, None, None


def note_death(server: Server, db: Session, job: Job) -> None:
    """Its worker died, or stopped making progress."""
    if job.state not in OPEN:
        return  # Parking another job of that worker has cancelled this one.
    job.deaths += 1
    if job.deaths >= MOST_DEATHS:
        park(server, db, job, f"{job.deaths} workers died or hung while they ran it.")
    else:
        requeue(job)


def park(server: Server, db: Session, job: Job, reason: str) -> None:
    job.state, job.problem = JobState.PARKED, reason
    log.warning("job parked", job=job.id, kind=job.kind, reason=reason)
    server.part(JobSources)[job.kind].give_up(server, db, job, reason)
