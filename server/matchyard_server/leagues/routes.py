from fastapi import APIRouter, status
from fastapi.responses import PlainTextResponse
from sqlalchemy import select

from matchyard.errors import ForbiddenError
from matchyard.wire.accounts import Role
from matchyard.wire.common import Page
from matchyard.wire.leagues import LeagueChange, LeagueView
from matchyard.wire.work import Rules
from matchyard_server.accounts.dependencies import Admin, Caller, SignedIn
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import find_user, require_owner
from matchyard_server.context import Server
from matchyard_server.dependencies import DEFAULT_PAGE_SIZE, App, Cursor, Db, Limit, page_of
from matchyard_server.leagues import service
from matchyard_server.leagues.dependencies import VisibleLeague
from matchyard_server.leagues.models import League

router = APIRouter(tags=["leagues"])


@router.get("/leagues")
def list_leagues(
    db: Db, user: Caller, cursor: Cursor = None, limit: Limit = DEFAULT_PAGE_SIZE
) -> Page[LeagueView]:
    """The public ones, and the private ones that the caller may see."""
    visible = select(League).where(service.visible_to(user))
    return page_of(db, visible, League.id, service.league_view, cursor, limit)


@router.get("/leagues/{league}")
def show_league(found: VisibleLeague) -> LeagueView:
    return service.league_view(found)


@router.get("/leagues/{league}/rules")
def show_rules(found: VisibleLeague, user: Caller) -> Rules:
    """All that it takes to play its matches elsewhere. A referee and its files are for admins."""
    rules = service.rules_of(found)
    if (rules.referee or rules.game_files) and not (user and user.role == Role.ADMIN):
        raise ForbiddenError("Only an admin may fetch a league's referee. Name your own copy with --referee.")
    return rules


@router.patch("/leagues/{league}")
def change_league(league: str, change: LeagueChange, server: App, user: SignedIn) -> LeagueView:
    """Pause it, make it private or change its settings, as its owner or an admin. New rules need a fork."""
    with server.writing() as db:
        found = service.find_league(db, league, user)
        service.change_league(server, db, found, change, user)
        return service.league_view(found)


@router.put("/leagues/{league}/members/{name}", status_code=status.HTTP_204_NO_CONTENT)
def add_member(league: str, name: str, server: App, user: SignedIn) -> None:
    """Let a user into a private league, as its owner or an admin."""
    _set_member(server, user, league, name, is_member=True)


@router.delete("/leagues/{league}/members/{name}", status_code=status.HTTP_204_NO_CONTENT)
def remove_member(league: str, name: str, server: App, user: SignedIn) -> None:
    """Shut a member out of a private league, as its owner or an admin. Their entrants stay."""
    _set_member(server, user, league, name, is_member=False)


@router.get("/leagues/{league}/referee-log", response_class=PlainTextResponse)
def show_referee_log(_admin: Admin, found: VisibleLeague) -> str:
    """What the external referee printed when it last failed. It may quote any bot, so it is for admins."""
    return found.referee_log


def _set_member(server: Server, user: User, league: str, name: str, *, is_member: bool) -> None:
    with server.writing() as db:
        found = service.find_league(db, league, user)
        require_owner(user, found.owner_id, f"the league {found.name}")
        service.set_member(db, found, find_user(db, name), is_member)
