from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Response, status

from matchyard.wire.common import MAX_ID, Name
from matchyard.wire.entrants import Challenge, Progress, Status
from matchyard.wire.leagues import Standing
from matchyard_server.dependencies import App, Db, PathId, SignedIn, VisibleLeague, WaitSeconds
from matchyard_server.entrants.service import get_entrant
from matchyard_server.guard.strengths import strengths
from matchyard_server.ratings import challenges
from matchyard_server.ratings.board import current_snapshot
from matchyard_server.ratings.leaderboard import filtered_snapshot, standing_rows
from matchyard_server.ratings.progress import progress_of
from matchyard_server.scheduling.jobs import BUSY_LEAGUES

router = APIRouter(tags=["ratings"])


@router.get("/leagues/{league}/leaderboard", response_model=list[Standing])
def show_leaderboard(
    server: App,
    db: Db,
    found: VisibleLeague,
    where: Annotated[tuple[Name, ...], Query(max_length=8, description="Such as `size>=48`")] = (),
    offset: Annotated[int, Query(ge=0, le=MAX_ID)] = 0,
    limit: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None,
) -> Response:
    """Best first. It covers every result that was accepted before the request."""
    snapshot = current_snapshot(server, found.id)
    rows = standing_rows(filtered_snapshot(server, snapshot, where), offset, limit)
    if not where:
        # These are dear, so while matches are being played they may be a little behind.
        is_quiet = found.id not in db.scalars(BUSY_LEAGUES).all()
        for row, strength in zip(
            rows, strengths(server, snapshot, [row["id"] for row in rows], is_quiet), strict=True
        ):
            row |= vars(strength)
    return Response(orjson.dumps(rows), media_type="application/json")


@router.get("/leagues/{league}/progress/{entrant_id}")
async def show_progress(
    entrant_id: PathId, server: App, found: VisibleLeague, wait_s: WaitSeconds = 0
) -> Progress:
    """Answers as soon as the entrant is placed or blocked, and otherwise after `wait_s`."""

    def look() -> Progress:
        with server.reading() as db:
            return progress_of(server, db, found.id, entrant_id)

    def is_over(progress: Progress) -> bool:
        return progress.entrant.status == Status.PLACED or progress.blocked is not None

    return await server.signals.until(found.id, look, is_over, wait_s)


@router.post("/entrants/{entrant_id}/challenges", status_code=status.HTTP_202_ACCEPTED)
def challenge(entrant_id: PathId, draft: Challenge, server: App, user: SignedIn) -> None:
    with server.writing() as db:
        challenges.challenge(server, db, get_entrant(db, entrant_id, user), draft, user)
