from typing import Annotated, Final

from fastapi import APIRouter, Query, UploadFile
from fastapi.responses import StreamingResponse

from matchyard.wire.common import MAX_NAME_LENGTH, Slug
from matchyard.wire.entrants import Removed
from matchyard.wire.histories import ExportFormat, ImportOptions, ImportReport, ImportView
from matchyard_server.accounts.dependencies import SignedIn
from matchyard_server.accounts.service import require_owner
from matchyard_server.dependencies import App, Db, PathId
from matchyard_server.histories import exports, imports
from matchyard_server.leagues.dependencies import VisibleLeague

MEDIA_TYPES: Final = {ExportFormat.JSONL: "application/jsonl", ExportFormat.CSV: "text/csv"}

router = APIRouter(tags=["histories"])


@router.post("/leagues/{league}/history")
def import_history(
    league: Slug, file: UploadFile, options: Annotated[ImportOptions, Query()], server: App, user: SignedIn
) -> ImportReport:
    """For the league's owner, creating it if need be. Adds all new matches or none; in doubt, gives 409."""
    return imports.import_history(
        server, league, user, (file.filename or "")[-MAX_NAME_LENGTH:], file.file, options
    )


@router.get("/leagues/{league}/imports")
def list_imports(db: Db, found: VisibleLeague, user: SignedIn) -> list[ImportView]:
    """Oldest first. For the league's owner or an admin."""
    require_owner(user, found.owner_id, f"the league {found.name}")
    return imports.list_imports(db, found)


@router.delete("/leagues/{league}/imports/{import_id}")
def undo_import(import_id: PathId, server: App, found: VisibleLeague, user: SignedIn) -> Removed:
    """For the league's owner or an admin. Entrants left with no bot and no match go with its matches."""
    return imports.undo_import(server, found, import_id, user)


@router.get("/leagues/{league}/history.{form}", response_class=StreamingResponse)
def export_history(form: ExportFormat, server: App, found: VisibleLeague) -> StreamingResponse:
    """The rated matches, oldest first."""
    return StreamingResponse(
        exports.export_history(server, found, form),
        media_type=MEDIA_TYPES[form],
        headers={"Content-Disposition": f'attachment; filename="{found.name}.{form}"'},
    )
