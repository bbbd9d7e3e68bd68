"""Handles the claims and reports that arrive together in one transaction, where each costs a fraction."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple, TypeVar, cast

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from matchyard_server.context import Server
from matchyard_server.leagues.models import League
from matchyard_server.scheduling.fleet import Fleet
from matchyard_server.scheduling.models import Job, Worker

MOST_AT_ONCE: Final = 64
JOBS: Final = select(Job, League).join(League).where(Job.id.in_(bindparam("ids")))
WORKERS: Final = select(Worker).where(Worker.id.in_(bindparam("ids")))

Answer = TypeVar("Answer")


class _Request(NamedTuple):
    write: Callable[[Session], Any]
    worker_id: int
    job_id: int | None
    outcome: asyncio.Future[object]


class Intake:
    """Used from the event loop only. A lone request waits for nothing."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._waiting: list[_Request] = []
        self._draining: asyncio.Task[None] | None = None

    async def handle(
        self, write: Callable[[Session], Answer], worker_id: int, job_id: int | None = None
    ) -> Answer:
        """Returns once it is committed. The ids say which rows `write` will ask for. A claim names no job."""
        request = _Request(write, worker_id, job_id, asyncio.Future())
        self._waiting.append(request)
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        if isinstance(outcome := await asyncio.shield(request.outcome), Exception):
            raise outcome
        return cast(Answer, outcome)

    async def _drain(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting[:MOST_AT_ONCE], self._waiting[MOST_AT_ONCE:]
            for request, outcome in zip(group, await run_in_threadpool(self._write_all, group), strict=True):
                request.outcome.set_result(outcome)

    def _write_all(self, group: Sequence[_Request]) -> Sequence[object]:
        try:
            with self._server.writing(durable=False) as db:
                # Held, so that the session finds them in memory.
                job_ids = [request.job_id for request in group if request.job_id is not None]
                _jobs = db.execute(JOBS, {"ids": job_ids}).all() if job_ids else ()
                workers = db.scalars(WORKERS, {"ids": [request.worker_id for request in group]}).all()
                claimers = {request.worker_id for request in group if request.job_id is None}
                if len(claimers) > 1:
                    self._server.part(Fleet).expect_claims(db, [one for one in workers if one.id in claimers])
                return [request.write(db) for request in group]
        except Exception as error:
            # Each is tried alone, so that one bad request does not take the others with it.
            return [error] if len(group) == 1 else [self._write_all([one])[0] for one in group]
