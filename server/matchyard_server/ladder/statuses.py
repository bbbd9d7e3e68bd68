"""Decides from a snapshot who is placed and who is benched."""

from functools import partial
from typing import Final

import structlog
from pydantic import JsonValue
from sqlalchemy.orm import Session

from matchyard.wire.entrants import PLAYABLE, Status
from matchyard.wire.matches import MatchQuery, Outcome
from matchyard.wire.webhooks import WebhookEvent
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import entrant_view
from matchyard_server.entrants.statuses import mark_placed, mark_stopped
from matchyard_server.ladder.challenges import close_challenges_of
from matchyard_server.matches.queries import list_matches, replay_text
from matchyard_server.matches.replays import stderr_of
from matchyard_server.ratings.fitting import current_snapshot
from matchyard_server.ratings.snapshot import Entry, Snapshot
from matchyard_server.scheduling.scheduler import schedule
from matchyard_server.webhooks.service import queue_message

FAULTS_TO_BENCH: Final = 12

log = structlog.get_logger()


def rate_league(server: Server, league_id: int) -> None:
    """The loop that follows each change with a fit."""
    snapshot = current_snapshot(server, league_id)
    server.wake(schedule)
    _update_statuses(server, snapshot)


def _update_statuses(server: Server, snapshot: Snapshot) -> None:
    benched = [
        entry for entry in snapshot.entrants.values() if entry.faults and _always_faults(snapshot, entry)
    ]
    placed = [entry for entry in snapshot.unplaced if entry not in benched and _is_placed(snapshot, entry)]
    if not (benched or placed):
        return
    with server.writing() as db:
        for entry in benched:
            entrant = db.get(Entrant, entry.id)
            if entrant and entrant.status in PLAYABLE and entrant.faults == entrant.games > 0:
                _bench(server, db, entrant)
        for entry in placed:
            entrant = db.get(Entrant, entry.id)
            # Since the snapshot it may have been deleted, or lost matches.
            if entrant and entrant.status == Status.PLACING and entrant.games >= entry.games:
                mark_placed(server, db, entrant)
                describe = partial(_placing_message, snapshot, entrant)
                queue_message(server, db, entrant.league_id, WebhookEvent.ENTRANT_PLACED, describe)


def _always_faults(snapshot: Snapshot, entry: Entry) -> bool:
    if entry.status not in PLAYABLE or entry.faults < entry.games:
        return False
    return entry.games >= FAULTS_TO_BENCH or (entry.status == Status.PLACING and _is_placed(snapshot, entry))


def _is_placed(snapshot: Snapshot, entry: Entry) -> bool:
    if not entry.games:
        return False
    return entry.play_s >= snapshot.settings.placing_cpu_s or snapshot.matchmaker.is_placed(entry.id)


def _placing_message(snapshot: Snapshot, entrant: Entrant) -> dict[str, JsonValue]:
    ratings = snapshot.ratings
    columns = {"mu": ratings.mu, "sigma": ratings.sigma, "elo": ratings.elo, "elo_margin": ratings.elo_error}
    figures = {name: float(column[ratings.index(entrant.id)]) for name, column in columns.items()}
    return entrant_view(entrant).model_dump(mode="json") | figures


def _bench(server: Server, db: Session, entrant: Entrant) -> None:
    faulted = MatchQuery(entrant=entrant.id, outcome=Outcome.FAULTED)
    problem, stderr = f"It faulted in all of its first {entrant.games} matches.", ""
    for match in list_matches(db, entrant.league, faulted, limit=1).items:
        seat = next(
            seat for seat, one in enumerate(match.entrants) if one == entrant.id and match.faults[seat]
        )
        problem += f" In match {match.id}: {match.faults[seat]}"
        stderr = stderr_of(replay_text(db, match.id), seat)
    mark_stopped(server, db, entrant, Status.BENCHED, problem, stderr)
    close_challenges_of(server, db, [entrant.id])
