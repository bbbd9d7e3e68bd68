"""Asks the scheduler for the builds and rounds that running gates need, and hands them their results."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.results import MatchResult
from matchyard.wire.entrants import PLAYABLE
from matchyard.wire.gates import CheckKind, CheckState, GateState
from matchyard_server.background import isolated
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.gates.checks import JOB_KIND, Played, check_id_of, record, round_limit, table, tally_of
from matchyard_server.gates.machine import end_gate, wake_gates
from matchyard_server.gates.models import Check, Gate
from matchyard_server.scheduling.jobs import cancel_jobs, issued_rounds
from matchyard_server.scheduling.models import Job
from matchyard_server.scheduling.orders import JobSource, Lineup, Order, Priority
from matchyard_server.uploads.builds import IS_URGENT, UNBUILT, Builds, Unbuilt, read_unbuilt

FIRST_ROUNDS: Final = 32
# A test runs no further ahead of what it has counted, since rounds after its verdict are wasted.
LEAST_LEAD: Final = 256
OPEN_CHECKS: Final = (
    select(Check).join(Gate).where(Check.state == CheckState.OPEN, Gate.state == GateState.RUNNING)
)
UNPLANNED: Final = select(Gate).filter_by(state=GateState.RUNNING, planned=False)


class GateBuilds(Builds):
    """The checkpoints that a gate waits for, ahead of their place in their run's backlog."""

    kind = "gate build"

    def waiting(self, server: Server, db: Session) -> Iterable[Unbuilt]:
        gates = db.scalars(UNPLANNED)
        ids = {
            one for gate in gates for one in (gate.entrant_id, *gate.named_rival_ids, *gate.named_pool_ids)
        }
        return read_unbuilt(db, UNBUILT.where(~IS_URGENT, Entrant.id.in_(ids))) if ids else ()


class GateRounds(JobSource):
    kind = JOB_KIND
    priority = Priority.ASKED

    def orders(self, server: Server, db: Session) -> Iterator[Order]:
        """The check with the fewest rounds goes first, so that a clear failure of any ends the gate early."""
        checks = db.scalars(OPEN_CHECKS).all()
        issued = {check: check.resumed_at + issued_rounds(db, self.kind, check.stream) for check in checks}
        for check in sorted(checks, key=lambda check: issued[check] - check.resumed_at):
            gate, lineups = check.gate, []
            with isolated(self.kind, gate.league_id):
                lineups = (_planned if check.plan else _sequential)(check, issued[check])
            if lineups and gate.entrant.status in PLAYABLE:
                paired = check.kind == CheckKind.EXCUSE
                yield Order(gate.league_id, lineups, check.stream, gate.owner_id, side_by_side=paired)

    def tally(self, db: Session, job: Job) -> str:
        return tally_of(check_id_of(job.stream))

    def accept(self, server: Server, db: Session, job: Job, results: Sequence[MatchResult]) -> None:
        check = db.get_one(Check, check_id_of(job.stream))
        matches = [
            Played(
                result.round, [job.players[player] for player in result.players], result.ranks, result.faults
            )
            for result in results
        ]
        record(check, check.resumed_at + job.lineups[0][1], check.resumed_at + job.next_round, matches)
        if check.state != CheckState.OPEN:
            cancel_jobs(server, db, self.kind, check.stream)
        if check.state != CheckState.OPEN or check.counted >= round_limit(check):
            wake_gates(server, db)

    def give_up(self, server: Server, db: Session, job: Job, reason: str) -> None:
        gate = db.get_one(Check, check_id_of(job.stream)).gate
        end_gate(server, db, gate, GateState.UNDECIDED, f"A job could not be played: {reason}")


def _sequential(check: Check, issued: int) -> list[Lineup]:
    """Jobs grow with the test, so that a short one wastes little and a long one plays in large batches."""
    furthest = min(round_limit(check), check.counted + max(LEAST_LEAD, check.counted))
    rounds = min(max(FIRST_ROUNDS, issued // 2), furthest - issued)
    if rounds <= 0 or check.opponent_id is None:
        return []
    gate = check.gate
    sides = [gate.entrant, check.champion if check.kind == CheckKind.EXCUSE else None]
    return [Lineup(table(gate, side.id, check.opponent_id), rounds) for side in filter(None, sides)]


def _planned(check: Check, issued: int) -> list[Lineup]:
    lineups, start, limit = [], 0, round_limit(check)
    for players, rounds in check.plan:
        if (left := min(start + rounds, limit) - max(start, issued)) > 0:
            lineups.append(Lineup(tuple(players), left))
        start += rounds
    return lineups
