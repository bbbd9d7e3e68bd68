"""Has workers train the exploiters that the plans ask for, a slice at a time, and keeps the scores."""

import io
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Final

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from matchyard.results import MatchResult
from matchyard.stats.guard.attacks import budget_of
from matchyard.wire import attacks as wire
from matchyard.wire.bots import Artifact, BotKind, BotSpec
from matchyard.wire.entrants import Status
from matchyard.wire.guard import Hurry
from matchyard.wire.work import AttackJob, Report, Rules
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import owns
from matchyard_server.artifacts import ArtifactStore
from matchyard_server.background import isolated
from matchyard_server.context import Server
from matchyard_server.db import after_commit, now
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import note_change, versioned_name
from matchyard_server.guard.analysis import Analyses, Analysis, analysis_of, is_warm
from matchyard_server.guard.models import Attack
from matchyard_server.guard.plans import SLICES_TO_TIME, Hurries, Plan, plan_attack
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import advance_revision
from matchyard_server.matches.columns import MatchColumns
from matchyard_server.matches.replays import ReplayShelf
from matchyard_server.matches.storage import store_matches
from matchyard_server.ratings.fitting import current_snapshot
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.scheduling.built_bots import BuiltBots
from matchyard_server.scheduling.dealer import charge, may_run
from matchyard_server.scheduling.fleet import Fleet
from matchyard_server.scheduling.jobs import OPEN_JOBS, cancel_jobs, create_job, park
from matchyard_server.scheduling.models import Job
from matchyard_server.scheduling.orders import JobSource, Lineup, Order, Priority
from matchyard_server.scheduling.scheduler import wake_scheduler

CORES_BESIDE_A_LIVE_RUN: Final = 0.25
LIVE_FOR: Final = timedelta(minutes=30)  # After a checkpoint, its trainer may well be using this machine
HURRY_S: Final = 10.0  # So that attacks slow down again soon after their user stops waiting
LAST_ROUNDS_SHARE: Final = 0.5  # Of the time that a user gives
LOOK_AGAIN_S: Final = 1.0
TESTS: Final = 10_000


class Attacks(JobSource):
    """A job's stream is its attack's id."""

    kind = "attack"
    priority = Priority.BACKGROUND
    slice_s = 2.0

    def orders(self, server: Server, db: Session) -> list[Order]:
        return []  # `deal_attacks` issues the jobs itself: a slice is no number of rounds.

    def give_up(self, server: Server, db: Session, job: Job, reason: str) -> None:
        if attack := db.get(Attack, int(job.stream)):
            attack.problem, attack.state = reason, None
            advance_revision(server, db, db.get_one(League, job.league_id))


class HurriedAttacks(Attacks):
    """Somebody is waiting, for the ladder's games too, so they take turns with those."""

    kind = "attack-asked"
    priority = Priority.LADDER
    budgeted = False
    slice_s = 4.0


SOURCES: Final = {source.kind: source for source in (Attacks(), HurriedAttacks())}


class Rest:
    """Beside a live run, when the next slice may start."""

    def __init__(self, _server: Server) -> None:
        self.until = 0.0


def hurry(server: Server, snapshot: Snapshot, wish: Hurry, user: User) -> None:
    """Attacks that failed get another try."""
    hurries, workers = server.part(Hurries), sum(machine.workers for machine in server.part(Fleet).machines)
    own = [entry for entry in snapshot.entrants.values() if entry.run and owns(user, entry.owner_id)]
    runs = {str(entry.run) for entry in own if wish.run in (None, entry.run)}
    if new := [run for run in runs if not hurries.allowance_s(snapshot.league_id, run)]:
        targets = select(Entrant.id).where(Entrant.league_id == snapshot.league_id, Entrant.run.in_(new))
        with server.writing() as db:
            db.execute(delete(Attack).where(Attack.problem.is_not(None), Attack.target_id.in_(targets)))
            advance_revision(server, db, db.get_one(League, snapshot.league_id))
    allowance_s = wish.seconds * max(workers, 1) * LAST_ROUNDS_SHARE / max(len(runs), 1)
    hurries |= {(snapshot.league_id, run): (time.monotonic() + HURRY_S, allowance_s) for run in runs}
    server.wake(deal_attacks)


def deal_attacks(server: Server) -> float | None:
    """Give idle workers the next slices. Those that nobody waits for start only if nothing else is to do."""
    wanted = sorted(_wanted(server), key=lambda want: sum(one.seconds for one in want[0].attacks[want[1]]))
    if not wanted:
        return None
    machines = [machine for machine in server.part(Fleet).machines if wire.TORCH in machine.languages]
    with server.writing() as db:
        jobs = db.scalars(OPEN_JOBS).all()
        slices = [job for job in jobs if job.kind in SOURCES]
        room = sum(machine.workers for machine in machines) - len(slices)
        spare = 0 if any(job.machine and job.kind not in SOURCES for job in jobs) else room
        if _is_live(db):
            spare = min(spare, int(not slices and time.monotonic() >= server.part(Rest).until))
        busy = {job.players[0] for job in slices}
        for analysis, run, plan, source in sorted(wanted, key=lambda want: want[3].priority):
            targets = (db.get(Entrant, one) for one in plan.targets if one not in busy)
            for target in filter(None, targets):  # One may have been deleted since the plan was made.
                may_start = (spare if source.budgeted else room) > 0 and may_run(
                    server, source, target.league
                )
                if may_start and _issue(server, db, source, target, plan.round, analysis.attacks[run]):
                    room, spare = room - 1, spare - 1
    return LOOK_AGAIN_S


def _wanted(server: Server) -> Iterator[tuple[Analysis, str, Plan, Attacks]]:
    if server.part(Fleet).lacking({wire.TORCH}):
        return
    hurries = server.part(Hurries)
    for league_id, analysis in list(server.part(Analyses).items()):
        if not (analysis.runs and analysis.snapshot.settings.exploit_cpu_s):
            continue
        with isolated(Attacks.kind, league_id), server.reading() as db:
            league = db.get_one(League, league_id)
            hurried = {run for run in analysis.runs if hurries.allowance_s(league_id, run)}
            # Otherwise the next review is soon enough, and it wakes this loop.
            newest = analysis_of(server, current_snapshot(server, league_id)) if hurried else analysis
            for run in newest.runs:
                if (plan := plan_attack(server, league, newest, run)).targets:
                    yield newest, run, plan, SOURCES[HurriedAttacks.kind if run in hurried else Attacks.kind]


def _is_live(db: Session) -> bool:
    newest = select(Entrant.created_at).where(Entrant.run.is_not(None), Entrant.bot.is_not(None))
    arrived = db.scalar(newest.order_by(Entrant.id.desc()).limit(1))
    return arrived is not None and now() - arrived < LIVE_FOR


def _issue(
    server: Server, db: Session, source: Attacks, target: Entrant, number: int, known: Sequence[Attack]
) -> bool:
    """`known` are the run's attacks as the plan saw them."""
    row = {"league_id": target.league_id, "target_id": target.id, "round": number}
    row["warm"] = number > 0 and is_warm(known)
    scored = [one.id for one in known if one.test and one.target_id == target.id]
    attack = db.scalar(select(Attack).filter_by(**row).where(Attack.id.not_in(scored)).limit(1)) or Attack(
        **row
    )
    languages = [*server.part(BuiltBots).languages(db, [target.id]), wire.TORCH]
    if attack.test or attack.problem:  # It ended while the plan was being made.
        return False
    db.add(attack)
    db.flush()
    order = Order(target.league_id, [Lineup((target.id,), 0)], str(attack.id), target.owner_id)
    job = create_job(server, db, source, order, source.slice_s)
    job.languages = languages
    charge(server, target.league, job, job.seconds)
    wake_scheduler(server, db)
    if not any(machine.can_run(target.league, languages) for machine in server.part(Fleet).machines):
        park(server, db, job, f"no worker with torch can play {target.name}")
    return True


def attack_job(db: Session, job: Job, rules: Rules, target: BotSpec) -> AttackJob:
    attack = db.get_one(Attack, int(job.stream))
    same = select(func.count()).select_from(Attack).filter_by(target_id=attack.target_id, round=attack.round)
    tries, run = db.scalar(same.where(Attack.id < attack.id)), db.get_one(Entrant, attack.target_id).run
    seed = zlib.crc32(f"{job.league_id} {run} {tries}".encode())
    order = wire.Attack(seed=seed, budget=budget_of(attack.round), warm=attack.warm, tests=TESTS)
    seconds = SOURCES[job.kind].slice_s
    return AttackJob(id=job.id, rules=rules, target=target, attack=order, state=attack.state, seconds=seconds)


def accept_slice(server: Server, db: Session, job: Job, report: Report) -> None:
    server.part(Rest).until = time.monotonic() + report.seconds * (1 / CORES_BESIDE_A_LIVE_RUN - 1)
    after_commit(db, lambda: server.wake(deal_attacks))
    if (attack := db.get(Attack, int(job.stream))) is None:
        return
    failure = next((failure.message for failure in report.failures), "a worker sent no result")
    result = report.attack or wire.AttackResult(problem=failure)
    if result.done > attack.trained:
        match_s = report.seconds / (result.done - attack.trained)
        attack.match_s = min(attack.match_s or match_s, match_s)
    attack.trained, attack.state, attack.problem = result.done, result.state, result.problem
    attack.slices, attack.seconds = attack.slices + 1, attack.seconds + report.seconds
    attack.can_warm = result.can_warm if report.attack else None
    if result.state is None or attack.slices <= SLICES_TO_TIME:  # Otherwise the plan stays as it is.
        advance_revision(server, db, db.get_one(League, job.league_id))
    if result.test:
        attack.test = result.test.model_dump()
        if result.exploiter and result.test.learnt:
            _keep_exploiter(server, db, attack, result.exploiter, report.results)


def _keep_exploiter(
    server: Server, db: Session, attack: Attack, network: bytes, won: Sequence[MatchResult]
) -> None:
    """As an entrant that is never rated. It may hold the target's weights, so it has the same owner."""
    target = db.get_one(Entrant, attack.target_id)
    with server.part(ArtifactStore).receiving(io.BytesIO(network)) as file:
        file.keep()
    family, upload = f"exploiter of {target.family}", Artifact(sha256=file.sha256, filename="exploiter.onnx")
    newest = db.scalar(select(func.max(Entrant.version)).filter_by(league_id=target.league_id, family=family))
    exploiter = Entrant(
        league_id=target.league_id,
        owner_id=target.owner_id,
        name=versioned_name(family, (newest or 0) + 1),
        family=family,
        version=(newest or 0) + 1,
        created_at=target.created_at,  # So it is not counted as one more upload
        bot=BotSpec(upload=upload, temperature=0).model_dump(),
        kind=BotKind.ONNX_POLICY,
        status=Status.EXPLOITER,
        candidate=True,
        **upload.model_dump(),
    )
    note_change(server, db, exploiter)
    db.add(exploiter)
    db.flush()
    attack.exploiter_id, players = exploiter.id, [target.id, exploiter.id]
    if won:
        ids = store_matches(
            server, db, target.league, MatchColumns.from_results(won, players), Attacks.kind, rated=False
        )
        played = dict(zip(ids, won, strict=True))
        server.part(ReplayShelf).keep(db, {key: one.replay for key, one in played.items() if one.replay})
        attack.losses = [
            [key, [players[seat] for seat in one.players], one.ranks] for key, one in played.items()
        ]


def drop_attacks_of(server: Server, db: Session, worker_id: int) -> list[Attack]:
    """Those of which it trained any slice. The plans then ask for them again."""
    streams = db.scalars(
        select(Job.stream).where(Job.worker_id == worker_id, Job.kind.in_(SOURCES)).distinct()
    )
    dropped = list(filter(None, (db.get(Attack, int(stream)) for stream in streams.all())))
    for attack in dropped:
        for kind in SOURCES:
            cancel_jobs(server, db, kind, str(attack.id))
        db.delete(attack)
    return dropped


def exploiters_of(db: Session, ids: Iterable[int]) -> set[int]:
    found = db.scalars(select(Attack.exploiter_id).where(Attack.target_id.in_(list(ids))))
    return set(filter(None, found))
