"""One worker process: a Celery `solo` worker that plays one job for each task it gets."""

import gc
import hashlib
import logging
import os
import shutil
import signal
from pathlib import Path
from typing import NoReturn

import structlog

from matchyard.broker import celery_app, consume
from matchyard.errors import MachineError
from matchyard.folders import cache_folder
from matchyard.logs import configure_logs
from matchyard.wire.work import TAKE_JOB
from matchyard_arena.arena import Arena
from matchyard_workers.broker_address import reachable_broker
from matchyard_workers.jobs import JobRunner
from matchyard_workers.membership import Membership
from matchyard_workers.settings import WorkerSettings
from matchyard_workers.warmup import WarmUp

log = structlog.get_logger()


def run_worker(settings: WorkerSettings) -> None:
    """Work until SIGTERM, which hands back the job in hand. The sandbox then ends that job's bots."""
    configure_logs(settings.log_json)
    structlog.contextvars.bind_contextvars(worker=settings.worker_name)
    logging.getLogger("celery").setLevel(logging.ERROR)  # It warns of each reconnection at length.
    hidden = [path for path in (settings.data, settings.token_file) if path]
    with Arena(trust_bots=settings.trust_bots, hidden=hidden, match_key=os.urandom(16)) as arena:
        membership = Membership(settings, arena.languages())
        signal.signal(signal.SIGTERM, lambda *_: _stop(membership, arena))
        membership.start()
        try:
            arena.sandbox.probe()
        except MachineError as error:
            log.warning("only built-in bots can play here", cause=str(error))
        gc.freeze()
        warm_up = WarmUp(settings.warm_games, settings.warm_backwards)
        warm_up.start()

        registration = membership.registration()
        app = celery_app(reachable_broker(registration.broker_url, settings.url))
        runner = JobRunner(arena, membership, _empty_download_folder(settings))

        def take_job() -> None:
            with warm_up.turn:
                runner.take_job()

        consume(app, registration.queue, TAKE_JOB, take_job)


def _stop(membership: Membership, arena: Arena) -> NoReturn:
    """Exits on the spot, because Celery would wait for the job to end."""
    try:
        membership.leave()
        arena.sandbox.close()
    finally:
        os._exit(0)


def _empty_download_folder(settings: WorkerSettings) -> Path:
    """The same folder after a restart, so that what a killed worker left there is cleared."""
    key = hashlib.sha256(f"{settings.url} {settings.machine} {settings.worker_name}".encode()).hexdigest()
    folder = cache_folder() / "downloads" / key[:16]
    shutil.rmtree(folder, ignore_errors=True)
    return folder
