from collections.abc import Generator
from contextlib import closing
from itertools import chain

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import select
from starlette.types import Receive, Scope, Send

from matchyard_server.accounts.dependencies import Admin, AsWorker
from matchyard_server.dependencies import App, Db
from matchyard_server.operations.backups import stream_backup
from matchyard_server.operations.metrics import Metrics

router = APIRouter(tags=["operations"])
probes = APIRouter(tags=["operations"])  # Outside the API's prefix, where tools look for them


class _BackupResponse(StreamingResponse):
    def __init__(self, chunks: Generator[bytes, None, None]) -> None:
        first = next(chunks)  # The copy is made by now, so a failure is still answered as one.
        super().__init__(chain([first], chunks), media_type="application/x-tar")
        self._chunks = chunks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with closing(self._chunks):  # If the client leaves, that deletes the copy of the database.
            await super().__call__(scope, receive, send)


@router.get("/backup", response_class=StreamingResponse)
def download_backup(server: App, _admin: Admin) -> StreamingResponse:
    """For admins: a tar of the database and the uploads, which `matchyard restore` reads."""
    return _BackupResponse(stream_backup(server))


@probes.get("/healthz")
def check_health(db: Db) -> dict[str, str]:
    """Needs no token. It answers 503 if the database does not."""
    db.execute(select(1))
    return {"status": "ready"}


@probes.get("/metrics", response_class=Response)
def show_metrics(server: App, _scraper: AsWorker) -> Response:
    """For Prometheus. It names private leagues, so it takes a worker's or an admin's token."""
    return Response(generate_latest(server.part(Metrics).registry), media_type=CONTENT_TYPE_LATEST)
