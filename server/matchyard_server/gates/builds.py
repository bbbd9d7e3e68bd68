"""Builds the checkpoints that a running gate waits for, ahead of their place in their run's backlog."""

from collections.abc import Iterable
from typing import Final

from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.wire.gates import GateState
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.gates.models import Gate
from matchyard_server.uploads.builds import IS_URGENT, UNBUILT, Builds, Unbuilt, read_unbuilt

PLAYERS: Final = select(Gate.entrant_id, Gate.named_rival_id, Gate.named_pool_ids).filter_by(
    state=GateState.RUNNING, planned=False
)


class GateBuilds(Builds):
    kind = "gate build"

    def waiting(self, server: Server, db: Session) -> Iterable[Unbuilt]:
        gates = db.connection().execute(PLAYERS)
        ids = {player for entrant, rival, pool in gates for player in (entrant, rival, *pool) if player}
        return read_unbuilt(db, UNBUILT.where(~IS_URGENT, Entrant.id.in_(ids))) if ids else ()
