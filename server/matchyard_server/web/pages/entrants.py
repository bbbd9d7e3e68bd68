"""An entrant's page, and the forms that upload and change entrants."""

from typing import Annotated, Final

from fastapi import Form, Response, UploadFile
from fastapi.responses import FileResponse
from sqlalchemy import select

from matchyard.validation import validate
from matchyard.wire.entrants import Challenge, EntrantChange, EntrantDraft
from matchyard.wire.matches import MatchQuery, Outcome
from matchyard_server.accounts.service import owns
from matchyard_server.dependencies import PathId
from matchyard_server.entrants import service
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.routes import download_upload
from matchyard_server.entrants.service import may_read_source
from matchyard_server.gates.champions import current_champion
from matchyard_server.gates.service import recent_gates
from matchyard_server.guard.reports import guard_report
from matchyard_server.guard.strengths import strengths
from matchyard_server.ladder.challenges import challenge
from matchyard_server.ladder.progress import progress_of
from matchyard_server.matches.queries import list_matches
from matchyard_server.ratings.fitting import latest_snapshot
from matchyard_server.uploads import service as uploads
from matchyard_server.web.breakdowns import opponents_of, records_of, splits_of, tag_rows
from matchyard_server.web.leaderboard import leaderboard_of
from matchyard_server.web.visits import Visiting, page_router, see_other

VERSIONS_SHOWN: Final = 30
OPPONENTS_SHOWN: Final = 20
MATCHES_SHOWN: Final = 8
GATES_SHOWN: Final = 5

Field = Annotated[str, Form()]

router = page_router()


@router.get("/entrants/{entrant_id}")
def entrant_page(entrant_id: PathId, visit: Visiting, everything: bool = False, done: str = "") -> Response:
    server, db = visit.server, visit.db
    entrant = service.get_entrant(db, entrant_id, visit.user)
    league = entrant.league
    snapshot = latest_snapshot(server, league.id)
    board = leaderboard_of(server, league.id)
    standing = board.by_id.get(entrant.id)
    family = select(Entrant).filter_by(league_id=league.id, family=entrant.family)
    versions = db.scalars(family.order_by(Entrant.version.desc()).limit(VERSIONS_SHOWN)).all()
    opponents = opponents_of(snapshot, entrant.id)
    played, faulted = MatchQuery(entrant=entrant.id), MatchQuery(entrant=entrant.id, outcome=Outcome.FAULTED)
    return visit.render(
        "entrant.html",
        league=league,
        entrant=entrant,
        done=done,
        board=board,
        standing=standing,
        strength=strengths(server, snapshot, [entrant.id], wait=False)[0] if standing else None,
        progress=progress_of(server, db, league.id, entrant.id),
        is_champion=current_champion(db, league.id) is entrant,
        findings=[
            one for one in guard_report(server, snapshot, wait=False).findings if entrant.name in one.entrants
        ],
        versions=versions,
        tags=tag_rows(((version.id, version.tags) for version in versions), board.by_id),
        records=records_of(snapshot, entrant.id, opponents, None if everything else OPPONENTS_SHOWN),
        opponents=len(opponents),
        splits=splits_of(db, league, played, everything),
        matches=list_matches(db, league, played, limit=MATCHES_SHOWN).items,
        faults=list_matches(db, league, faulted, limit=MATCHES_SHOWN).items,
        gates=recent_gates(db, league.id, GATES_SHOWN, entrant.id),
        may_read=may_read_source(visit.user, entrant),
        may_change=owns(visit.user, entrant.owner_id) or owns(visit.user, league.owner_id),
    )


@router.get("/entrants/{entrant_id}/file")
def download(entrant_id: PathId, visit: Visiting, numbered: bool = False) -> Response:
    response = download_upload(entrant_id, visit.server, visit.db, visit.signed_in())
    if numbered:
        return FileResponse(
            response.path, filename=f"{entrant_id}-{response.filename}", media_type=response.media_type
        )
    return response


@router.post("/leagues/{league}/entrants")
def upload(
    league: str,
    visit: Visiting,
    file: UploadFile,
    name: Field = "",
    run: Field = "",
    step: Field = "",
    runtime: Field = "",
    tags: Field = "",
    held_out: Annotated[bool, Form()] = False,
) -> Response:
    texts = {"name": name, "run": run, "step": step, "runtime": runtime}
    given = {field: text.strip() for field, text in texts.items() if text.strip()}
    draft = validate(EntrantDraft, {**given, "tags": _split_tags(tags), "held_out": held_out}, "The upload")
    user = visit.signed_in()
    entrant = uploads.submit(
        visit.server, visit.league(league), user, draft, (file.filename or "", file.file)
    )
    return see_other(f"/entrants/{entrant.id}")


@router.post("/entrants/{entrant_id}")
def change(entrant_id: PathId, visit: Visiting, switches: Annotated[EntrantChange, Form()]) -> Response:
    user = visit.signed_in()
    with visit.server.writing() as db:
        service.change_entrant(visit.server, db, service.get_entrant(db, entrant_id, user), switches, user)
    return see_other(f"/entrants/{entrant_id}")


@router.post("/entrants/{entrant_id}/tags")
def change_tags(entrant_id: PathId, visit: Visiting, tags: Field = "") -> Response:
    return change(entrant_id, visit, validate(EntrantChange, {"tags": _split_tags(tags)}, "The tags"))


@router.post("/entrants/{entrant_id}/challenges")
def challenge_opponent(entrant_id: PathId, visit: Visiting, draft: Annotated[Challenge, Form()]) -> Response:
    user = visit.signed_in()
    with visit.server.writing() as db:
        challenge(visit.server, db, service.get_entrant(db, entrant_id, user), draft, user)
    return see_other(f"/entrants/{entrant_id}?done=challenge")


def _split_tags(text: str) -> list[str]:
    return list(dict.fromkeys(tag.strip() for tag in text.split(",") if tag.strip()))
