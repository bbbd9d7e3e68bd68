from fastapi import APIRouter, status

from matchyard.wire.entrants import Challenge, ChallengeView, Progress, Status
from matchyard_server.accounts.dependencies import Caller, SignedIn
from matchyard_server.dependencies import App, Db, PathId, WaitSeconds
from matchyard_server.entrants.service import get_entrant
from matchyard_server.ladder import challenges
from matchyard_server.ladder.progress import progress_of
from matchyard_server.leagues.dependencies import VisibleLeague

router = APIRouter(tags=["ladder"])


@router.get("/leagues/{league}/progress/{entrant_id}")
async def show_progress(
    entrant_id: PathId, server: App, found: VisibleLeague, user: Caller, wait_s: WaitSeconds = 0
) -> Progress:
    """Answers as soon as the entrant is placed, blocked or alone, and otherwise after `wait_s`."""

    def look() -> Progress:
        with server.reading() as db:
            return progress_of(server, db, found.id, entrant_id, user)

    def is_over(progress: Progress) -> bool:
        return progress.entrant.status == Status.PLACED or progress.blocked is not None or progress.alone

    return await server.signals.until(found.id, look, is_over, wait_s)


@router.post("/entrants/{entrant_id}/challenges", status_code=status.HTTP_202_ACCEPTED)
def challenge(entrant_id: PathId, draft: Challenge, server: App, user: SignedIn) -> None:
    """Queue extra rated rounds, as either bot's owner or the league's. A paused league refuses them."""
    with server.writing() as db:
        challenges.challenge(server, db, get_entrant(db, entrant_id, user), draft, user)


@router.get("/leagues/{league}/challenges")
def list_challenges(db: Db, found: VisibleLeague) -> list[ChallengeView]:
    """Those that are not over."""
    return challenges.open_challenges(db, found)


@router.delete("/leagues/{league}/challenges/{challenge_id}", status_code=status.HTTP_204_NO_CONTENT)
def cancel_challenge(challenge_id: PathId, server: App, user: SignedIn, found: VisibleLeague) -> None:
    """For either bot's owner, the league's or an admin. The rounds that were played still count."""
    with server.writing() as db:
        challenges.cancel_challenge(server, db, found, challenge_id, user)
