"""How the workers, the queue and the disk are doing."""

import math
import shutil
from collections import Counter
from collections.abc import Sequence
from typing import Final

from sqlalchemy import func, select, union
from sqlalchemy.orm import Session

from matchyard.wire.accounts import Role
from matchyard.wire.work import ServerStatus, WorkerView
from matchyard_server.accounts.models import User
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant, Runtime
from matchyard_server.leagues.models import League
from matchyard_server.matches.replays import ReplayShelf
from matchyard_server.scheduling.models import OPEN, Job, JobState, Worker
from matchyard_server.settings import MB

PROBLEMS_SHOWN: Final = 5
SUSPECT_RATIO: Final = 3
SUSPECT_Z: Final = 4
FEWEST_TIMEOUTS: Final = 20


def server_status(server: Server, db: Session, user: User | None = None) -> ServerStatus:
    counted = (
        select(Job.state, func.count()).where(Job.state.in_([*OPEN, JobState.PARKED])).group_by(Job.state)
    )
    jobs = Counter(dict(db.execute(counted).all()))
    files = union(select(Entrant.sha256, Entrant.size), select(Runtime.sha256, Runtime.size)).subquery()
    return ServerStatus(
        workers=worker_views(db),
        queued_jobs=jobs[JobState.QUEUED],
        running_jobs=jobs[JobState.RUNNING],
        parked_jobs=jobs[JobState.PARKED],
        parked_problems=_parked_problems(db) if user and user.role == Role.ADMIN else [],
        uploads_mb=int(db.scalar(select(func.sum(files.c.size))) or 0) / MB,
        replays_mb=server.part(ReplayShelf).size / MB,
        replay_budget_mb=server.settings.replay_budget_mb,
        free_disk_mb=shutil.disk_usage(server.settings.data).free / MB,
    )


def _parked_problems(db: Session) -> list[str]:
    parked = select(League.name, Job.problem, func.count()).join(Job).where(Job.state == JobState.PARKED)
    latest = parked.group_by(League.name, Job.problem).order_by(func.max(Job.id).desc()).limit(PROBLEMS_SHOWN)
    return [f"{count:,} in {league}: {problem}" for league, problem, count in db.execute(latest)]


def worker_views(db: Session) -> list[WorkerView]:
    workers = db.scalars(select(Worker).order_by(Worker.machine, Worker.name)).all()
    holding = dict(db.execute(select(Job.worker_id, Job.id).filter_by(state=JobState.RUNNING)).all())
    suspects = _suspects(workers)
    views = []
    for worker in workers:
        derived = {"job_id": holding.get(worker.id), "suspect": worker.id in suspects}
        stored = {name: getattr(worker, name) for name in WorkerView.model_fields if name not in derived}
        views.append(WorkerView.model_validate(stored | derived))
    return views


def _suspects(workers: Sequence[Worker]) -> set[int]:
    """A machine's workers go wrong together, so they are compared with other machines' if there are any."""
    several_machines = len({worker.machine for worker in workers if worker.matches}) > 1
    matches, timeouts = Counter[object](), Counter[object]()
    groups = {worker.id: worker.machine if several_machines else worker.id for worker in workers}
    for worker in workers:
        matches[groups[worker.id]] += worker.matches
        timeouts[groups[worker.id]] += worker.timeouts
    suspects = set()
    for worker in (worker for worker in workers if worker.timeouts >= FEWEST_TIMEOUTS):
        if elsewhere := matches.total() - matches[groups[worker.id]]:
            expected = worker.matches * (timeouts.total() - timeouts[groups[worker.id]] + 1) / elsewhere
            if worker.timeouts > SUSPECT_RATIO * expected + SUSPECT_Z * math.sqrt(expected):
                suspects.add(worker.id)
    return suspects
