from itertools import chain

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import select

from matchyard_server.accounts.dependencies import Admin, AsWorker
from matchyard_server.dependencies import App, Db
from matchyard_server.operations.backups import stream_backup
from matchyard_server.operations.metrics import Metrics

router = APIRouter(tags=["operations"])
probes = APIRouter(tags=["operations"])  # Outside the API's prefix, where tools look for them


@router.get("/backup", response_class=StreamingResponse)
def download_backup(server: App, _admin: Admin) -> StreamingResponse:
    """A tar of the database and the uploads, for `matchyard restore`."""
    chunks = stream_backup(server.engine, server.settings.data)
    first = next(chunks)  # The copy is made by now, so a failure is still answered as one.
    return StreamingResponse(chain([first], chunks), media_type="application/x-tar")


@probes.get("/healthz")
def check_health(db: Db) -> dict[str, str]:
    db.execute(select(1))
    return {"status": "ready"}


@probes.get("/metrics", response_class=Response)
def show_metrics(server: App, _scraper: AsWorker) -> Response:
    """For Prometheus. It names private leagues, so it takes a worker's or an admin's token."""
    return Response(generate_latest(server.part(Metrics).registry), media_type=CONTENT_TYPE_LATEST)
