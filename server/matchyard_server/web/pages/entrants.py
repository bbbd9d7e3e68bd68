"""An entrant's page and its files."""

from os import PathLike
from typing import Final

from fastapi import Response
from fastapi.responses import FileResponse
from sqlalchemy import select

from matchyard.errors import NotFoundError
from matchyard.wire.matches import MatchQuery, Outcome
from matchyard_server.artifacts import ArtifactStore
from matchyard_server.dependencies import PathId
from matchyard_server.entrants import service
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.routes import download_upload
from matchyard_server.entrants.service import may_read_source
from matchyard_server.gates.champions import current_champion
from matchyard_server.gates.service import recent_gates
from matchyard_server.guard.reports import guard_report
from matchyard_server.guard.watch import strengths
from matchyard_server.ladder.challenges import open_challenges
from matchyard_server.ladder.progress import progress_of
from matchyard_server.matches.queries import list_matches
from matchyard_server.ratings.fitting import latest_snapshot
from matchyard_server.web.breakdowns import opponents_of, records_of, splits_of, tag_rows
from matchyard_server.web.commands import may_read_runtime, runtime_of
from matchyard_server.web.leaderboard import leaderboard_of
from matchyard_server.web.visits import Visiting, page_router

VERSIONS_SHOWN: Final = 30
OPPONENTS_SHOWN: Final = 20
MATCHES_SHOWN: Final = 8
GATES_SHOWN: Final = 5

router = page_router()


@router.get("/entrants/{entrant_id}")
def entrant_page(entrant_id: PathId, visit: Visiting, everything: bool = False) -> Response:
    server, db = visit.server, visit.db
    entrant = service.get_entrant(db, entrant_id, visit.user)
    league = entrant.league
    snapshot = latest_snapshot(server, league.id)
    leaderboard = leaderboard_of(server, league.id)
    standing = leaderboard.by_id.get(entrant.id)
    family = select(Entrant).filter_by(league_id=league.id, family=entrant.family)
    versions = db.scalars(family.order_by(Entrant.version.desc()).limit(VERSIONS_SHOWN)).all()
    opponents = opponents_of(snapshot, entrant.id)
    played = MatchQuery(entrant=entrant.id, rated=None if entrant.candidate else True)
    faulted = played.model_copy(update={"outcome": Outcome.FAULTED})
    return visit.render(
        "entrant.html",
        league=league,
        entrant=entrant,
        leaderboard=leaderboard,
        standing=standing,
        row=leaderboard.row_of(entrant.id),
        strength=strengths(server, snapshot, [entrant.id], wait=False)[0] if standing else None,
        progress=progress_of(server, db, league.id, entrant.id, visit.user),
        is_champion=current_champion(db, league.id) is entrant,
        findings=[
            one for one in guard_report(server, snapshot, wait=False).findings if entrant.name in one.entrants
        ],
        versions=versions,
        tags=tag_rows(((version.id, version.tags) for version in versions), leaderboard.by_id),
        records=records_of(snapshot, entrant.id, opponents, None if everything else OPPONENTS_SHOWN),
        opponents=len(opponents),
        splits=splits_of(db, league, played, everything),
        matches=list_matches(db, league, played, limit=MATCHES_SHOWN).items,
        faults=list_matches(db, league, faulted, limit=MATCHES_SHOWN).items,
        gates=recent_gates(db, league.id, GATES_SHOWN, entrant.id),
        challenges=sum(entrant.name in (one.entrant, one.opponent) for one in open_challenges(db, league))
        if visit.user
        else 0,
        may_read=may_read_source(visit.user, entrant),
    )


@router.get("/entrants/{entrant_id}/file")
def download(entrant_id: PathId, visit: Visiting, numbered: bool = False) -> Response:
    response = download_upload(entrant_id, visit.server, visit.db, visit.signed_in())
    return _as_file(response.path, f"{entrant_id}-" * numbered + str(response.filename))


@router.get("/entrants/{entrant_id}/runtime")
def download_runtime(entrant_id: PathId, visit: Visiting, numbered: bool = False) -> Response:
    user = visit.signed_in()
    entrant = service.get_entrant(visit.db, entrant_id, user)
    runtime = runtime_of(entrant)
    if runtime is None or not may_read_runtime(visit.db, user, runtime):
        raise NotFoundError(f"{entrant.name} has no runtime that you may read.")
    path = visit.server.part(ArtifactStore).path(runtime.sha256)
    return _as_file(path, f"{entrant_id}-runtime-" * numbered + runtime.filename)


def _as_file(path: str | PathLike[str], name: str) -> Response:
    return FileResponse(path, filename=name, media_type="application/octet-stream")
