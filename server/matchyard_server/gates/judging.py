"""The loop that moves each running gate on: from its candidate's build, through its checks, to a verdict."""

import time
from collections.abc import Container
from typing import Final

import structlog
from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.wire.entrants import PLAYABLE, Status
from matchyard.wire.gates import CheckKind, CheckState, GateState
from matchyard_server.context import Server
from matchyard_server.db import after_commit, now
from matchyard_server.entrants.models import Entrant
from matchyard_server.gates.champions import is_ranked
from matchyard_server.gates.checks import planned_rounds
from matchyard_server.gates.fixed_checks import Look, look_at, plan_next_stage
from matchyard_server.gates.lifecycle import end_gate
from matchyard_server.gates.models import Check, Gate
from matchyard_server.gates.planning import needs_ratings, plan_gate
from matchyard_server.gates.rules import hypotheses_of
from matchyard_server.gates.verdicts import Ending, conclude
from matchyard_server.ladder.source import LadderState
from matchyard_server.ratings.fitting import current_snapshot, latest_snapshot
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.scheduling.fleet import Fleet
from matchyard_server.scheduling.scheduler import wake_scheduler

LOOK_AGAIN_S: Final = 0.5
HEARTBEATS_WITHOUT_A_WORKER: Final = 6
RUNNING: Final = (
    select(Gate.id, Gate.league_id, Gate.planned).filter_by(state=GateState.RUNNING).order_by(Gate.id)
)

log = structlog.get_logger()


def advance_gates(server: Server) -> float | None:
    with server.reading() as db:
        running = db.execute(RUNNING).all()
    judge = server.part(Judge)
    judge.forget_all_but({gate.id for gate in running})
    for gate_id, league_id, planned in running:
        # Only the choice of opponents is worth waiting for a fit.
        snapshot_of = latest_snapshot if planned else current_snapshot
        try:
            judge.advance(gate_id, snapshot_of(server, league_id))
        except Exception:
            log.exception("gate not advanced", gate=gate_id)  # The others must still get their turn.
    return LOOK_AGAIN_S if running else None


def wake_gates(server: Server, db: Session) -> None:
    after_commit(db, lambda: server.wake(advance_gates))


class Judge:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._without_worker_since: dict[tuple[int, int], float] = {}  # By gate and attempt

    def forget_all_but(self, gate_ids: Container[int]) -> None:
        waiting = self._without_worker_since.items()
        self._without_worker_since = {attempt: since for attempt, since in waiting if attempt[0] in gate_ids}

    def advance(self, gate_id: int, snapshot: Snapshot) -> None:
        server = self._server
        with server.reading() as db:
            due = filter(_is_due, db.get_one(Gate, gate_id).open_checks)
            looks = {check.id: look_at(server, check, snapshot) for check in due}
        with server.writing() as db:
            gate = db.get_one(Gate, gate_id)
            if gate.done:
                return
            before = _outline(gate)
            if ending := self._move_on(db, gate, snapshot, looks) or self._obstacle(db, gate):
                end_gate(server, db, gate, *ending)
            elif _outline(gate) != before:
                wake_scheduler(server, db)
                if any(map(_is_due, gate.open_checks)):
                    wake_gates(server, db)

    def _move_on(self, db: Session, gate: Gate, snapshot: Snapshot, looks: dict[int, Look]) -> Ending | None:
        gate.reason = _waiting_for(db, gate, snapshot)
        if gate.reason:
            return None
        if not gate.planned:
            plan_gate(self._server, db, gate, snapshot)
        for check in gate.open_checks:
            if look := looks.get(check.id):
                check.state, check.finding = look
                if check.state == CheckState.OPEN:
                    plan_next_stage(self._server, check, snapshot)
                    if _is_due(check):
                        return Ending(GateState.UNDECIDED, f"Its minimum rating stays open. {look.finding}")
        return conclude(self._server, db, gate, snapshot)

    def _obstacle(self, db: Session, gate: Gate) -> Ending | None:
        """What keeps the gate from ever finishing."""
        entrant, league = gate.entrant, gate.league
        if entrant.status in (Status.FAILED, Status.BENCHED):
            return Ending(GateState.FAILED, f"{entrant.name} cannot play. {entrant.problem}")
        players = _players(db, gate)
        for player in players:
            if player.status not in (Status.BUILDING, *PLAYABLE):
                return Ending(
                    GateState.UNDECIDED, f"{player.name} cannot play. {player.problem or ''}".strip()
                )
        if league.paused:
            return Ending(GateState.UNDECIDED, f"The league is paused. {league.paused}")
        if (
            not gate.planned
            and needs_ratings(gate)
            and (trouble := self._server.part(LadderState).troubles.get(league.id))
        ):
            return Ending(GateState.UNDECIDED, f"The league cannot be rated: {trouble[1]}")
        if gate.deadline and now() >= gate.deadline:
            return Ending(GateState.UNDECIDED, "Its time is spent. Run it again to go on from here.")
        return self._lack_of_workers(gate, [player.language for player in players if player.language])

    def _lack_of_workers(self, gate: Gate, languages: list[str]) -> Ending | None:
        attempt = gate.id, gate.attempt
        if any(machine.can_run(gate.league, languages) for machine in self._server.part(Fleet).machines):
            self._without_worker_since.pop(attempt, None)
            return None
        gate.reason = "Waiting for a worker that can run it."
        waited_s = time.monotonic() - self._without_worker_since.setdefault(attempt, time.monotonic())
        if waited_s < HEARTBEATS_WITHOUT_A_WORKER * self._server.settings.heartbeat_s:
            return None
        return Ending(GateState.UNDECIDED, "No worker can run it. Start one, and run the gate again.")


def _waiting_for(db: Session, gate: Gate, snapshot: Snapshot) -> str:
    """Empty once the checks can begin."""
    if gate.planned:
        return ""
    for player in _players(db, gate):
        if player.status not in PLAYABLE or player.id not in snapshot.entrants:
            return f"Waiting for {player.name} to be built."
    if needs_ratings(gate) and not is_ranked(snapshot):
        return "Waiting for the league's first ratings."
    return ""


def _players(db: Session, gate: Gate) -> list[Entrant]:
    opponents = [check.opponent_id for check in gate.open_checks]
    ids = dict.fromkeys([gate.entrant_id, gate.named_rival_id, *gate.named_pool_ids, *opponents])
    return [db.get_one(Entrant, entrant_id) for entrant_id in ids if entrant_id]


def _is_due(check: Check) -> bool:
    """Whether it is of fixed size, and has played all of it."""
    return hypotheses_of(check) is None and check.counted >= planned_rounds(check)


def _outline(gate: Gate) -> list[tuple[CheckKind, CheckState, int]]:
    return [(check.kind, check.state, len(check.plan)) for check in gate.checks]
