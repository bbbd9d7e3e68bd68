from functools import partial

from fastapi import APIRouter
from fastapi.responses import FileResponse, PlainTextResponse
from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.errors import ForbiddenError, NotFoundError
from matchyard.wire.common import Page
from matchyard.wire.entrants import EntrantView, Status
from matchyard_server.accounts.dependencies import Caller, SignedIn
from matchyard_server.accounts.models import User
from matchyard_server.artifacts import ArtifactStore
from matchyard_server.dependencies import DEFAULT_PAGE_SIZE, App, Cursor, Db, Limit, PathId, page_of
from matchyard_server.entrants import service
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import may_read_source
from matchyard_server.leagues.dependencies import VisibleLeague

router = APIRouter(tags=["entrants"])


@router.get("/leagues/{league}/entrants")
def list_entrants(
    db: Db,
    found: VisibleLeague,
    user: Caller,
    run: str | None = None,
    cursor: Cursor = None,
    limit: Limit = DEFAULT_PAGE_SIZE,
) -> Page[EntrantView]:
    """In the order of their upload, whether or not they can play, but without the guard's own exploiters."""
    entrants = select(Entrant).filter_by(league_id=found.id, **({"run": run} if run else {}))
    entrants = entrants.where(Entrant.status != Status.EXPLOITER)
    return page_of(db, entrants, Entrant.id, partial(service.entrant_view, user=user), cursor, limit)


@router.get("/leagues/{league}/entrants/{name:path}")
def find_entrant(name: str, db: Db, found: VisibleLeague, user: Caller) -> EntrantView:
    """A bare name means the newest version in play, and `NAME:v2` one version for good."""
    return service.entrant_view(service.find_entrant(db, found, name), user)


@router.get("/entrants/{entrant_id}")
def show_entrant(entrant_id: PathId, db: Db, user: Caller) -> EntrantView:
    return service.entrant_view(service.get_entrant(db, entrant_id, user), user)


@router.get("/entrants/{entrant_id}/log", response_class=PlainTextResponse)
def show_log(entrant_id: PathId, db: Db, user: SignedIn) -> str:
    """What its build printed, or its stderr if it was benched. For its owner or an admin."""
    return _readable_entrant(db, entrant_id, user).log


@router.get("/entrants/{entrant_id}/file", response_class=FileResponse)
def download_upload(entrant_id: PathId, server: App, db: Db, user: SignedIn) -> FileResponse:
    """The file as it was uploaded, for its owner or an admin. A pruned checkpoint has none."""
    entrant = _readable_entrant(db, entrant_id, user)
    if entrant.status == Status.PRUNED:
        raise NotFoundError(f"The file of {entrant.name} was dropped when its run was pruned.")
    if entrant.sha256 is None:
        raise NotFoundError(f"{entrant.name} was not uploaded as a file.")
    path = server.part(ArtifactStore).path(entrant.sha256)
    return FileResponse(path, filename=entrant.filename, media_type="application/octet-stream")


def _readable_entrant(db: Session, entrant_id: int, user: User) -> Entrant:
    entrant = service.get_entrant(db, entrant_id, user)
    if not may_read_source(user, entrant):
        raise ForbiddenError(f"The files and logs of {entrant.name} are for its owner and admins.")
    return entrant
