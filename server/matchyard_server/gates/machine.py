"""A gate's life, from top to bottom.

    start -> wait for builds and ratings -> plan its checks -> play and judge them -> bid for the title -> end

An undecided or cancelled gate can be started again, and a verdict falls if its worker is voided.
"""

import time
from datetime import timedelta
from functools import partial
from typing import Final, NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from matchyard.stats import sprt
from matchyard.wire.entrants import PLAYABLE, Status
from matchyard.wire.gates import CHOSEN_RIVALS, POOL, CheckKind, CheckState, GateBudget, GateState
from matchyard.wire.webhooks import WebhookEvent
from matchyard_server.background import isolated
from matchyard_server.context import Server
from matchyard_server.db import after_commit, now
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import problem_for
from matchyard_server.entrants.statuses import admit, mark_gated
from matchyard_server.gates.champions import current_champion, is_ranked, rivals_now, title_holder, usual_pool
from matchyard_server.gates.checks import (
    JOB_KIND,
    add_check,
    check_id_of,
    evidence_of,
    hypotheses_of,
    planned_rounds,
    round_limit,
    same_bot,
    tally_of,
)
from matchyard_server.gates.fixed_checks import Look, look_at, plan_next_stage
from matchyard_server.gates.models import TITLE_RULES, Check, Gate, Reign
from matchyard_server.gates.views import describe_check, describe_faults, gate_view, summarise
from matchyard_server.guard.trials import known_fall
from matchyard_server.ladder.source import LadderState
from matchyard_server.leagues.referees import ADD_CHANCE
from matchyard_server.leagues.repeats import EQUAL_ROUNDS_TO_REST, resting_tables, table_of
from matchyard_server.matches.models import Batch
from matchyard_server.ratings.fitting import current_snapshot, latest_snapshot
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.scheduling.fleet import Fleet
from matchyard_server.scheduling.jobs import cancel_jobs
from matchyard_server.scheduling.scheduler import wake_scheduler
from matchyard_server.webhooks.service import queue_message

LOOK_AGAIN_S: Final = 0.5
HEARTBEATS_WITHOUT_A_WORKER: Final = 6
BROKEN_SHARE: Final = 0.9  # A bot that faults in this share of its games is not the bot that was meant.
RUNNING: Final = (
    select(Gate.id, Gate.league_id, Gate.planned).filter_by(state=GateState.RUNNING).order_by(Gate.id)
)


class Step(NamedTuple):
    """The state that a gate goes to, and why."""

    state: GateState
    reason: str = ""


PLAYING: Final = Step(GateState.RUNNING)


class WorkerWaits(dict[int, float]):
    """By gate: since when no worker could run it."""

    def __init__(self, _server: Server) -> None:
        super().__init__()


def start_gate(server: Server, db: Session, gate: Gate, budget: GateBudget) -> None:
    """Start a new one, or go on with one that was undecided or cancelled."""
    if gate.done:
        gate.state, gate.reason, gate.ended_at = GateState.RUNNING, "", None
        # Cancelled rounds leave gaps, so each check starts a new line where its count ended.
        gate.attempt += 1
        for check in gate.open_checks:
            check.resumed_at = check.counted
    gate.max_games = budget.max_games
    gate.deadline = now() + timedelta(seconds=budget.timeout_s) if budget.timeout_s else None
    db.add(gate)
    db.flush()
    wake_gates(server, db)
    _announce(server, db, gate)


def wake_gates(server: Server, db: Session) -> None:
    after_commit(db, lambda: server.wake(advance_gates))


def advance_gates(server: Server) -> float | None:
    with server.reading() as db:
        running = db.execute(RUNNING).all()
    for gate_id, league_id, planned in running:
        with isolated("gate", league_id):
            # Only the choice of opponents is worth waiting for a fit.
            _advance(server, gate_id, (latest_snapshot if planned else current_snapshot)(server, league_id))
    return LOOK_AGAIN_S if running else None


def _advance(server: Server, gate_id: int, snapshot: Snapshot) -> None:
    with server.reading() as db:
        gate = db.get_one(Gate, gate_id)
        looks = {check.id: look_at(server, check, snapshot) for check in filter(_is_due, gate.open_checks)}
        fall = known_fall(server, snapshot, gate.entrant_id) if gate.rules.promote else ""
    with server.writing() as db:
        gate = db.get_one(Gate, gate_id)
        if gate.done:
            return
        before = _outline(gate)
        step = _wait_and_plan(server, db, gate, snapshot) or _judge(server, db, gate, snapshot, looks, fall)
        if step.state == GateState.RUNNING:
            step = _obstacle(server, db, gate) or step
        if step.state != GateState.RUNNING:
            end_gate(server, db, gate, *step)
            return
        gate.reason = step.reason
        if _outline(gate) != before:
            wake_scheduler(server, db)
            if any(map(_is_due, gate.open_checks)):
                wake_gates(server, db)


def _wait_and_plan(server: Server, db: Session, gate: Gate, snapshot: Snapshot) -> Step | None:
    """None once the gate has its opponents and its first checks."""
    if gate.planned:
        return None
    for player in _players(db, gate):
        if player.status not in PLAYABLE or player.id not in snapshot.entrants:
            return Step(GateState.RUNNING, f"Waiting for {player.name} to be built.")
    if _needs_ratings(gate) and not is_ranked(snapshot):
        return Step(GateState.RUNNING, "Waiting for the league's first ratings.")

    rules, rivals = gate.rules, rivals_now(db, gate, snapshot)
    gate.planned, gate.rival = True, rivals.get(POOL) or next(iter(rivals.values()), None)
    for rival in dict.fromkeys(rivals.values()):
        add_check(gate, CheckKind.BETTER if rules.better else CheckKind.NO_WORSE, rival)
    left_out = {gate.entrant_id, *(rival.id for rival in rivals.values())}
    pool = gate.named_pool_ids or (usual_pool(db, snapshot, left_out) if POOL in rivals else [])
    for member in (member for member in dict.fromkeys(pool) if member not in left_out):
        check = add_check(gate, CheckKind.POOL, db.get_one(Entrant, member))
        if gate.rival and same_bot(gate.rival, gate.entrant):
            check.state, check.finding = CheckState.PASSED, f"It is the same bot as {gate.rival.name}."
    if rules.min_rating is not None:
        plan_next_stage(server, add_check(gate, CheckKind.MIN_RATING), snapshot)
    if rules.no_new_findings:
        plan_next_stage(server, add_check(gate, CheckKind.FINDINGS), snapshot)
    return None


def _judge(
    server: Server, db: Session, gate: Gate, snapshot: Snapshot, looks: dict[int, Look], fall: str
) -> Step:
    """`fall` is what the guard holds against the candidate."""
    for check in gate.open_checks:
        if (look := looks.get(check.id)) and not _repeats_itself(db, check):
            check.state, check.finding = look
            if check.state == CheckState.OPEN:
                plan_next_stage(server, check, snapshot)
                if _is_due(check):
                    return Step(GateState.UNDECIDED, f"Its minimum rating stays open. {look.finding}")
    if broken := _broken_bot(db, gate):
        return broken
    if (step := _settle(db, gate, holder=None)).state != GateState.PASSED:
        return step
    if not (gate.checks or gate.rules.promote):
        return Step(GateState.UNDECIDED, "The league has nobody to compare it with. Submit a bot first.")
    if gate.rules.max_fault_rate is not None and not _find(gate, CheckKind.FAULT_RATE):
        # It comes last, to count the games of all the others.
        plan_next_stage(server, add_check(gate, CheckKind.FAULT_RATE), snapshot)
        return PLAYING
    passed = "It passes every rule." if gate.checks else "The league has nobody to compare it with."
    title = _bid_for_title(db, gate, snapshot, fall) if gate.rules.promote else step
    if title.state == GateState.RUNNING:
        return title
    return Step(GateState.PASSED, f"{passed} {title.reason}".strip())


def _broken_bot(db: Session, gate: Gate) -> Step | None:
    """Where one side hardly ever gets to play, the two have not met."""
    for check in gate.checks:
        evidence = evidence_of(check)
        broken = max(BROKEN_SHARE * evidence.games, 1)
        if evidence.opponent_faults >= broken and (check.state != CheckState.OPEN or _stuck(db, check)):
            gate.key, check.state = "", CheckState.OPEN  # Once the cause is mended, it starts afresh.
            check.finding = (
                f"{check.opponent.name if check.opponent else 'An opponent'} faulted in "
                f"{evidence.opponent_faults:,} of {evidence.games:,} games, so they are no evidence."
            )
            return Step(GateState.UNDECIDED, check.finding)
        if evidence.faults >= broken and check.state == CheckState.PASSED:
            check.state = CheckState.FAILED
            check.finding = f"It faulted in {evidence.faults:,} of {evidence.games:,} games."
            return Step(GateState.FAILED, check.finding)
    return None


def _settle(db: Session, gate: Gate, holder: Entrant | None) -> Step:
    """What the gate's own checks add up to, or those for this holder's title."""
    failed = [check for check in gate.checks if check.holder is holder and check.state == CheckState.FAILED]
    for check in failed:
        if check.kind != CheckKind.EXCUSE and not _may_be_excused(check):
            failure = (
                "It misses the bar" if holder else "It fails the rule"
            )  # A title is none of the gate's rules.
            return Step(GateState.FAILED, f"{failure}: {describe_check(check)}. {summarise(check)}")
    causes = [_stuck(db, check) for check in gate.open_checks if check.holder is holder]
    if not causes:
        return Step(GateState.PASSED)
    return Step(GateState.UNDECIDED, causes[0]) if all(causes) else PLAYING


def _may_be_excused(check: Check) -> bool:
    """A loss to one of the pool is no regression if the champion does as badly. Starts finding out."""
    if check.kind != CheckKind.POOL or check.champion is None:
        return False
    terms = check.gate, CheckKind.EXCUSE, check.opponent, check.holder
    excuse = _find(*terms) or add_check(*terms)
    if excuse.state == CheckState.PASSED:
        check.state = CheckState.EXCUSED
    return excuse.state != CheckState.FAILED


def _stuck(db: Session, check: Check) -> str:
    """Why more rounds will not decide an open check, or nothing if they may."""
    is_cut_short = hypotheses_of(check) is not None or round_limit(check) < planned_rounds(check)
    spent = is_cut_short and check.counted >= round_limit(check)
    budget = f"{check.gate.max_games:,} games did not decide: {describe_check(check)}. {summarise(check)}"
    return _repeats_itself(db, check) or (budget if spent else "")


def _repeats_itself(db: Session, check: Check) -> str:
    repeating = set(resting_tables(db, tally_of(check.id)))
    # A check of fixed size can do with one round against some of its opponents, if others vary.
    if repeating and repeating >= {table_of(players) for players, _ in check.plan}:
        names = " and ".join(db.get_one(Entrant, one).name for one in dict.fromkeys(min(repeating)))
        return (
            f"{names} played the very same round on {EQUAL_ROUNDS_TO_REST} seeds. That is one round, and "
            f"cannot decide: {describe_check(check)}. {ADD_CHANCE}"
        )
    return ""


def _bid_for_title(db: Session, gate: Gate, snapshot: Snapshot, fall: str) -> Step:
    """Whatever its own rules, it must prove better than the holder, and hold up against the usual pool.

    The holder is looked up in the transaction that would replace it. If another gate got there first,
    this one must beat the new champion.
    """
    champion = current_champion(db, gate.league_id)
    if champion and same_bot(champion, gate.entrant):
        return Step(GateState.PASSED, f"It is the same bot as the champion, {champion.name}.")
    if fall:  # An overfit checkpoint beats its forerunners, so no number of games would show it.
        return Step(GateState.FAILED, f"It takes no title, because the guard warns against it. {fall}")
    holder = champion or _first_holder(db, gate, snapshot)
    if holder and not same_bot(holder, gate.entrant):
        if not _find(gate, CheckKind.PROMOTION, holder, holder) and (wait := _add_bid(db, gate, holder)):
            return wait
        step = _settle(db, gate, holder)
        if step.state == GateState.PASSED and not _has_met_pool(gate, holder):
            for member in usual_pool(db, snapshot, {gate.entrant_id, holder.id}):
                add_check(gate, CheckKind.POOL, db.get_one(Entrant, member), holder)
            step = _settle(db, gate, holder)
        if step.state == GateState.RUNNING:
            return step
        if step.state != GateState.PASSED:
            return Step(step.state, f"It does not take the title from {holder.name}. {step.reason}")
    if gate.entrant.retired:
        return Step(GateState.FAILED, "It is retired, so it takes no title.")
    gate.promoted = True
    db.add(Reign(league_id=gate.league_id, entrant_id=gate.entrant_id, gate_id=gate.id))
    return Step(GateState.PASSED, "It is the new champion.")


def _first_holder(db: Session, gate: Gate, snapshot: Snapshot) -> Entrant | None:
    """In a league with no champion. The best rated is chosen once, because it changes from fit to fit."""
    chosen = [rival for rival in gate.rivals if rival.id not in gate.named_rival_ids]
    chosen += [check.holder for check in gate.checks if check.holder]
    able = [one for one in chosen if one.status in PLAYABLE and not one.retired]
    return able[-1] if able else title_holder(db, snapshot)


def _add_bid(db: Session, gate: Gate, holder: Entrant) -> Step | None:
    """A bot gets one test against a holder, carried from gate to gate. Other rules are no second chance."""
    same = _title_tests(db, gate.entrant, holder)
    so_far = next((check for check in reversed(same) if check.holder), next(iter(same), None))
    if so_far and so_far.state == CheckState.OPEN and not so_far.gate.done:
        return Step(GateState.RUNNING, f"Waiting for gate {so_far.gate_id}, which tests the same bot.")
    if so_far is None or so_far.gate is not gate:
        bid = add_check(gate, CheckKind.PROMOTION, holder, holder)
        if so_far:
            bid.state, bid.evidence = so_far.state, so_far.evidence
    return None


def _title_tests(db: Session, bot: Entrant, holder: Entrant | None) -> list[Check]:
    """Of this bot against that one, under any name and in any gate that stands. Oldest first."""
    tests = select(Check).join(Gate).join(Gate.entrant).order_by(Check.id)
    tests = tests.where(Check.opponent == holder, Gate.key != "", Entrant.sha256 == bot.sha256)
    return [
        check
        for check in db.scalars(tests)
        if hypotheses_of(check) == sprt.BETTER and same_bot(check.gate.entrant, bot)
    ]


def _has_met_pool(gate: Gate, holder: Entrant) -> bool:
    rules = gate.rules
    is_usual = rules.rivals == [POOL] and not rules.pool and rules.pool_loss <= TITLE_RULES.pool_loss
    return (is_usual and gate.rival is holder) or any(
        check.kind == CheckKind.POOL and check.holder is holder for check in gate.checks
    )


def _obstacle(server: Server, db: Session, gate: Gate) -> Step | None:
    """What holds up a running gate, or keeps it from ever finishing."""
    entrant, league, players = gate.entrant, gate.league, _players(db, gate)
    if entrant.status in (Status.FAILED, Status.BENCHED):
        return Step(GateState.FAILED, f"{entrant.name} cannot play. {problem_for(entrant, None)}")
    for player in players:
        if player.status not in (Status.BUILDING, *PLAYABLE):
            return Step(
                GateState.UNDECIDED, f"{player.name} cannot play. {problem_for(player, None) or ''}".strip()
            )
    if league.paused:
        return Step(GateState.UNDECIDED, f"The league is paused. {league.paused}")
    trouble = server.part(LadderState).troubles.get(league.id)
    if trouble and not gate.planned and _needs_ratings(gate):
        return Step(GateState.UNDECIDED, f"The league cannot be rated: {trouble[1]}")
    if gate.deadline and now() >= gate.deadline:
        return Step(GateState.UNDECIDED, "Its time is spent. Run it again to go on from here.")

    languages, waits = [player.language for player in players if player.language], server.part(WorkerWaits)
    if any(machine.can_run(league, languages) for machine in server.part(Fleet).machines):
        waits.pop(gate.id, None)
        return None
    waited_s = time.monotonic() - waits.setdefault(gate.id, time.monotonic())
    if waited_s < HEARTBEATS_WITHOUT_A_WORKER * server.settings.heartbeat_s:
        return Step(GateState.RUNNING, "Waiting for a worker that can run it.")
    return Step(GateState.UNDECIDED, "No worker can run it. Start one, and run the gate again.")


def end_gate(server: Server, db: Session, gate: Gate, state: GateState, reason: str) -> None:
    gate.state, gate.reason, gate.ended_at = state, f"{reason} {describe_faults(gate)}".strip(), now()
    db.flush()
    server.part(WorkerWaits).pop(gate.id, None)
    for check in gate.open_checks:
        cancel_jobs(server, db, JOB_KIND, check.stream)
        check.early = {}
    if state == GateState.PASSED and gate.entrant.candidate:
        admit(server, db, gate.entrant)
    _announce(server, db, gate)
    ended = WebhookEvent.GATE_ENDED
    queue_message(server, db, gate.league_id, ended, lambda: gate_view(server, gate).model_dump(mode="json"))


def void_gates_of(server: Server, db: Session, worker_id: int) -> None:
    """A sequential test cannot give back some of its rounds, so verdict and title go with them."""
    streams = select(Batch.stream).filter_by(kind=JOB_KIND, worker_id=worker_id).distinct()
    ids = {check_id_of(stream) for stream in db.scalars(streams)}
    checks = set(db.scalars(select(Check).where(Check.id.in_(ids))))
    for test in [check for check in checks if hypotheses_of(check) == sprt.BETTER]:
        later = _title_tests(db, test.gate.entrant, test.opponent)
        checks.update(bid for bid in later if bid.holder and bid.id > test.id)  # They carried it on.
    for gate in {check.gate for check in checks if check.gate.key or check.gate.state != GateState.UNDECIDED}:
        db.execute(delete(Reign).filter_by(gate_id=gate.id))
        gate.key, gate.promoted = "", False
        reason = f"The matches of worker {worker_id} were voided. Run it again, to start afresh."
        for check in gate.checks:
            check.state, check.finding = CheckState.OPEN, "Its games are void."
        end_gate(server, db, gate, GateState.UNDECIDED, reason)


def _announce(server: Server, db: Session, gate: Gate) -> None:
    """Bring the candidate's status, the scheduler and whoever waits up to date with the gate's state."""
    mark_gated(server, db, gate.entrant, failed=gate.state == GateState.FAILED)
    wake_scheduler(server, db)
    for topic in (topic_of(gate.id), gate.league_id):
        after_commit(db, partial(server.signals.notify, topic))


def topic_of(gate_id: int) -> tuple[str, int]:
    return "gate", gate_id


def _needs_ratings(gate: Gate) -> bool:
    rules = gate.rules
    chooses = any(rival in CHOSEN_RIVALS for rival in rules.rivals)
    return chooses or rules.promote or rules.no_new_findings or rules.min_rating is not None


def _players(db: Session, gate: Gate) -> list[Entrant]:
    opponents = [check.opponent.id for check in gate.open_checks if check.opponent]
    ids = dict.fromkeys([gate.entrant_id, *gate.named_rival_ids, *gate.named_pool_ids, *opponents])
    return [db.get_one(Entrant, entrant_id) for entrant_id in ids]


def _find(
    gate: Gate, kind: CheckKind, opponent: Entrant | None = None, holder: Entrant | None = None
) -> Check | None:
    terms = kind, opponent, holder
    return next((check for check in gate.checks if (check.kind, check.opponent, check.holder) == terms), None)


def _is_due(check: Check) -> bool:
    """Whether it is of fixed size, and has played all of it."""
    return hypotheses_of(check) is None and check.counted >= planned_rounds(check)


def _outline(gate: Gate) -> list[tuple[CheckKind, CheckState, int]]:
    return [(check.kind, check.state, len(check.plan)) for check in gate.checks]
