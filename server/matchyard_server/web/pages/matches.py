"""Lists of matches, and a match with its replay."""

from typing import Annotated, Final
from urllib.parse import quote

import orjson
from fastapi import BackgroundTasks, Query, Response
from fastapi.responses import FileResponse, HTMLResponse
from pydantic import ConfigDict

from matchyard.errors import NotFoundError
from matchyard.games.registry import find_game, library_of, rules_versions
from matchyard.replays import ExternalReplay, decode_replay, official_replay
from matchyard.viewer.page import BOARD_POLICY, viewer_module
from matchyard.wire.matches import MatchQuery, MatchView
from matchyard_server.dependencies import Cursor, PathId
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import get_entrant, may_read_source
from matchyard_server.matches import queries
from matchyard_server.matches.reruns import Reruns, rerun
from matchyard_server.scheduling.jobs import open_jobs
from matchyard_server.web.commands import match_command
from matchyard_server.web.recordings import Simulations, is_drawn_by_referee, single_file
from matchyard_server.web.visits import Visit, Visiting, page_router, see_other

MATCHES_A_PAGE: Final = 25

router = page_router()


class ListQuery(MatchQuery):
    model_config = ConfigDict(extra="ignore")

    cursor: Cursor = None
    unrated: bool = False  # List those too. Ratings and records leave them out.


@router.get("/leagues/{name}/matches")
def matches_page(
    name: str, query: Annotated[ListQuery, Query()], visit: Visiting, later: BackgroundTasks
) -> Response:
    league = visit.league(name)
    entrant, opponent = (
        None if side is None else get_entrant(visit.db, side, visit.user)
        for side in (query.entrant, query.opponent)
    )
    wants_all = query.unrated or query.kind or (entrant and entrant.candidate)
    query.rated = None if wants_all else True
    page = queries.list_matches(visit.db, league, query, query.cursor, MATCHES_A_PAGE)
    if league.game and (kept := next((match for match in page.items if match.has_replay), None)):
        later.add_task(visit.server.part(Simulations).warm_up, league.game, kept)
    return visit.render(
        "matches.html", league=league, query=query, entrant=entrant, opponent=opponent, page=page
    )


@router.get("/matches/{match_id}")
def match_page(match_id: PathId, visit: Visiting) -> Response:
    db = visit.db
    # In this order, a rerun that ends meanwhile is never missed.
    replaying = bool(open_jobs(db, Reruns.kind, str(match_id)))
    match = queries.get_match(db, match_id, visit.user)
    league, entrants = visit.league(match.league), _entrants(visit, match)
    reruns = MatchQuery(kind=Reruns.kind, stream=str(match_id))
    has_logs = match.has_replay and (league.referee is not None or league.seats == 1)
    return visit.render(
        "match.html",
        league=league,
        match=match,
        entrants=entrants,
        readable=_readable(visit, match),
        command=match_command(db, visit.user, league, match, entrants),
        logs=decode_replay(queries.replay_for(db, match, visit.user)) if has_logs else None,
        drawn=is_drawn_by_referee(db, match) if has_logs else match.has_replay,
        suffix=league.game and find_game(league.game).replay_suffix,
        replaying=replaying and not match.has_replay,
        reruns=[] if match.has_replay else queries.list_matches(db, league, reruns, limit=5).items,
    )


@router.post("/matches/{match_id}/reruns")
def play_again(match_id: PathId, visit: Visiting) -> Response:
    user = visit.signed_in()
    with visit.server.writing() as db:
        rerun(visit.server, db, queries.get_match(db, match_id, user), user)
    return see_other(f"/matches/{match_id}")


@router.get("/matches/{match_id}/frames")
def frames(match_id: PathId, visit: Visiting) -> Response:
    simulation = visit.server.part(Simulations).of(queries.get_match(visit.db, match_id, visit.user))
    return Response(
        simulation.gzipped_match, media_type="application/json", headers={"Content-Encoding": "gzip"}
    )


@router.get("/matches/{match_id}/frames/{step}")
def exchanges(match_id: PathId, step: PathId, visit: Visiting) -> Response:
    match = queries.get_match(visit.db, match_id, visit.user)
    seats = visit.server.part(Simulations).of(match).step(step, _readable(visit, match))
    return Response(orjson.dumps(seats), media_type="application/json")


@router.get("/matches/{match_id}/page")
def replay_page(match_id: PathId, visit: Visiting) -> Response:
    match = queries.get_match(visit.db, match_id, visit.user)
    command = match_command(visit.db, visit.user, visit.league(match.league), match, _entrants(visit, match))
    page = single_file(
        visit.server,
        visit.league(match.league),
        match,
        _readable(visit, match),
        command.text if command else "",
    )
    return _attachment(f"match-{match_id}.html", page.encode())


@router.get("/matches/{match_id}/file")
def replay_file(match_id: PathId, visit: Visiting) -> Response:
    """The replay in the referee's own format. It is never shown, since it could be HTML."""
    match = queries.get_match(visit.db, match_id, visit.user)
    replay = decode_replay(queries.replay_for(visit.db, match, visit.user))
    if isinstance(replay, ExternalReplay) and replay.file_text is not None:
        name, content = replay.file_name or "replay", replay.file_text.encode(errors="replace")
    elif not isinstance(replay, ExternalReplay) and (suffix := find_game(replay.game).replay_suffix):
        name, content = f"match-{match_id}{suffix}", official_replay(replay, match.players)
    else:
        raise NotFoundError(f"Match {match_id} has no replay file that you may read.")
    return _attachment(name, content)


@router.get("/leagues/{name}/board")
def board(name: str, visit: Visiting) -> Response:
    """A referee's own scripts. Even opened by itself, the page has no origin, and so no user's cookie."""
    policy = f"sandbox allow-scripts; {BOARD_POLICY}; frame-ancestors 'self'"
    page = visit.server.part(Simulations).board(visit.league(name))
    return HTMLResponse(page, headers={"Content-Security-Policy": policy})


@router.get("/games/{game}/viewer.js")
def game_viewer(game: str) -> Response:
    if (library_of(game) or game) not in rules_versions():
        raise NotFoundError(f"There is no game named {game!r}.")
    return FileResponse(viewer_module(find_game(game)), media_type="text/javascript")


def _entrants(visit: Visit, match: MatchView) -> list[Entrant]:
    return [visit.db.get_one(Entrant, entrant) for entrant in match.entrants]


def _readable(visit: Visit, match: MatchView) -> list[bool]:
    return [may_read_source(visit.user, entrant) for entrant in _entrants(visit, match)]


def _attachment(name: str, content: bytes) -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(name, safe='')}"
    return Response(
        content, media_type="application/octet-stream", headers={"Content-Disposition": disposition}
    )
