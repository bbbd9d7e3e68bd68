"""Claims a job, builds or plays it, and reports how it ended."""

import shutil
import time
from functools import partial
from pathlib import Path
from typing import Final

import structlog

from matchyard.errors import (
    LoggedError,
    MachineError,
    MatchyardError,
    NotFoundError,
    RefereeError,
    UnplayableBotError,
)
from matchyard.retries import keep_trying
from matchyard.wire.attacks import AttackResult
from matchyard.wire.bots import Artifact
from matchyard.wire.work import AttackJob, BuildJob, Cause, Failure, Job, PlayJob, Report
from matchyard_arena.arena import Arena
from matchyard_arena.rulebooks import Rulebook, Rulebooks
from matchyard_workers.membership import AbandonedError, Lease, Membership

# The server or its database may be restarting. Giving up would waste the job, though not lose it.
LONGEST_OUTAGE_S: Final = 600

log = structlog.get_logger()


class JobRunner:
    def __init__(self, arena: Arena, membership: Membership, downloads: Path) -> None:
        self._arena, self._rulebooks = arena, Rulebooks(arena, self._fetch)
        self._membership = membership
        self._client = membership.client
        self._downloads = downloads

    def take_job(self) -> None:
        """Do the most urgent job that waits for this machine, if there is one."""
        try:
            if job := keep_trying(self._claim, LONGEST_OUTAGE_S):
                with self._membership.holding(job.id) as lease:
                    report = self._run(job, lease)
                    keep_trying(partial(self._client.report_job, job.id, report), LONGEST_OUTAGE_S)
        except AbandonedError:
            pass
        except MatchyardError as error:
            log.warning("a job is left to the server to send again", cause=str(error))

    def _claim(self) -> Job | None:
        try:
            return self._client.claim_job(self._membership.registration().id)
        except NotFoundError:  # The server had given this worker up.
            self._membership.register()
            return self._client.claim_job(self._membership.registration().id)

    def _run(self, job: Job, lease: Lease) -> Report:
        started = time.monotonic()
        report = Report(worker_id=self._membership.registration().id, seconds=0)
        try:
            self._notice_a_new_cache()
            rulebook = self._rulebooks.open(job.rules)
            if isinstance(job, BuildJob):
                _build(rulebook, job, report)
            elif isinstance(job, PlayJob):
                _play(rulebook, job, lease, report)
            else:
                _attack(self._arena, rulebook, job, lease, report)
            if (
                self._notice_a_new_cache()
            ):  # A bot that lost its files has failed through no fault of its own.
                report = Report(worker_id=report.worker_id, seconds=0)
                raise MachineError("The worker's cache was deleted during the job.")
        except AbandonedError:
            raise
        except Exception as error:
            if not isinstance(error, MatchyardError | OSError):
                log.exception("a job failed", job=job.id)
            report.failures.append(_failure(error))
        finally:
            shutil.rmtree(self._downloads, ignore_errors=True)  # The arena has copied what it keeps.
        report.seconds = time.monotonic() - started
        return report

    def _notice_a_new_cache(self) -> bool:
        """If the cache was deleted, stop all that was kept warm: it is confined to the old files."""
        if is_new := self._arena.cache.restore():
            self._arena.close()
            self._rulebooks = Rulebooks(self._arena, self._fetch)
        return is_new

    def _fetch(self, artifact: Artifact) -> Path:
        self._downloads.mkdir(mode=0o700, parents=True, exist_ok=True)
        target = self._downloads / artifact.sha256
        return keep_trying(partial(self._client.download_artifact, artifact.sha256, target), LONGEST_OUTAGE_S)


def _build(rulebook: Rulebook, job: BuildJob, report: Report) -> None:
    try:
        bot = rulebook.prepare(job.bot)
        rulebook.verify(bot)
    except UnplayableBotError as error:
        report.failures.append(_failure(error, bot=0))
    else:
        report.kind, report.language, report.log = bot.kind, bot.language, bot.log


def _play(rulebook: Rulebook, job: PlayJob, lease: Lease, report: Report) -> None:
    bots = []
    for index, spec in enumerate(job.bots):
        try:
            bots.append(rulebook.prepare(spec))
        except UnplayableBotError as error:
            report.failures.append(_failure(error, bot=index))
            return
    report.results, errors = rulebook.play(bots, job.fixtures(), lease.advance)
    report.failures += map(_failure, errors)


def _attack(arena: Arena, rulebook: Rulebook, job: AttackJob, lease: Lease, report: Report) -> None:
    if rulebook.setup is None:
        report.attack = AttackResult(problem="An external referee gives networks no tensors to learn from.")
        return
    from matchyard_training.attack import attack  # With torch, which no other job waits for

    try:
        target = rulebook.prepare(job.target)
    except UnplayableBotError as error:
        report.failures.append(_failure(error, bot=0))
        return
    report.attack, report.results = attack(
        arena, rulebook.setup, target, job.attack, job.state, job.seconds, lease.advance
    )


def _failure(error: Exception, bot: int | None = None) -> Failure:
    """Only an error that is known to be one bot's is blamed on it."""
    message = str(error) if isinstance(error, MatchyardError) else f"{type(error).__name__}: {error}"
    details = error.log if isinstance(error, LoggedError) else ""
    if bot is not None:
        return Failure(cause=Cause.BOT, message=message, log=details, bot=bot)
    cause = Cause.REFEREE if isinstance(error, RefereeError) else Cause.MACHINE
    return Failure(cause=cause, message=message, log=details)
