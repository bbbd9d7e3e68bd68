"""What a gate's checks add up to: a verdict, or a further check."""

from typing import NamedTuple

from sqlalchemy.orm import Session

from matchyard.stats import sprt
from matchyard.wire.gates import CheckKind, CheckState, GateState
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import bot_identity
from matchyard_server.gates.champions import current_champion
from matchyard_server.gates.checks import add_check, planned_rounds, round_limit
from matchyard_server.gates.fixed_checks import plan_next_stage
from matchyard_server.gates.models import Check, Gate, Reign
from matchyard_server.gates.planning import title_holder
from matchyard_server.gates.rules import describe_check, hypotheses_of, main_hypotheses
from matchyard_server.gates.views import summarise
from matchyard_server.ratings.snapshot import Snapshot


class Ending(NamedTuple):
    state: GateState
    reason: str


def conclude(server: Server, db: Session, gate: Gate, snapshot: Snapshot) -> Ending | None:
    """None while there is more to play."""
    required = [check for check in gate.checks if check.kind not in (CheckKind.EXCUSE, CheckKind.PROMOTION)]
    for check in required:
        if check.state == CheckState.FAILED and not _may_be_excused(check):
            return Ending(GateState.FAILED, f"It fails the rule: {describe_check(check)}. {summarise(check)}")

    unsettled = [check for check in gate.open_checks if check.kind != CheckKind.PROMOTION]
    if unsettled and all(map(_is_spent, unsettled)):
        spent = f"{gate.max_games:,} games did not decide: {describe_check(unsettled[0])}."
        return Ending(GateState.UNDECIDED, f"{spent} {summarise(unsettled[0])}")
    if unsettled:
        return None
    if gate.rules.max_fault_rate is not None and not _find(gate, CheckKind.FAULT_RATE):
        plan_next_stage(server, add_check(gate, CheckKind.FAULT_RATE), snapshot)
        return None

    passed = "It passes every rule." if required else "The league has nobody to compare it with."
    if not gate.rules.promote:
        return Ending(GateState.PASSED, passed)
    title = _contest_title(db, gate, snapshot)
    return Ending(GateState.PASSED, f"{passed} {title}") if title else None


def _may_be_excused(check: Check) -> bool:
    """A loss to one of the pool is no regression if the champion does as badly. Starts finding out."""
    gate = check.gate
    if check.kind != CheckKind.POOL or gate.rival is None:
        return False
    excuse = _find(gate, CheckKind.EXCUSE, check.opponent) or add_check(
        gate, CheckKind.EXCUSE, check.opponent
    )
    if excuse.state == CheckState.PASSED:
        check.state = CheckState.EXCUSED
    return excuse.state != CheckState.FAILED


def _contest_title(db: Session, gate: Gate, snapshot: Snapshot) -> str | None:
    """How the bid for the title ended, or None while it is being played.

    The holder is looked up in the transaction that would replace it. If another gate got there first,
    this one must beat the new champion.
    """
    champion = current_champion(db, gate.league_id)
    bids = [check for check in gate.checks if check.kind == CheckKind.PROMOTION]
    holder = champion or (bids[-1].opponent if bids else None) or _first_holder(db, gate, snapshot)
    if champion and bot_identity(champion) == bot_identity(gate.entrant):
        return f"It is the same bot as the champion, {champion.name}."
    if holder and bot_identity(holder) != bot_identity(gate.entrant) and not _has_beaten(gate, holder):
        bid = _find(gate, CheckKind.PROMOTION, holder) or add_check(gate, CheckKind.PROMOTION, holder)
        if bid.state == CheckState.OPEN and not _is_spent(bid):
            return None
        if bid.state != CheckState.PASSED:
            return f"It did not prove better than {holder.name}, so it is not champion."
    gate.promoted = True
    db.add(Reign(league_id=gate.league_id, entrant_id=gate.entrant_id, gate_id=gate.id))
    return "It is the new champion."


def _first_holder(db: Session, gate: Gate, snapshot: Snapshot) -> Entrant | None:
    """In a league with no champion. The best rated is chosen once, because it changes from fit to fit."""
    return title_holder(db, snapshot) if gate.named_rival_id else gate.rival


def _has_beaten(gate: Gate, holder: Entrant) -> bool:
    """Whether the gate's own rule was at least as hard as the test for the title."""
    test = main_hypotheses(gate.rules)
    return gate.rival is holder and test.low >= sprt.BETTER.low and test.alpha <= sprt.BETTER.alpha


def _is_spent(check: Check) -> bool:
    is_cut_short = hypotheses_of(check) is not None or round_limit(check) < planned_rounds(check)
    return is_cut_short and check.counted >= round_limit(check)


def _find(gate: Gate, kind: CheckKind, opponent: Entrant | None = None) -> Check | None:
    return next((check for check in gate.checks if check.kind == kind and check.opponent is opponent), None)
