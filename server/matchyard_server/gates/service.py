"""Opening, finding, cancelling and deleting gates."""

import hashlib
import json
from collections.abc import Sequence
from typing import Final

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload

from matchyard.errors import ConflictError, NotFoundError, TooLargeError
from matchyard.wire.accounts import Role
from matchyard.wire.entrants import PLAYABLE, Status
from matchyard.wire.gates import CHOSEN_RIVALS, GateDraft, GateState
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import owns, require_owner
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import bot_identity, find_entrant
from matchyard_server.entrants.statuses import admit
from matchyard_server.gates.champions import current_champion, rivals_now
from matchyard_server.gates.checks import same_bot
from matchyard_server.gates.machine import end_gate, start_gate
from matchyard_server.gates.models import Gate, Reign
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import visible_to
from matchyard_server.ratings.snapshot import Snapshot

MOST_RUNNING_FOR_A_USER: Final = 32  # Each one costs the scheduler and the judge time, in every pass


def open_gate(server: Server, db: Session, snapshot: Snapshot, draft: GateDraft, user: User) -> Gate:
    """A retried CI job must not get a second roll of the dice, so it gets the gate that it had."""
    asked = _describe(db, db.get_one(League, snapshot.league_id), draft, user)
    earlier = db.scalar(
        select(Gate).filter_by(league_id=asked.league_id, key=asked.key).order_by(Gate.id.desc())
    )
    gate = earlier if earlier and _still_applies(db, earlier, asked, snapshot) else asked
    if gate.state == GateState.PASSED and asked.entrant.candidate:
        admit(server, db, asked.entrant)  # The same bytes again, as after a revert
    if gate.state not in (GateState.PASSED, GateState.FAILED):
        if gate is asked or gate.done:
            _check_room(db, user)
        start_gate(server, db, gate, draft)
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
    db: Session, league_id: int, limit: int = 20, entrant_id: int | None = None, before: int | None = None
) -> Sequence[Gate]:
    """Newest first."""
    gates = select(Gate).filter_by(league_id=league_id).order_by(Gate.id.desc()).limit(limit)
    gates = gates if before is None else gates.where(Gate.id < before)
    return db.scalars(gates if entrant_id is None else gates.filter_by(entrant_id=entrant_id)).all()


def forget_entrants(server: Server, db: Session, league: League, ids: set[int]) -> None:
    """Delete the gates that involve entrants who are being deleted. Others keep the titles that they won."""
    gates = db.scalars(select(Gate).filter_by(league_id=league.id).options(selectinload(Gate.checks))).all()
    involved = [gate for gate in gates if ids & _everyone_in(gate)]
    if running := next((gate for gate in involved if not gate.done), None):
        raise ConflictError(
            f"Gate {running.id} for {running.entrant.name} still needs it. "
            f"Wait, or run `matchyard gates cancel {running.id}`."
        )
    for reign in db.scalars(select(Reign).filter_by(league_id=league.id)).all():
        if reign.entrant_id in ids:
            db.delete(reign)
        elif any(gate.id == reign.gate_id for gate in involved):
            reign.gate_id = None
    db.flush()
    for row in (*(check for gate in involved for check in gate.checks), *involved):
        db.delete(row)
    db.flush()


def _everyone_in(gate: Gate) -> set[int | None]:
    planned = (player for check in gate.checks for players, _ in check.plan for player in players)
    opponents = (one for check in gate.checks for one in (check.opponent_id, check.holder_id))
    return {gate.entrant_id, *gate.named_rival_ids, *gate.named_pool_ids, *opponents, *planned}


def _describe(db: Session, league: League, draft: GateDraft, user: User) -> Gate:
    entrant, rules = db.get(Entrant, draft.entrant_id), draft.rules
    if entrant is None or entrant.league_id != league.id:
        raise NotFoundError(f"{league.name} has no entrant with the id {draft.entrant_id}.")
    if entrant.owner_id is not None:
        require_owner(user, entrant.owner_id, entrant.name)
    if entrant.retired:
        raise ConflictError(f"{entrant.name} is retired, so no gate can admit it. Bring it back first.")
    named = {text: find_entrant(db, league, text) for text in rules.rivals if text not in CHOSEN_RIVALS}
    pool = [find_entrant(db, league, name) for name in rules.pool]
    for player in [entrant, *named.values(), *pool]:
        if player.status == Status.IMPORTED:
            raise ConflictError(f"{player.name} cannot play: only its results were imported.")

    pool_ids = [member.id for member in pool]
    unnamed_rules = rules.model_dump(mode="json", exclude={"against", "pool"})
    rivals = [_rival_key(entrant, text, named.get(text)) for text in rules.rivals] or [None]
    identity = json.dumps([user.id, bot_identity(entrant), unnamed_rules, *rivals, pool_ids], sort_keys=True)
    return Gate(
        league_id=league.id,
        entrant=entrant,
        owner_id=user.id,
        key=hashlib.sha256(identity.encode()).hexdigest(),
        given_rules=rules.model_dump(mode="json"),
        named_rival_ids=[rival.id for rival in named.values()],
        named_pool_ids=pool_ids,
        state=GateState.RUNNING,
    )


def _rival_key(entrant: Entrant, text: str, rival: Entrant | None) -> object:
    if rival is None or rival.family == entrant.family == text:
        return text  # A bot that is gated against its own name holds that name once it has passed.
    # A baseline from git has another name for each way to name its commit.
    return bot_identity(rival) if rival.candidate else rival.id


def _check_room(db: Session, user: User) -> None:
    running = db.scalar(select(func.count(Gate.id)).filter_by(owner_id=user.id, state=GateState.RUNNING)) or 0
    if user.role != Role.ADMIN and running >= MOST_RUNNING_FOR_A_USER:
        raise TooLargeError(f"{user.name} has {running} gates running. Wait for one, or cancel it.")


def _still_applies(db: Session, gate: Gate, asked: Gate, snapshot: Snapshot) -> bool:
    """A new champion, a newcomer at the top or an opponent that has gone makes it a new question.

    A reshuffle of the old does not.
    """
    if not gate.planned:
        return gate.state != GateState.FAILED  # A build that failed is tried again.
    if gate.state in (GateState.UNDECIDED, GateState.CANCELLED) and any(
        check.opponent and check.opponent.status not in PLAYABLE for check in gate.open_checks
    ):
        return False
    champion = current_champion(db, gate.league_id)
    if gate.state == GateState.PASSED and gate.rules.promote and not same_bot(champion, gate.entrant):
        holder = next((check.holder for check in reversed(gate.checks) if check.holder), None)
        if gate.promoted or holder is None or holder.retired or champion not in (None, holder):
            return False  # What it said of the title no longer holds.
    all_in_play = bool(gate.rivals) and all(one.status in PLAYABLE and not one.retired for one in gate.rivals)
    return all(
        any(same_bot(rival, known) for known in (gate.entrant, *gate.rivals))
        or (
            text in CHOSEN_RIVALS
            and all_in_play
            and rival is not champion
            and rival.created_at < gate.created_at
        )
        for text, rival in rivals_now(db, asked, snapshot).items()
    )
