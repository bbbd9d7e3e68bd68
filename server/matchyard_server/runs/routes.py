from fastapi import APIRouter, status

from matchyard.wire.runs import RunDraft, RunRecord
from matchyard_server.accounts.dependencies import Caller, SignedIn
from matchyard_server.dependencies import App, Db
from matchyard_server.leagues.dependencies import VisibleLeague
from matchyard_server.runs import service

router = APIRouter(prefix="/leagues/{league}/runs", tags=["runs"])


@router.get("")
def list_runs(db: Db, user: Caller, found: VisibleLeague) -> list[RunRecord]:
    """By name: those with checkpoints, and the caller's own that have none yet."""
    return service.list_runs(db, found, user)


@router.patch("")
def describe_run(draft: RunDraft, server: App, user: SignedIn, found: VisibleLeague) -> RunRecord:
    """Record a run's hyperparameters, its parent, or what it trains against."""
    with server.writing() as db:
        return service.describe_run(server, db, found, user, draft)


@router.post("/builds", status_code=status.HTTP_202_ACCEPTED)
def await_builds(run: str, server: App, user: SignedIn, found: VisibleLeague) -> None:
    """For a minute, build the run's older checkpoints without waiting until the ladder is ready for them."""
    with server.writing() as db:
        service.await_builds(server, db, found, user, run)
