"""Accepts the reports that arrive together in one transaction, which halves the cost of small ones."""

import asyncio
from collections.abc import Sequence
from typing import Final

from sqlalchemy import bindparam, select
from starlette.concurrency import run_in_threadpool

from matchyard.wire.work import Report
from matchyard_server.context import Server
from matchyard_server.leagues.models import League
from matchyard_server.scheduling.models import Job, Worker
from matchyard_server.scheduling.reports import accept_report

MOST_AT_ONCE: Final = 64
JOBS: Final = select(Job, League).join(League).where(Job.id.in_(bindparam("ids")))
WORKERS: Final = select(Worker).where(Worker.id.in_(bindparam("ids")))


class Intake:
    """Used from the event loop only. A lone report waits for nothing."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._waiting: list[tuple[int, Report, asyncio.Future[bool | Exception]]] = []
        self._draining: asyncio.Task[None] | None = None

    async def accept(self, job_id: int, report: Report) -> bool:
        answer = asyncio.Future[bool | Exception]()
        self._waiting.append((job_id, report, answer))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        if isinstance(outcome := await asyncio.shield(answer), Exception):
            raise outcome
        return outcome

    async def _drain(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting[:MOST_AT_ONCE], self._waiting[MOST_AT_ONCE:]
            outcomes = await run_in_threadpool(
                self._accept_all, [(job_id, report) for job_id, report, _ in group]
            )
            for (_, _, answer), outcome in zip(group, outcomes, strict=True):
                answer.set_result(outcome)

    def _accept_all(self, reports: Sequence[tuple[int, Report]]) -> Sequence[bool | Exception]:
        try:
            with self._server.writing() as db:
                # Held, so that the session finds them in memory.
                _jobs = db.execute(JOBS, {"ids": [job_id for job_id, _ in reports]}).all()
                _workers = db.execute(WORKERS, {"ids": [report.worker_id for _, report in reports]}).all()
                return [accept_report(self._server, db, job_id, report) for job_id, report in reports]
        except Exception as error:
            # Each is tried alone, so that one bad report does not take the others with it.
            return [error] if len(reports) == 1 else [self._accept_all([one])[0] for one in reports]
