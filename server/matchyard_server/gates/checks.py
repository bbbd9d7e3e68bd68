"""Adds checks to a gate, and says how far each may play."""

import math
from typing import Final

from sqlalchemy.orm import Session

from matchyard.wire.gates import CheckKind, CheckState
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import bot_identity
from matchyard_server.gates.models import Check, Gate
from matchyard_server.gates.rules import hypotheses_of

JOB_KIND: Final = "gate"


def add_check(gate: Gate, kind: CheckKind, opponent: Entrant | None = None) -> Check:
    check = Check(kind=kind, opponent=opponent, state=CheckState.OPEN, plan=[], counted=0, evidence={})
    gate.checks.append(check)
    hypotheses = hypotheses_of(check)
    if hypotheses and opponent and bot_identity(opponent) == bot_identity(gate.entrant):
        # The truth is known to be 0 Elo, so the nearer hypothesis wins with no games.
        check.state = CheckState.PASSED if hypotheses.low + hypotheses.high < 0 else CheckState.FAILED
        check.finding = "It is the same bot."
    return check


def check_of(db: Session, stream: str) -> Check:
    return db.get_one(Check, int(stream.partition(".")[0]))


def plan_games(check: Check, opponents: list[int], games: int) -> None:
    """Add about this many games to a check of fixed size, shared equally among the opponents."""
    gate = check.gate
    rounds = math.ceil(games / len(opponents) / gate.league.seats)
    check.plan = [*check.plan, *([list(table(gate, gate.entrant_id, other)), rounds] for other in opponents)]


def table(gate: Gate, player: int, opponent: int) -> tuple[int, ...]:
    """The opponent fills every other seat."""
    return (player, *[opponent] * (gate.league.table_size - 1))


def planned_rounds(check: Check) -> int:
    return sum(rounds for _, rounds in check.plan)


def round_limit(check: Check) -> int:
    """Where the check has to stop for now: at the end of its plan, or of the gate's budget."""
    budget = math.ceil(check.gate.max_games / check.gate.league.seats)
    return min(planned_rounds(check), budget) if hypotheses_of(check) is None else budget
