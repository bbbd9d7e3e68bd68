from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Response

from matchyard.wire.common import MAX_ID, MAX_NAME_LENGTH, Name
from matchyard.wire.guard import MAX_TABLE_SIZE, HeadToHead
from matchyard.wire.leagues import Standing
from matchyard_server.dependencies import App, Db
from matchyard_server.entrants.service import find_entrant
from matchyard_server.guard.watch import strengths
from matchyard_server.leaderboard.badge import rating_badge
from matchyard_server.leaderboard.head_to_head import head_to_head
from matchyard_server.leagues.dependencies import VisibleLeague
from matchyard_server.ratings.fitting import current_snapshot, latest_snapshot
from matchyard_server.ratings.standings import filtered_snapshot, standing_rows
from matchyard_server.scheduling.jobs import BUSY_LEAGUES

router = APIRouter(tags=["leaderboard"])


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


@router.get("/leagues/{league}/head-to-head")
def show_head_to_head(
    server: App,
    db: Db,
    found: VisibleLeague,
    entrant: Annotated[list[str] | None, Query(max_length=MAX_TABLE_SIZE, description="By name")] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_TABLE_SIZE)] = 30,
) -> HeadToHead:
    """Of the entrants named, or else of the best lone entrants and a spread of each run."""
    ids = [find_entrant(db, found, name).id for name in entrant] if entrant else None
    return head_to_head(current_snapshot(server, found.id), ids, limit)


class SvgResponse(Response):
    media_type = "image/svg+xml"


@router.get("/leagues/{league}/badge.svg", response_class=SvgResponse)
def get_badge(
    league: VisibleLeague,
    server: App,
    db: Db,
    name: Annotated[str | None, Query(max_length=MAX_NAME_LENGTH)] = None,
) -> SvgResponse:
    """The named entrant's rating, or else that of the champion or the best rated."""
    badge = rating_badge(db, league, latest_snapshot(server, league.id), name)
    return SvgResponse(badge, headers={"Cache-Control": "no-cache"})
