"""A league's challenges and imports, and the forms that delete things."""

from fastapi import Response

from matchyard_server.accounts.service import owns
from matchyard_server.dependencies import PathId
from matchyard_server.entrants.service import get_entrant
from matchyard_server.histories.imports import list_imports, undo_import
from matchyard_server.ladder.challenges import cancel_challenge, open_challenges
from matchyard_server.leagues.service import find_league
from matchyard_server.lifecycle import removal
from matchyard_server.web.mistakes import FieldError
from matchyard_server.web.templating import url
from matchyard_server.web.visits import Text, Visiting, page_router, see_other

router = page_router()


@router.get("/leagues/{name}/manage")
def manage_page(name: str, visit: Visiting) -> Response:
    league = visit.league(name)
    return visit.render(
        "manage.html",
        league=league,
        is_host=owns(visit.signed_in(), league.owner_id),
        challenges=open_challenges(visit.db, league),
        imports=list_imports(visit.db, league),
    )


@router.post("/leagues/{name}/challenges/{challenge_id}/cancel")
def cancel(name: str, challenge_id: PathId, visit: Visiting) -> Response:
    user = visit.signed_in()
    with visit.server.writing() as db:
        cancel_challenge(visit.server, db, visit.league(name), challenge_id, user)
    return see_other(f"/leagues/{name}/manage?done=cancelled")


@router.post("/leagues/{name}/imports/{import_id}/undo")
def undo(name: str, import_id: PathId, visit: Visiting) -> Response:
    user = visit.signed_in()
    undo_import(visit.server, visit.league(name), import_id, user)
    return see_other(f"/leagues/{name}/manage?done=undone")


@router.post("/leagues/{name}/delete")
def delete_league(name: str, visit: Visiting, confirmation: Text = "") -> Response:
    user = visit.signed_in()
    with visit.server.writing() as db:
        league = find_league(db, name, user)
        _require_typed(confirmation, league.name)
        removal.delete_league(visit.server, db, league, user)
    return see_other("/?done=deleted")


@router.post("/leagues/{name}/run/delete")
def delete_run(name: str, visit: Visiting, run: Text = "", confirmation: Text = "") -> Response:
    user = visit.signed_in()
    with visit.server.writing() as db:
        league = find_league(db, name, user)
        _require_typed(confirmation, run)
        removal.delete_run(visit.server, db, league, run, user)
    return see_other(f"/leagues/{name}?done=deleted")


@router.post("/leagues/{name}/run/prune")
def prune_run(name: str, visit: Visiting, run: Text = "") -> Response:
    user = visit.signed_in()
    pruned = removal.prune_run(visit.server, visit.league(name), run, user)
    return see_other(url(f"/leagues/{name}/run", name=run, done="pruned" if pruned.entrants else "unpruned"))


@router.post("/entrants/{entrant_id}/delete")
def delete_entrant(entrant_id: PathId, visit: Visiting, confirmation: Text = "") -> Response:
    user = visit.signed_in()
    with visit.server.writing() as db:
        entrant = get_entrant(db, entrant_id, user)
        league_name = entrant.league.name
        _require_typed(confirmation, entrant.name)
        removal.delete_entrant(visit.server, db, entrant, user)
    return see_other(f"/leagues/{league_name}?done=deleted")


@router.post("/runtimes/{name}/delete")
def delete_runtime(name: str, visit: Visiting) -> Response:
    user = visit.signed_in()
    with visit.server.writing() as db:
        removal.delete_runtime(visit.server, db, name, user)
    return see_other("/?done=deleted")


def _require_typed(confirmation: str, name: str) -> None:
    if confirmation.strip() != name.strip():
        raise FieldError("confirmation", f"Nothing was deleted. To delete it, type {name}")
