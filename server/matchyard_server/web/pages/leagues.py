"""The list of leagues, and the forms that change it."""

from typing import Final

from fastapi import Response
from sqlalchemy import select

from matchyard.errors import ConflictError, MatchyardError
from matchyard.games.registry import game_names
from matchyard.wire.leagues import LeagueDraft
from matchyard_server.entrants.models import IS_GATES_RUNTIME, Runtime
from matchyard_server.guard.reports import guard_report
from matchyard_server.leagues import service
from matchyard_server.leagues.games import setup_of_draft
from matchyard_server.lifecycle import leagues as lifecycle
from matchyard_server.web.leaderboard import leaderboard_of
from matchyard_server.web.mistakes import FieldError, blaming, read_form
from matchyard_server.web.visits import Checkbox, Text, Visiting, page_router, see_other

LEADERS: Final = 3

router = page_router()


@router.get("/")
def leagues_page(visit: Visiting) -> Response:
    cards = []
    for league in service.visible_leagues(visit.db, visit.user):
        leaderboard = leaderboard_of(visit.server, league.id)
        report = guard_report(visit.server, leaderboard.snapshot, wait=False)
        cards.append((league, len(leaderboard.standings), leaderboard.rows[:LEADERS], report))
    named = select(Runtime).where(~IS_GATES_RUNTIME).order_by(Runtime.name, Runtime.version)
    versions = visit.db.scalars(named) if visit.user else ()
    runtimes = {runtime.name: runtime for runtime in versions}.values()
    return visit.render("leagues.html", cards=cards, games=game_names(), runtimes=runtimes)


@router.post("/leagues")
def create_league(
    visit: Visiting, name: Text = "", game: Text = "", library_game: Text = "", private: Checkbox = False
) -> Response:
    user = visit.signed_in()
    if not (game or library_game.strip()):
        raise FieldError("library_game", "Name the game, such as openspiel:connect_four.")
    draft = read_form(LeagueDraft, name=name, game=game or library_game, private=private)
    with blaming("game" if game else "library_game", MatchyardError):
        setup = setup_of_draft(visit.server, draft, user)
    with blaming("name", ConflictError), visit.server.writing() as db:
        lifecycle.create_league(visit.server, db, draft, setup, user)
    return see_other(f"/leagues/{draft.name}")
