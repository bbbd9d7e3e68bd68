"""Accepts what a worker reports of a job: once, and all in one transaction."""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from typing import Final

from sqlalchemy.orm import Session

from matchyard.errors import InvalidInputError, NotFoundError
from matchyard.results import MatchResult
from matchyard.wire.entrants import Status
from matchyard.wire.work import Cause, Failure, Report
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.statuses import mark_stopped
from matchyard_server.gates.machine import wake_gates
from matchyard_server.guard import attacks
from matchyard_server.leagues import referees
from matchyard_server.leagues.models import League
from matchyard_server.leagues.repeats import rated_tally, without_repeats
from matchyard_server.matches.columns import MatchColumns
from matchyard_server.matches.replays import ReplayShelf
from matchyard_server.matches.storage import store_matches
from matchyard_server.scheduling.costs import Costs
from matchyard_server.scheduling.dealer import charge
from matchyard_server.scheduling.fleet import Fleet
from matchyard_server.scheduling.jobs import lineups_of, park, requeue
from matchyard_server.scheduling.models import OPEN, Job, JobState, Worker
from matchyard_server.scheduling.orders import JobSources
from matchyard_server.scheduling.scheduler import nudge_scheduler
from matchyard_server.uploads.builds import accept_build
from matchyard_server.worker_api import solo

MOST_FAILURES: Final = 3


def accept_report(server: Server, db: Session, job_id: int, report: Report) -> bool:
    """Results count from whichever worker sends them first. A failure counts only from the job's holder."""
    job, worker = db.get(Job, job_id), db.get(Worker, report.worker_id)
    if job is None or worker is None:
        raise NotFoundError(f"There is no job {job_id}, or no worker {report.worker_id}.")
    blocking = next((failure for failure in report.failures if failure.cause != Cause.REFEREE), None)
    if job.state not in OPEN or (blocking and job.worker_id != worker.id):
        return False
    league = db.get_one(League, job.league_id)
    charge(server, league, job, report.seconds - job.seconds)
    job.seconds = report.seconds
    nudge_scheduler(server, db)

    if blocking and (blocking.cause == Cause.MACHINE or job.lineups):
        _handle_failure(server, db, league, job, worker, blocking)
        return True
    job.state, job.worker_id = JobState.DONE, worker.id
    if job.lineups:
        _accept_results(server, db, league, job, worker, report)
    elif job.kind in attacks.SOURCES:
        attacks.accept_slice(server, db, job, report)
    else:
        accept_build(server, db, job, report)
        wake_gates(server, db)
    return True


def _handle_failure(
    server: Server, db: Session, league: League, job: Job, worker: Worker, failure: Failure
) -> None:
    player = (
        job.players[failure.bot] if failure.cause == Cause.BOT and failure.bot < len(job.players) else None
    )
    entrant = db.get_one(Entrant, player) if isinstance(player, int) else None
    # A job's problem is public, and a bot's own may quote its files.
    reason = f"{entrant.name} cannot play." if entrant else failure.message
    # A bot that has played elsewhere and does not build here points at this machine.
    if entrant and not entrant.games:
        mark_stopped(server, db, entrant, Status.FAILED, failure.message, failure.log)
        park(server, db, job, reason)
        return
    job.failed_on = [*job.failed_on, worker.machine]
    able = {machine.name for machine in server.part(Fleet).machines if machine.can_run(league, job.languages)}
    if len(job.failed_on) < MOST_FAILURES or not able.issubset(job.failed_on):
        requeue(job)
        return
    if entrant:
        mark_stopped(server, db, entrant, Status.BENCHED, failure.message, failure.log)
    park(server, db, job, reason)


def _accept_results(
    server: Server, db: Session, league: League, job: Job, worker: Worker, report: Report
) -> None:
    results = sorted(report.results, key=attrgetter("round"))
    _check_results(job, league.seats, results)
    referees.note_referee_failures(league, report.failures, finished_any=bool(results))
    if league.referee:
        referees.note_seeds(league, results)
    if league.referee or report.failures:
        results = _whole_rounds(job, results)
    if league.seats == 1:
        results = solo.join(job, results)
    source = server.part(JobSources)[job.kind]
    if tally := rated_tally(league.id) if job.rated else source.tally(db, job):
        results = without_repeats(server, db, league, tally, worker.id, job.players, results)
    if not report.failures:
        server.part(Costs).learn(league.id, lineups_of(job), report.seconds)

    worker.matches += len(results)
    if results and job.stored:
        matches = MatchColumns.from_results(results, job.players)
        ids = store_matches(
            server, db, league, matches, job.kind, stream=job.stream, rated=job.rated, worker_id=worker.id
        )
        replays = {
            match_id: result.replay for match_id, result in zip(ids, results, strict=True) if result.replay
        }
        server.part(ReplayShelf).keep(db, replays)
        faults = [fault for row in filter(None, matches.faults or ()) for fault in row if fault]
        worker.timeouts += sum(fault.startswith("timeout") for fault in faults)
        if job.rated and league.seats > 1:
            referees.note_seat_wins(league, matches.ranks)
    source.accept(server, db, job, results)


def _check_results(job: Job, seats: int, results: Sequence[MatchResult]) -> None:
    first_round = job.lineups[0][1]
    if results and not first_round <= results[0].round <= results[-1].round < job.next_round:
        raise InvalidInputError(f"Job {job.id} has the rounds {first_round} to {job.next_round - 1} only.")
    seatings = {result.players for result in results}
    widths = {len(column) for result in results for column in (result.players, result.ranks, result.faults)}
    if widths - {seats} or not all(
        0 <= player < len(job.players) for players in seatings for player in players
    ):
        raise InvalidInputError(
            f"Each result of job {job.id} must seat {seats} of its {len(job.players)} bots."
        )
    if not {rank for result in results for rank in result.ranks} <= set(range(1, seats + 1)):
        raise InvalidInputError(f"Ranks run from 1 to {seats}.")
    shapes = {tuple(map(len, result.behaviour)) for result in results if result.behaviour}
    if len(shapes) > 1 or any(shape != shape[:1] * seats for shape in shapes):
        raise InvalidInputError("Each seat of each result must have as many figures of behaviour.")


def _whole_rounds(job: Job, results: Sequence[MatchResult]) -> list[MatchResult]:
    """A round with a rotation missing would favour whoever had the better seat in the rest."""

    def round_of(result: MatchResult) -> tuple[int, ...]:
        return result.round, *sorted(result.players)

    def rotations(players: tuple[int, ...]) -> int:
        return (
            len({players[shift:] + players[:shift] for shift in range(len(players))})
            if job.seed is None
            else 1
        )

    played = Counter(key for key, _ in {(round_of(result), result.players) for result in results})
    return [result for result in results if played[round_of(result)] >= rotations(result.players)]
