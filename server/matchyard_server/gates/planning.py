"""Chooses a gate's opponents, and its first checks."""

from sqlalchemy.orm import Session

from matchyard.wire.gates import BEST, POOL, CheckKind, CheckState
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import bot_identity
from matchyard_server.gates.champions import best_rated, current_champion, usual_pool
from matchyard_server.gates.checks import add_check
from matchyard_server.gates.fixed_checks import plan_next_stage
from matchyard_server.gates.models import Gate
from matchyard_server.gates.rules import other_kinds
from matchyard_server.ratings.snapshot import Snapshot


def plan_gate(server: Server, db: Session, gate: Gate, snapshot: Snapshot) -> None:
    rules = gate.rules
    gate.planned, gate.rival = True, rival_now(db, gate, snapshot)
    if gate.rival:
        add_check(gate, CheckKind.BETTER if rules.better else CheckKind.NO_WORSE, gate.rival)
    for member in _pool(db, gate, snapshot):
        check = add_check(gate, CheckKind.POOL, db.get_one(Entrant, member))
        if gate.rival and bot_identity(gate.rival) == bot_identity(gate.entrant):
            check.state, check.finding = CheckState.PASSED, f"It is the same bot as {gate.rival.name}."
    for kind in other_kinds(rules):
        if kind != CheckKind.FAULT_RATE:  # That one comes last, to count the games of all the others.
            plan_next_stage(server, add_check(gate, kind), snapshot)


def needs_ratings(gate: Gate) -> bool:
    rules = gate.rules
    return (
        gate.named_rival_id is None or rules.promote or rules.no_new_findings or rules.min_rating is not None
    )


def rival_now(db: Session, gate: Gate, snapshot: Snapshot) -> Entrant | None:
    """The entrant that the gate's `against` means at this moment."""
    if gate.named_rival_id:
        return db.get_one(Entrant, gate.named_rival_id)
    if gate.rules.rival == BEST:
        return _best(db, snapshot)
    return title_holder(db, snapshot) if gate.rules.rival else None


def title_holder(db: Session, snapshot: Snapshot) -> Entrant | None:
    """The champion, or the best rated in a league that has none."""
    return current_champion(db, snapshot.league_id) or _best(db, snapshot)


def _best(db: Session, snapshot: Snapshot) -> Entrant | None:
    ranked = best_rated(snapshot)
    return db.get_one(Entrant, ranked[0]) if ranked else None


def _pool(db: Session, gate: Gate, snapshot: Snapshot) -> list[int]:
    left_out = {gate.entrant_id, *([gate.rival.id] if gate.rival else [])}
    if gate.named_pool_ids or gate.rules.rival != POOL:
        return [member for member in dict.fromkeys(gate.named_pool_ids) if member not in left_out]
    return usual_pool(db, snapshot, left_out)
