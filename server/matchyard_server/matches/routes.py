from typing import Annotated

from fastapi import APIRouter, Query, status
from fastapi.responses import PlainTextResponse

from matchyard.wire.common import Page
from matchyard.wire.matches import MatchQuery, MatchView
from matchyard_server.accounts.dependencies import Caller, SignedIn
from matchyard_server.dependencies import DEFAULT_PAGE_SIZE, App, Cursor, Db, Limit, PathId
from matchyard_server.leagues.dependencies import VisibleLeague
from matchyard_server.matches import queries, reruns

router = APIRouter(tags=["matches"])


class PagedMatchQuery(MatchQuery):
    cursor: Cursor = None
    limit: Limit = DEFAULT_PAGE_SIZE


@router.get("/leagues/{league}/matches")
def list_matches(query: Annotated[PagedMatchQuery, Query()], db: Db, found: VisibleLeague) -> Page[MatchView]:
    """Newest first."""
    return queries.list_matches(db, found, query, query.cursor, query.limit)


@router.get("/matches/{match_id}")
def show_match(match_id: PathId, db: Db, user: Caller) -> MatchView:
    return queries.get_match(db, match_id, user)


@router.get("/matches/{match_id}/replay", response_class=PlainTextResponse)
def download_replay(match_id: PathId, db: Db, user: Caller) -> str:
    """Base64 of Zstandard of JSON. It holds the stderr of the caller's own bots only."""
    return queries.replay_for(db, queries.get_match(db, match_id, user), user)


@router.post("/matches/{match_id}/reruns", status_code=status.HTTP_202_ACCEPTED)
def rerun(match_id: PathId, server: App, user: SignedIn) -> None:
    """Play it again, unrated. The new match is listed with the kind `rerun` and this id as its stream."""
    with server.writing() as db:
        reruns.rerun(server, db, queries.get_match(db, match_id, user), user)
