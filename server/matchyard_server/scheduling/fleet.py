"""The workers: who is there, what they can run, and the leases that they hold."""

import hashlib
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Final

import structlog
from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from matchyard.errors import NotFoundError
from matchyard.games.registry import library_of
from matchyard.wire.referees import RefereeStyle
from matchyard.wire.work import WorkerDraft
from matchyard_server.context import Server
from matchyard_server.db import after_commit, now
from matchyard_server.leagues.models import League
from matchyard_server.scheduling.jobs import note_death, requeue
from matchyard_server.scheduling.models import OPEN, Job, JobState, Worker

MISSED_HEARTBEATS: Final = 4
# What the worker holds already comes first, in case it never got the answer to its last claim.
NEXT_JOBS: Final = (
    select(Job, League)
    .join(League)
    .where(Job.state.in_(OPEN), Job.machine == bindparam("machine"))
    .where(Job.worker_id.is_(None) | Job.worker_id.in_(bindparam("workers")))
    .order_by(Job.worker_id.is_(None), Job.priority, Job.id)
    .limit(bindparam("most"))
)
JOBS_SEEN_PER_CLAIM: Final = 2  # One may be the job whose report is on its way
CLAIMABLE: Final = "claimable"

log = structlog.get_logger()


@dataclass(frozen=True)
class Machine:
    name: str
    workers: int
    languages: frozenset[str]
    rules: frozenset[tuple[str | None, int | None]]
    kaggle: frozenset[tuple[str | None, str]]  # Pythons, each with its version of kaggle-environments

    def can_run(self, league: League, languages: Collection[str] = ()) -> bool:
        if (needed := _kaggle_of(league.referee)) and needed not in self.kaggle:
            return False
        rules = league.game and (library_of(league.game) or league.game, league.rules_version)
        knows_rules = not rules or rules in self.rules
        return knows_rules and self.languages.issuperset(languages)


class Fleet:
    """The database knows who holds each job. Since when is kept here, so a restart renews every lease."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._heard_at: dict[int, float] = {}  # By worker
        self._renewed_at: dict[int, float] = {}  # By job
        self._kaggle: dict[str, frozenset[tuple[str | None, str]]] = {}  # By machine, from heartbeats
        self.machines: Sequence[Machine] = ()
        self._count_machines()

    def register(self, db: Session, draft: WorkerDraft) -> Worker:
        worker = db.scalar(select(Worker).filter_by(machine=draft.machine, name=draft.name))
        if worker:
            self.dismiss(db, worker, clean=False)
        else:
            worker = Worker(machine=draft.machine, name=draft.name)
            db.add(worker)
        worker.languages, worker.rules = draft.languages, draft.rules
        worker.alive, worker.registered_at = True, now()
        db.flush()
        self._heard_at[worker.id] = time.monotonic()
        after_commit(db, self._count_machines)
        return worker

    def dismiss(self, db: Session, worker: Worker, *, clean: bool) -> None:
        """Take back its jobs. Unless it left of its own accord, they may be what killed it."""
        worker.alive = False
        for job in db.scalars(select(Job).filter_by(state=JobState.RUNNING, worker_id=worker.id)).all():
            if clean:
                requeue(job)
            else:
                note_death(self._server, db, job)
        after_commit(db, self._count_machines)

    def expect_claims(self, db: Session, workers: Collection[Worker]) -> None:
        """Read the jobs that they will claim in this transaction, with one query for each machine."""
        for machine in {worker.machine for worker in workers}:
            ids = [worker.id for worker in workers if worker.machine == machine]
            wanted = {"machine": machine, "workers": ids, "most": JOBS_SEEN_PER_CLAIM * len(ids)}
            # The rows also keep each job's league in the session's memory.
            rows = db.execute(NEXT_JOBS, wanted).all()
            db.info.update({(CLAIMABLE, worker_id): rows for worker_id in ids})

    def claim(self, db: Session, worker_id: int, reporting: int | None) -> Job | None:
        worker = self._live_worker(db, worker_id)

        def next_job() -> Job | None:
            jobs = (job for job, _ in db.info.get((CLAIMABLE, worker.id), ()) if job.id != reporting)
            waiting = (job for job in jobs if job.state in OPEN and job.machine == worker.machine)
            its_own = [job for job in waiting if job.worker_id in (worker.id, None)]
            return min(its_own, key=lambda job: job.worker_id is None, default=None)

        if (job := next_job()) is None:
            self.expect_claims(db, [worker])
            job = next_job()
        if job:
            job.state, job.worker_id = JobState.RUNNING, worker.id
            self._renewed_at[job.id] = time.monotonic()
        return job

    def hear(self, db: Session, worker_id: int, job_id: int | None) -> bool:
        """Note a heartbeat, and say whether the job is still the worker's. It waits for no writer."""
        self._live_worker(db, worker_id)
        job = db.get(Job, job_id) if job_id else None
        if job is None or (job.state, job.worker_id) != (JobState.RUNNING, worker_id):
            return False
        self._renewed_at[job.id] = time.monotonic()
        return True

    def note_kaggle(self, db: Session, worker_id: int, found: Collection[tuple[str | None, str]]) -> bool:
        """Say whether it is news. A league names its own Python, so registering cannot tell this."""
        machine = db.get_one(Worker, worker_id).machine
        if self._kaggle.get(machine, frozenset()) == frozenset(found):
            return False
        self._kaggle[machine] = frozenset(found)
        self._count_machines()
        return True

    def lacking(self, languages: set[str]) -> set[str]:
        """Those that no machine has."""
        return languages.difference(*(machine.languages for machine in self.machines))

    def expire(self, db: Session) -> None:
        """Dismiss the workers that have gone silent, and take back the jobs that have stopped advancing."""
        settings, moment = self._server.settings, time.monotonic()
        for worker_id in db.scalars(select(Worker.id).filter_by(alive=True)).all():
            if (
                moment - self._heard_at.setdefault(worker_id, moment)
                > MISSED_HEARTBEATS * settings.heartbeat_s
            ):
                worker = db.get_one(Worker, worker_id)
                log.warning("worker lost", machine=worker.machine, worker=worker.name)
                self.dismiss(db, worker, clean=False)
        running = db.scalars(select(Job.id).filter_by(state=JobState.RUNNING))
        self._renewed_at = {job_id: self._renewed_at.get(job_id, moment) for job_id in running}
        for job_id, renewed_at in list(self._renewed_at.items()):
            if moment - renewed_at > settings.lease_s:
                log.warning("lease expired", job=job_id)
                note_death(self._server, db, db.get_one(Job, job_id))

    def _live_worker(self, db: Session, worker_id: int) -> Worker:
        worker = db.get(Worker, worker_id)
        if worker is None or not worker.alive:
            raise NotFoundError(f"Worker {worker_id} is not registered. Register again.")
        self._heard_at[worker_id] = time.monotonic()
        return worker

    def _count_machines(self) -> None:
        census = select(
            Worker.machine, func.count().label("workers"), func.max(Worker.registered_at).label("newest")
        )
        machines = census.filter_by(alive=True).group_by(Worker.machine).subquery()
        newest = (Worker.machine == machines.c.machine) & (Worker.registered_at == machines.c.newest)
        with self._server.reading() as db:
            found = {
                worker.machine: Machine(
                    worker.machine,
                    count,
                    frozenset(worker.languages),
                    frozenset(worker.rules.items()),
                    self._kaggle.get(worker.machine, frozenset()),
                )
                for worker, count in db.execute(select(Worker, machines.c.workers).join(machines, newest))
            }
        self.machines = list(found.values())


def kaggle_pythons(db: Session) -> list[str | None]:
    needs = filter(None, map(_kaggle_of, db.scalars(select(League.referee))))
    return list({python for python, _ in needs})


def _kaggle_of(referee: dict[str, Any] | None) -> tuple[str | None, str] | None:
    if referee is None or (command := referee["command"])["style"] != RefereeStyle.KAGGLE:
        return None
    return command.get("python"), command["version"]


def queue_of(machine: str) -> str:
    return f"machine-{hashlib.sha256(machine.encode()).hexdigest()[:16]}"
