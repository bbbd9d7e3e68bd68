"""Opening, finding and cancelling gates."""

import hashlib
import json
from collections.abc import Sequence
from datetime import timedelta
from typing import Final

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from matchyard.errors import ConflictError, NotFoundError, TooLargeError
from matchyard.wire.accounts import Role
from matchyard.wire.entrants import PLAYABLE, Status
from matchyard.wire.gates import CHOSEN_RIVALS, GateDraft, GateState
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import owns, require_owner
from matchyard_server.context import Server
from matchyard_server.db import after_commit, now
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import admit, bot_identity, find_entrant
from matchyard_server.gates.champions import current_champion
from matchyard_server.gates.judging import wake_gates
from matchyard_server.gates.lifecycle import end_gate
from matchyard_server.gates.models import Gate
from matchyard_server.gates.planning import rival_now
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import visible_to
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.scheduling.scheduler import wake_scheduler

MOST_RUNNING_FOR_A_USER: Final = 32  # Each one costs the scheduler and the judge time, in every pass


def open_gate(server: Server, db: Session, snapshot: Snapshot, draft: GateDraft, user: User) -> Gate:
    """A retried CI job must not get a second roll of the dice, so it gets the gate that it had."""
    asked = _describe(db, db.get_one(League, snapshot.league_id), draft, user)
    earlier = db.scalar(
        select(Gate).filter_by(league_id=asked.league_id, key=asked.key).order_by(Gate.id.desc())
    )
    gate = earlier if earlier and _still_applies(db, earlier, snapshot) else asked
    if gate.state == GateState.PASSED and (entrant := db.get_one(Entrant, draft.entrant_id)).candidate:
        admit(server, db, entrant)  # The same bytes again, as after a revert
    if gate.state in (GateState.PASSED, GateState.FAILED):
        return gate
    if gate is asked or gate.done:
        _check_room(db, user)
    if gate.done:
        _resume(gate)
    gate.max_games = draft.max_games
    gate.deadline = now() + timedelta(seconds=draft.timeout_s) if draft.timeout_s else None
    db.add(gate)
    db.flush()
    wake_gates(server, db)
    wake_scheduler(server, db)
    after_commit(db, lambda: server.signals.notify(snapshot.league_id))
    return gate


def cancel_gate(server: Server, db: Session, gate: Gate, user: User) -> None:
    if not owns(user, gate.league.owner_id):
        require_owner(user, gate.owner_id, f"gate {gate.id}")
    if not gate.done:
        end_gate(server, db, gate, GateState.CANCELLED, f"Cancelled by {user.name}.")


def get_gate(db: Session, gate_id: int, user: User | None) -> Gate:
    if gate := db.scalar(select(Gate).join(League).where(Gate.id == gate_id, visible_to(user))):
        return gate
    raise NotFoundError(f"There is no gate with the id {gate_id}.")


def recent_gates(
    db: Session, league_id: int, limit: int = 20, entrant_id: int | None = None
) -> Sequence[Gate]:
    """Newest first."""
    gates = select(Gate).filter_by(league_id=league_id).order_by(Gate.id.desc()).limit(limit)
    return db.scalars(gates if entrant_id is None else gates.filter_by(entrant_id=entrant_id)).all()


def _describe(db: Session, league: League, draft: GateDraft, user: User) -> Gate:
    entrant, rules = db.get(Entrant, draft.entrant_id), draft.rules
    if entrant is None or entrant.league_id != league.id:
        raise NotFoundError(f"{league.name} has no entrant with the id {draft.entrant_id}.")
    if entrant.owner_id is not None:
        require_owner(user, entrant.owner_id, entrant.name)
    against = rules.against
    rival = find_entrant(db, league, against) if against and against not in CHOSEN_RIVALS else None
    pool = [find_entrant(db, league, name) for name in rules.pool]
    for player in filter(None, [entrant, rival, *pool]):
        if player.status == Status.IMPORTED:
            raise ConflictError(f"{player.name} cannot play: only its results were imported.")

    rival_id, pool_ids = rival.id if rival else None, [member.id for member in pool]
    unnamed_rules = rules.model_dump(mode="json", exclude={"against", "pool"})
    rival_key: object = rival_id or rules.rival
    if rival and rival.family == entrant.family == against:
        rival_key = against  # A bot that is gated against its own name holds that name once it has passed.
    elif rival and rival.candidate:
        rival_key = bot_identity(
            rival
        )  # A baseline from git has another name for each way to name its commit.
    identity = json.dumps(
        [user.id, bot_identity(entrant), unnamed_rules, rival_key, pool_ids], sort_keys=True
    )
    return Gate(
        league_id=league.id,
        entrant_id=entrant.id,
        owner_id=user.id,
        key=hashlib.sha256(identity.encode()).hexdigest(),
        given_rules=rules.model_dump(mode="json"),
        named_rival_id=rival_id,
        named_pool_ids=pool_ids,
        state=GateState.RUNNING,
    )


def _check_room(db: Session, user: User) -> None:
    running = db.scalar(select(func.count(Gate.id)).filter_by(owner_id=user.id, state=GateState.RUNNING)) or 0
    if user.role != Role.ADMIN and running >= MOST_RUNNING_FOR_A_USER:
        raise TooLargeError(f"{user.name} has {running} gates running. Wait for one, or cancel it.")


def _still_applies(db: Session, gate: Gate, snapshot: Snapshot) -> bool:
    """A new champion, a newcomer at the top or an opponent that has gone makes it a new question.

    A reshuffle of the old does not.
    """
    if not gate.planned:
        return gate.state != GateState.FAILED  # A build that failed is tried again.
    if gate.state in (GateState.UNDECIDED, GateState.CANCELLED) and any(
        check.opponent and check.opponent.status not in PLAYABLE for check in gate.open_checks
    ):
        return False
    named = gate.rules.against if gate.named_rival_id else None
    rival = find_entrant(db, gate.league, named) if named else rival_now(db, gate, snapshot)
    if rival is None or rival.id == gate.rival_id or bot_identity(rival) == bot_identity(gate.entrant):
        return True
    if named or gate.rival is None or gate.rival.retired or gate.rival.status not in PLAYABLE:
        return False
    return rival is not current_champion(db, gate.league_id) and rival.created_at < gate.created_at


def _resume(gate: Gate) -> None:
    """Rounds that were cancelled leave gaps, so each check starts a new line where its count ended."""
    gate.state, gate.reason, gate.ended_at = GateState.RUNNING, "", None
    gate.attempt += 1
    for check in gate.open_checks:
        check.resumed_at = check.counted
