"""Claims a job, builds or plays it, and reports how it ended."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Final

import structlog
from matchyard_arena.arena import Arena
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_exponential

from matchyard.errors import (
    LoggedError,
    MachineError,
    MatchyardError,
    NotFoundError,
    RefereeError,
    UnplayableBotError,
)
from matchyard.games.interface import Setup
from matchyard.games.registry import find_game
from matchyard.wire.bots import Artifact, BotSpec
from matchyard.wire.work import BuildJob, Cause, Failure, PlayJob, Report, Rules
from matchyard_arena.bots import Bot
from matchyard_workers.membership import AbandonedError, Lease, Membership

LONGEST_OUTAGE_S: Final = 600

log = structlog.get_logger()

# The server or its database may be restarting. Giving up would waste the job, though not lose it.
through_outages = retry(
    retry=retry_if_exception_type(MachineError),
    wait=wait_exponential(multiplier=0.1, max=2),
    stop=stop_after_delay(LONGEST_OUTAGE_S),
    reraise=True,
)


class JobRunner:
    def __init__(self, arena: Arena, membership: Membership, downloads: Path) -> None:
        self._arena = arena
        self._membership = membership
        self._client = membership.client
        self._downloads = downloads

    def take_job(self) -> None:
        """Do the most urgent job that waits for this machine, if there is one."""
        try:
            if job := self._claim():
                with self._membership.holding(job.id) as lease:
                    report = self._run(job, lease)
                    self._deliver(job.id, report)
        except AbandonedError:
            pass
        except MatchyardError as error:
            log.warning("a job is left to the server to send again", cause=str(error))

    @through_outages
    def _claim(self) -> BuildJob | PlayJob | None:
        try:
            return self._client.claim_job(self._membership.registration().id)
        except NotFoundError:  # The server had given this worker up.
            self._membership.register()
            return self._client.claim_job(self._membership.registration().id)

    def _run(self, job: BuildJob | PlayJob, lease: Lease) -> Report:
        started = time.monotonic()
        report = Report(worker_id=self._membership.registration().id, seconds=0)
        try:
            if isinstance(job, BuildJob):
                self._build(job, report)
            else:
                self._play(job, lease, report)
        except AbandonedError:
            raise
        except Exception as error:
            if not isinstance(error, MatchyardError | OSError):
                log.exception("a job failed", job=job.id)
            is_unplayable = isinstance(job, BuildJob) and isinstance(error, UnplayableBotError)
            report.failures.append(_failure(error, 0 if is_unplayable else None))
        finally:
            shutil.rmtree(self._downloads, ignore_errors=True)  # The arena has copied what it keeps.
        report.seconds = time.monotonic() - started
        return report

    def _build(self, job: BuildJob, report: Report) -> None:
        setup = _setup(job.rules)
        bot = self._arena.prepare(job.bot, setup, self._fetch)
        self._arena.verify(bot, setup)
        report.kind, report.language, report.log = bot.kind, bot.language, bot.log

    def _play(self, job: PlayJob, lease: Lease, report: Report) -> None:
        setup = _setup(job.rules)
        bots = self._prepare_all(job.bots, setup, report)
        if not report.failures:
            report.results = self._arena.referee(setup).play(bots, job.fixtures(), lease.advance)

    def _prepare_all(self, specs: Sequence[BotSpec], setup: Setup, report: Report) -> list[Bot]:
        bots = []
        for index, spec in enumerate(specs):
            try:
                bots.append(self._arena.prepare(spec, setup, self._fetch))
            except UnplayableBotError as error:
                report.failures.append(_failure(error, index))
        return bots

    @through_outages
    def _fetch(self, artifact: Artifact) -> Path:
        self._downloads.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self._client.download_artifact(artifact.sha256, self._downloads / artifact.sha256)

    @through_outages
    def _deliver(self, job_id: int, report: Report) -> None:
        self._client.report_job(job_id, report)


def _setup(rules: Rules) -> Setup:
    game = find_game(rules.game or "")
    if game.rules_version != rules.rules_version:
        raise MachineError(
            f"This worker has version {game.rules_version} of {game.name}'s rules, not {rules.rules_version}."
        )
    return game.setup(rules.options, rules.seats)


def _failure(error: Exception, bot: int | None) -> Failure:
    """Only an error that is known to be one bot's is blamed on it."""
    message = str(error) if isinstance(error, MatchyardError) else f"{type(error).__name__}: {error}"
    details = error.log if isinstance(error, LoggedError) else ""
    if bot is not None:
        return Failure(cause=Cause.BOT, message=message, log=details, bot=bot)
    cause = Cause.REFEREE if isinstance(error, RefereeError) else Cause.MACHINE
    return Failure(cause=cause, message=message, log=details)
