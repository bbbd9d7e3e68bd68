"""How a gate ends, and how others hear of it."""

from functools import partial

from sqlalchemy.orm import Session

from matchyard.wire.gates import GateState
from matchyard.wire.webhooks import WebhookEvent
from matchyard_server.context import Server
from matchyard_server.db import after_commit, now
from matchyard_server.entrants.service import admit
from matchyard_server.gates.checks import JOB_KIND
from matchyard_server.gates.models import Gate
from matchyard_server.gates.views import gate_view
from matchyard_server.scheduling.jobs import cancel_jobs
from matchyard_server.scheduling.scheduler import wake_scheduler
from matchyard_server.webhooks.service import queue_message


def end_gate(server: Server, db: Session, gate: Gate, state: GateState, reason: str) -> None:
    gate.state, gate.reason, gate.ended_at = state, reason, now()
    db.flush()
    for check in gate.open_checks:
        cancel_jobs(server, db, JOB_KIND, check.stream)
        check.early = {}
    if state == GateState.PASSED and gate.entrant.candidate:
        admit(server, db, gate.entrant)
    queue_message(
        server,
        db,
        gate.league_id,
        WebhookEvent.GATE_ENDED,
        lambda: gate_view(server, gate).model_dump(mode="json"),
    )
    wake_scheduler(server, db)
    for topic in (topic_of(gate.id), gate.league_id):
        after_commit(db, partial(server.signals.notify, topic))


def topic_of(gate_id: int) -> tuple[str, int]:
    return "gate", gate_id
