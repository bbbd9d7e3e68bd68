from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response, status
from fastapi.responses import FileResponse
from fastapi.routing import APIRoute
from pydantic import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.errors import NotFoundError
from matchyard.wire.common import MAX_ID, Sha256
from matchyard.wire.work import (
    Claim,
    Departure,
    Heartbeat,
    HeartbeatReply,
    Receipt,
    Registration,
    Report,
    ServerStatus,
    Voided,
    WorkerDraft,
)
from matchyard_server.accounts.dependencies import Admin, AsWorker, SignedIn
from matchyard_server.artifacts import ArtifactStore
from matchyard_server.dependencies import App, Db, PathId
from matchyard_server.gates.machine import void_gates_of
from matchyard_server.guard.playoffs import void_playoffs_of
from matchyard_server.leagues.repeats import forget_first_rounds_of
from matchyard_server.lifecycle.removal import void_attacks_of
from matchyard_server.matches.removal import void_matches_of
from matchyard_server.scheduling.fleet import Fleet, kaggle_pythons, queue_of
from matchyard_server.scheduling.models import Worker
from matchyard_server.scheduling.scheduler import wake_scheduler
from matchyard_server.uploads.builds import retry_stalled_builds
from matchyard_server.worker_api.assignments import assignment_for
from matchyard_server.worker_api.intake import Intake
from matchyard_server.worker_api.reports import accept_report
from matchyard_server.worker_api.status import server_status


class _ReportRequest(Request):
    async def json(self) -> Any:
        try:
            return Report.model_validate_json(await self.body())
        except ValidationError:
            return await super().json()  # FastAPI then says what is wrong, once it has checked the token.


class _ReportRoute(APIRoute):
    """FastAPI would make plain values of a report first, which takes longer than storing it."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            return await handler(_ReportRequest(request.scope, request.receive))

        return handle


router = APIRouter(tags=["workers"])
reports = APIRouter(tags=["workers"], route_class=_ReportRoute)


@router.post("/workers", status_code=status.HTTP_201_CREATED)
def register_worker(draft: WorkerDraft, server: App, _worker: AsWorker) -> Registration:
    with server.writing() as db:
        worker = server.part(Fleet).register(db, draft)
        retry_stalled_builds(server, db)
        wake_scheduler(server, db)
    return Registration(
        id=worker.id,
        broker_url=server.settings.broker,
        queue=queue_of(worker.machine),
        heartbeat_s=server.settings.heartbeat_s,
    )


@router.post("/workers/{worker_id}/claim")
async def claim_job(
    worker_id: PathId,
    server: App,
    _worker: AsWorker,
    reporting: Annotated[
        int | None, Query(ge=0, le=MAX_ID, description="A job whose report is on its way")
    ] = None,
) -> Claim:
    def claim(db: Session) -> Claim:
        job = server.part(Fleet).claim(db, worker_id, reporting)
        return Claim(job=assignment_for(db, job) if job else None)

    return await server.part(Intake).handle(claim, worker_id)


@router.post("/workers/{worker_id}/heartbeat")
def hear_worker(worker_id: PathId, beat: Heartbeat, server: App, db: Db, _worker: AsWorker) -> HeartbeatReply:
    holds_job = server.part(Fleet).hear(db, worker_id, beat.job_id)
    if beat.kaggle is not None and server.part(Fleet).note_kaggle(db, worker_id, beat.kaggle):
        with server.writing() as writer:
            retry_stalled_builds(server, writer)
            wake_scheduler(server, writer)
    return HeartbeatReply(
        abandon=beat.job_id is not None and not holds_job, kaggle_pythons=kaggle_pythons(db)
    )


@reports.post("/jobs/{job_id}/report")
async def report_job(job_id: PathId, report: Report, server: App, _worker: AsWorker) -> Receipt:
    def accept(db: Session) -> Receipt:
        return Receipt(accepted=accept_report(server, db, job_id, report))

    return await server.part(Intake).handle(accept, report.worker_id, job_id)


@router.delete("/workers/{worker_id}", status_code=status.HTTP_204_NO_CONTENT)
def remove_worker(worker_id: PathId, server: App, _worker: AsWorker) -> None:
    with server.writing() as db:
        if worker := db.get(Worker, worker_id):
            server.part(Fleet).dismiss(db, worker, clean=True)
            wake_scheduler(server, db)


@router.post("/departures", status_code=status.HTTP_204_NO_CONTENT)
def note_departure(departure: Departure, server: App, _worker: AsWorker) -> None:
    """A supervisor says that one of its workers has ended."""
    with server.writing() as db:
        if worker := db.scalar(select(Worker).filter_by(machine=departure.machine, name=departure.name)):
            server.part(Fleet).dismiss(db, worker, clean=departure.clean)
            wake_scheduler(server, db)


@router.post("/workers/{worker_id}/void")
def void_worker(worker_id: PathId, server: App, _admin: Admin) -> Voided:
    """Take a worker's results out of ratings, gates, attacks and picks. Its entrants are placed again."""
    with server.writing() as db:
        worker = db.get(Worker, worker_id)
        if worker is None:
            raise NotFoundError(f"There is no worker with the id {worker_id}.")
        worker.matches = worker.timeouts = 0
        void_gates_of(server, db, worker_id)
        void_attacks_of(server, db, worker_id)
        void_playoffs_of(server, db, worker_id)
        forget_first_rounds_of(db, worker_id)
        return Voided(matches=void_matches_of(server, db, worker_id))


@router.get("/artifacts/{sha256}", response_class=FileResponse)
def download_artifact(sha256: Sha256, server: App, _worker: AsWorker) -> FileResponse:
    return FileResponse(server.part(ArtifactStore).path(sha256), media_type="application/octet-stream")


@router.get("/status")
def show_status(server: App, db: Db, user: SignedIn) -> ServerStatus:
    return server_status(server, db, user)
