from fastapi import APIRouter, status

from matchyard.wire.entrants import EntrantChange, EntrantView, Removed
from matchyard.wire.leagues import LeagueDraft, LeagueFork, LeagueView
from matchyard_server.accounts.dependencies import SignedIn
from matchyard_server.dependencies import App, PathId
from matchyard_server.entrants.service import entrant_view, get_entrant
from matchyard_server.leagues.dependencies import VisibleLeague
from matchyard_server.leagues.games import setup_of_draft
from matchyard_server.leagues.service import find_league, league_view
from matchyard_server.lifecycle import entrants, leagues, removal

router = APIRouter(tags=["lifecycle"])


@router.post("/leagues", status_code=status.HTTP_201_CREATED)
def create_league(draft: LeagueDraft, server: App, user: SignedIn) -> LeagueView:
    """The caller owns it. A referee, or an environment's own code or files, takes an admin."""
    setup = setup_of_draft(server, draft, user)
    with server.writing() as db:
        return league_view(leagues.create_league(server, db, draft, setup, user))


@router.post("/leagues/{league}/forks", status_code=status.HTTP_201_CREATED)
def fork_league(league: str, fork: LeagueFork, server: App, user: SignedIn) -> LeagueView:
    """For its owner or an admin: a new league with the same entrants and none of their results."""
    with server.reading() as db:
        draft = leagues.draft_of_fork(find_league(db, league, user), fork, user)
    setup = setup_of_draft(server, draft, user)
    with server.writing() as db:
        old = find_league(db, league, user)
        return league_view(leagues.fork_league(server, db, old, draft, setup, user))


@router.patch("/entrants/{entrant_id}")
def change_entrant(entrant_id: PathId, change: EntrantChange, server: App, user: SignedIn) -> EntrantView:
    """For its owner, the league's or an admin. An owner cannot bring back what the host has retired."""
    with server.writing() as db:
        entrant = get_entrant(db, entrant_id, user)
        entrants.change_entrant(server, db, entrant, change, user)
        return entrant_view(entrant, user)


@router.delete("/entrants/{entrant_id}")
def delete_entrant(entrant_id: PathId, server: App, user: SignedIn) -> Removed:
    """With its file and its matches. The ratings are then as if it had never played."""
    with server.writing() as db:
        return removal.delete_entrant(server, db, get_entrant(db, entrant_id, user), user)


@router.delete("/leagues/{league}/checkpoints")
def delete_run(league: str, run: str, server: App, user: SignedIn) -> Removed:
    """Delete every checkpoint of a run, as its owner, the league's or an admin."""
    with server.writing() as db:
        return removal.delete_run(server, db, find_league(db, league, user), run, user)


@router.post("/leagues/{league}/prunings")
def prune_run(run: str, server: App, user: SignedIn, found: VisibleLeague) -> Removed:
    """Drop the files of a run's thinned checkpoints, but for picks and champions. Their results stay."""
    return removal.prune_run(server, found, run, user)


@router.delete("/leagues/{league}")
def delete_league(league: str, server: App, user: SignedIn) -> Removed:
    """With all its entrants, files, matches and gates. For its owner or an admin."""
    with server.writing() as db:
        return removal.delete_league(server, db, find_league(db, league, user), user)


@router.delete("/runtimes/{name}")
def delete_runtime(name: str, server: App, user: SignedIn) -> Removed:
    """Every version of it. No entrant may still use one."""
    with server.writing() as db:
        return removal.delete_runtime(server, db, name, user)
