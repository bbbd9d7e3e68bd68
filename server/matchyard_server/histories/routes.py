from typing import Annotated, Final

from fastapi import APIRouter, Query, UploadFile
from fastapi.responses import StreamingResponse

from matchyard.wire.common import Slug
from matchyard.wire.histories import ExportFormat, ImportOptions, ImportReport
from matchyard_server.accounts.dependencies import SignedIn
from matchyard_server.dependencies import App
from matchyard_server.histories import exports, imports
from matchyard_server.leagues.dependencies import VisibleLeague

MEDIA_TYPES: Final = {ExportFormat.JSONL: "application/jsonl", ExportFormat.CSV: "text/csv"}

router = APIRouter(tags=["histories"])


@router.post("/leagues/{league}/history")
def import_history(
    league: Slug, file: UploadFile, options: Annotated[ImportOptions, Query()], server: App, user: SignedIn
) -> ImportReport:
    """Add all the new matches of a file, or none: JSON lines, psyleague's games, or CSV."""
    return imports.import_history(server, league, user, file.file, options)


@router.get("/leagues/{league}/history.{form}", response_class=StreamingResponse)
def export_history(form: ExportFormat, server: App, found: VisibleLeague) -> StreamingResponse:
    """The rated matches, oldest first."""
    return StreamingResponse(
        exports.export_history(server, found, form),
        media_type=MEDIA_TYPES[form],
        headers={"Content-Disposition": f'attachment; filename="{found.name}.{form}"'},
    )
