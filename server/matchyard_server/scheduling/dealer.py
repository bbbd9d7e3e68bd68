"""Keeps about two jobs in hand for each worker: the most urgent first, and a fair share for each user."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Final

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from matchyard_server.background import isolated
from matchyard_server.context import Server
from matchyard_server.leagues.models import League
from matchyard_server.scheduling.built_bots import BuiltBots
from matchyard_server.scheduling.costs import Costs
from matchyard_server.scheduling.fleet import Fleet, Machine
from matchyard_server.scheduling.jobs import add_job, issued_rounds
from matchyard_server.scheduling.models import OPEN, Job, JobState
from matchyard_server.scheduling.orders import JobSource, JobSources, Order, Priority
from matchyard_server.scheduling.shares import Shares

JOBS_PER_WORKER: Final = 2
# An owner whose builds and gates have lately had this long of every worker takes turns with ladder work.
URGENT_FOR_S: Final = 15.0
LOADS: Final = (
    select(Job.machine, Job.state, Job.priority, func.count())
    .where(Job.state.in_(OPEN))
    .group_by(Job.machine, Job.state, Job.priority)
)


def may_run(server: Server, source: JobSource, league: League) -> bool:
    """Whether the source's orders in this league stand a chance just now."""
    if league.paused or not any(machine.can_run(league) for machine in server.part(Fleet).machines):
        return False
    return not (_is_budgeted(source) and server.part(Shares).budget_wait_s(league))


def charge(server: Server, league: League, job: Job, seconds: float) -> None:
    """Count workers' time toward the owner's share and the league's budget. It may be a correction."""
    shares, source = server.part(Shares), server.part(JobSources)[job.kind]
    shares.charge(job.owner_id, seconds, asked=source.priority <= Priority.ASKED)
    if _is_budgeted(source):
        shares.charge_budget(league, seconds)


@dataclass(eq=False)
class _Want:
    source: JobSource
    league: League
    order: Order
    machines: list[Machine]
    priority: Priority


class Dealer:
    """One pass over the sources."""

    def __init__(self, server: Server, db: Session) -> None:
        self._server, self._db = server, db
        self._machines = server.part(Fleet).machines
        self._shares = server.part(Shares)
        self._leagues: dict[int, League] = {}
        self._next_rounds: dict[tuple[str, str], int] = {}  # By kind and stream
        self._running = Counter[str | None]()
        self._queued = Counter[tuple[str | None, int]]()  # By machine and priority
        for machine, state, priority, count in db.execute(LOADS):
            if state == JobState.RUNNING:
                self._running[machine] += count
            else:
                self._queued[machine, priority] += count
        self.tasks = Counter[str]()  # To send, by machine
        self.has_work = bool(self._running or self._queued)

    def repeat_lost_tasks(self) -> None:
        """A job should never be waiting beside an idle worker."""
        for machine in self._machines:
            running = self._running[machine.name]
            self.tasks[machine.name] += max(min(self._load(machine), machine.workers) - running, 0)

    def deal(self) -> None:
        self._find_homes()
        sources = sorted(self._server.part(JobSources).values(), key=lambda source: source.priority)
        demoted: list[_Want] = []
        for priority, equals in groupby(sources, key=lambda source: source.priority):
            room = sum(self._room(machine, priority) for machine in self._machines)
            if not room:
                return
            self._db.flush()  # So that the sources see the jobs just issued.
            wants = [
                want
                for source in equals
                for want in islice(self._wants(source), room if source.fair else None)
            ]
            if priority <= Priority.ASKED:
                demoted += [replace(want, priority=Priority.LADDER) for want in wants if self._is_long(want)]
                wants = [want for want in wants if not self._is_long(want)]
            elif priority == Priority.LADDER:
                wants += demoted
            while wants:
                owner_id = min(dict.fromkeys(want.order.owner_id for want in wants), key=self._shares.used)
                own = (want for want in wants if want.order.owner_id == owner_id)
                want = min(own, key=lambda want: (want.source.priority, want.source.patient))
                wants.remove(want)
                with isolated(want.source.kind, want.league.id):
                    if self._issue(want):
                        wants.append(want)
                if not any(self._room(machine, priority) for machine in self._machines):
                    return

    def _is_long(self, want: _Want) -> bool:
        workers = sum(machine.workers for machine in self._machines)
        return self._shares.used(want.order.owner_id, asked=True) > URGENT_FOR_S * workers

    def _find_homes(self) -> None:
        """Jobs that were taken back, or whose machine has gone, go to one that has not failed them."""
        names = [machine.name for machine in self._machines]
        if all(machine in names for machine, _ in self._queued):
            return
        homeless = Job.machine.is_(None) | Job.machine.not_in(names)
        for job in self._db.scalars(select(Job).filter_by(state=JobState.QUEUED).where(homeless)).all():
            if able := self._able(self._league(job.league_id), job.languages):
                fewest = min(job.failed_on.count(machine.name) for machine in able)
                untried = [machine for machine in able if job.failed_on.count(machine.name) == fewest]
                job.machine = self._least_busy(untried).name
                self._note_queued(job.machine, job.priority)

    def _wants(self, source: JobSource) -> Iterator[_Want]:
        with isolated(source.kind):
            for order in source.orders(self._server, self._db):
                with isolated(source.kind, order.league_id):
                    league = self._league(order.league_id)
                    if order.lineups and may_run(self._server, source, league):
                        wants = (self._want(source, league, part) for part in _parts(order))
                        yield from islice(filter(None, wants), 1)

    def _want(self, source: JobSource, league: League, order: Order) -> _Want | None:
        bots = self._server.part(BuiltBots)
        able = self._able(league, bots.languages(self._db, order.players) if order.lineups[0].rounds else ())
        roomy = [machine for machine in able if self._room(machine, source.priority)]
        return _Want(source, league, order, roomy, source.priority) if roomy else None

    def _issue(self, want: _Want) -> bool:
        """Issue the next job of an order, and say whether more of it could follow."""
        priority = want.priority
        roomy = [machine for machine in want.machines if self._room(machine, priority)]
        if not roomy or not may_run(self._server, want.source, want.league):
            return False
        idle = sum(max(machine.workers - self._load(machine), 0) for machine in roomy)
        part, rest, seconds = self._server.part(Costs).cut(self._db, want.league, want.order, idle)
        machine = self._least_busy(roomy).name
        stream = want.source.kind, part.stream
        first = self._next_rounds.get(stream) or issued_rounds(self._db, *stream)
        job = add_job(self._server, self._db, want.source, part, seconds, first)
        job.machine, job.priority, self._next_rounds[stream] = machine, priority, job.next_round
        charge(self._server, want.league, job, seconds)
        self._note_queued(machine, priority)
        want.order = rest or part
        return rest is not None

    def _note_queued(self, machine: str, priority: int) -> None:
        self._queued[machine, priority] += 1
        self.tasks[machine] += 1
        self.has_work = True

    def _able(self, league: League, languages: Collection[str]) -> list[Machine]:
        return [machine for machine in self._machines if machine.can_run(league, languages)]

    def _least_busy(self, machines: list[Machine]) -> Machine:
        return min(machines, key=lambda machine: self._load(machine) / machine.workers)

    def _room(self, machine: Machine, priority: Priority) -> int:
        return max(JOBS_PER_WORKER * machine.workers - self._load(machine, priority), 0)

    def _load(self, machine: Machine, priority: Priority = Priority.BACKGROUND) -> int:
        """The jobs that would run before a new one of this priority."""
        return self._running[machine.name] + sum(
            self._queued[machine.name, ahead] for ahead in range(priority + 1)
        )

    def _league(self, league_id: int) -> League:
        if league_id not in self._leagues:
            self._leagues[league_id] = self._db.get_one(League, league_id)
        return self._leagues[league_id]


def _parts(order: Order) -> Iterator[Order]:
    """The whole, and then each lineup alone: no one machine may have the languages of them all."""
    yield order
    if order.rated and len(order.lineups) > 1:
        yield from (replace(order, lineups=[lineup]) for lineup in order.lineups)


def _is_budgeted(source: JobSource) -> bool:
    return source.budgeted and source.priority >= Priority.LADDER
