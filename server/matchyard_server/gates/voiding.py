"""Sets aside the gates that a voided worker has played in."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.wire.gates import GateState
from matchyard_server.context import Server
from matchyard_server.gates.checks import JOB_KIND, check_of
from matchyard_server.gates.lifecycle import end_gate
from matchyard_server.matches.models import Batch


def set_gates_aside(server: Server, db: Session, worker_id: int) -> None:
    """A sequential test cannot give back some of its rounds, so a retry must start afresh."""
    streams = select(Batch.stream).filter_by(kind=JOB_KIND, worker_id=worker_id).distinct()
    for gate in {check_of(db, stream).gate for stream in db.scalars(streams).all()}:
        gate.key = ""
        if not gate.done:
            reason = f"The matches of worker {worker_id} were voided. Run it again, to start afresh."
            end_gate(server, db, gate, GateState.UNDECIDED, reason)
