from fastapi import APIRouter, status
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from matchyard.wire.guard import (
    GuardReport,
    Hurry,
    Opponent,
    OpponentQuery,
    PickView,
    PlayoffDraft,
    PlayoffView,
    RunCurves,
    TrainedAgainst,
)
from matchyard_server.accounts.dependencies import Caller, SignedIn
from matchyard_server.accounts.service import require_owner
from matchyard_server.dependencies import App, PathId, WaitSeconds, view_at_end
from matchyard_server.guard import attacks, picks, playoffs, reports, sampler, views
from matchyard_server.guard.models import Playoff
from matchyard_server.leagues.dependencies import VisibleLeague
from matchyard_server.ratings.fitting import current_snapshot, latest_snapshot

router = APIRouter(prefix="/leagues/{league}", tags=["guard"])


@router.get("/guard")
async def show_findings(
    server: App, found: VisibleLeague, run: str | None = None, wait_s: WaitSeconds = 0
) -> GuardReport:
    """Covers every result that was accepted before the call. `wait_s` waits for the league to settle."""

    def look() -> GuardReport:
        return reports.guard_report(server, latest_snapshot(server, found.id), run, wait=False)

    if wait_s:
        await server.signals.until(found.id, look, lambda report: report.settled, wait_s)
    return await run_in_threadpool(
        lambda: reports.guard_report(server, current_snapshot(server, found.id), run)
    )


@router.post("/guard/hurry", status_code=status.HTTP_204_NO_CONTENT)
def hurry_attacks(hurry: Hurry, server: App, user: SignedIn, found: VisibleLeague) -> None:
    """Attack the caller's runs at full speed for the next few seconds. Repeat it for as long as you wait."""
    attacks.hurry(server, latest_snapshot(server, found.id), hurry, user)


@router.get("/curves")
def show_curves(run: str, server: App, found: VisibleLeague) -> RunCurves:
    """A run's rating and its scores against outsiders, by step."""
    return views.run_curves(server, current_snapshot(server, found.id), run)


@router.get("/pick")
def pick_checkpoint(server: App, user: Caller, found: VisibleLeague, run: str | None = None) -> PickView:
    """The checkpoint to submit, by the evidence that there is. Without `run`, of all the caller's runs."""
    snapshot = current_snapshot(server, found.id)
    return (
        picks.pick_across_runs(server, snapshot, user) if run is None else picks.pick(server, snapshot, run)
    )


@router.post("/playoffs", status_code=status.HTTP_201_CREATED)
def start_playoff(draft: PlayoffDraft, server: App, user: SignedIn, found: VisibleLeague) -> PlayoffView:
    """Pick by playing fresh games. They stay out of the ratings."""
    playoff = playoffs.start_playoff(server, current_snapshot(server, found.id), draft, user)
    return playoffs.playoff_view(server, playoff)


@router.get("/playoffs/{playoff_id}")
async def show_playoff(
    playoff_id: PathId, server: App, found: VisibleLeague, wait_s: WaitSeconds = 0
) -> PlayoffView:
    """Answers as soon as the playoff is done, and otherwise after `wait_s`."""

    def find(db: Session) -> Playoff:
        return playoffs.find_playoff(db, found, playoff_id)

    topic = playoffs.topic(playoff_id)
    return await view_at_end(server, topic, find, lambda _, one: playoffs.playoff_view(server, one), wait_s)


@router.delete("/playoffs/{playoff_id}", status_code=status.HTTP_204_NO_CONTENT)
def cancel_playoff(playoff_id: PathId, server: App, user: SignedIn, found: VisibleLeague) -> None:
    """For whoever started it, or an admin."""
    with server.writing() as db:
        playoff = playoffs.find_playoff(db, found, playoff_id)
        require_owner(user, playoff.owner_id, "this playoff")
        playoffs.stop_playoff(server, db, playoff, "The playoff was cancelled.")


@router.post("/opponents")
def sample_opponents(
    query: OpponentQuery, server: App, user: SignedIn, found: VisibleLeague
) -> list[Opponent]:
    """Draw opponents to train against. Those that are drawn stop being the run's outsiders."""
    return sampler.sample_opponents(server, current_snapshot(server, found.id), query, user)


@router.post("/trained-against", status_code=status.HTTP_204_NO_CONTENT)
def note_trained_against(training: TrainedAgainst, server: App, user: SignedIn, found: VisibleLeague) -> None:
    """Name opponents that a run trains against without the sampler. They stop being its outsiders."""
    sampler.note_training(server, current_snapshot(server, found.id), training, user)
