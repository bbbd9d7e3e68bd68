"""A worker's standing with its server: registered, heard from, and holding a lease on its job."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Final

import structlog

from matchyard.client import Client
from matchyard.errors import MachineError, MatchyardError, NotFoundError
from matchyard.games.registry import rules_versions
from matchyard.retries import FOR_EVER, keep_trying
from matchyard.wire.work import Heartbeat, HeartbeatReply, Registration, WorkerDraft
from matchyard_arena.interpreters import kaggle_version
from matchyard_workers.settings import WorkerSettings

PATIENCE_S: Final = 30.0
FIRST_CONTACT_RETRY_S: Final = 0.05
LATER_CONTACT_RETRY_S: Final = 1.0
QUIET_START_S: Final = 15.0
# Building and compiling report no progress. They end by their own limits, well within this.
LONGEST_PREPARATION_S: Final = 1800.0
STUCK_AFTER_S: Final = 600.0
LEAVING_S: Final = 1.0
REFUSED: Final = 2  # The exit code after which a restart would not help

log = structlog.get_logger()


class AbandonedError(Exception):
    """The server no longer wants this job from this worker."""


class Lease:
    """Renewed only while the job's turns advance, so that a job that hangs goes to another worker."""

    def __init__(self, job_id: int) -> None:
        self.job_id = job_id
        self.abandoned = False
        self._good_until = time.monotonic() + LONGEST_PREPARATION_S

    def advance(self, _matches_done: int) -> None:
        """The referee's progress callback."""
        if self.abandoned:
            raise AbandonedError
        self._good_until = time.monotonic()

    def advanced_since(self, moment: float) -> bool:
        return self._good_until >= moment


class Membership(threading.Thread):
    """Registers, then sends heartbeats. It runs beside the main thread, which compiles and plays."""

    def __init__(self, settings: WorkerSettings, languages: list[str]) -> None:
        super().__init__(name="membership", daemon=True)
        self._settings = settings
        self._draft = WorkerDraft(
            machine=settings.machine,
            name=settings.worker_name,
            languages=languages,
            rules=rules_versions(),
        )
        self._registered = threading.Event()
        self._registration: Registration
        self._lease: Lease | None = None
        self._kaggle_pythons: set[str | None] = set()
        self.client: Client

    def registration(self) -> Registration:
        """Waits for the server, if it has not answered yet."""
        self._registered.wait()
        return self._registration

    @contextmanager
    def holding(self, job_id: int) -> Iterator[Lease]:
        self._lease = Lease(job_id)
        try:
            yield self._lease
        finally:
            self._lease = None

    def register(self) -> None:
        self._registration = self.client.register_worker(self._draft)
        self._registered.set()

    def leave(self) -> None:
        # In a thread, because the signal may have caught the main one in the middle of a request.
        leaving = threading.Thread(target=self._say_goodbye, daemon=True)
        leaving.start()
        leaving.join(LEAVING_S)

    def run(self) -> None:
        try:
            self._join_server()
            last_beat = time.monotonic()
            while True:
                previous_beat, last_beat = last_beat, time.monotonic()
                try:
                    self._beat(previous_beat)
                except MachineError as error:
                    log.warning("no heartbeat got through", cause=str(error))
                time.sleep(self._registration.heartbeat_s)
        except (MatchyardError, OSError) as error:
            log.error("the server refuses this worker", cause=str(error))
            os._exit(REFUSED)
        except Exception:
            log.exception("heartbeats failed")
            os._exit(1)

    def _join_server(self) -> None:
        try:
            keep_trying(self._introduce, QUIET_START_S, FIRST_CONTACT_RETRY_S)
        except MachineError as error:
            log.warning("waiting for the server", cause=str(error))
            keep_trying(self._introduce, FOR_EVER, LATER_CONTACT_RETRY_S)
        self.client.patience_s = PATIENCE_S

    def _introduce(self) -> None:
        try:
            self.client = self._connect(patience_s=0)
        except FileNotFoundError as error:  # The server writes the token's file as it starts.
            raise MachineError(str(error)) from error
        self.register()

    def _connect(self, patience_s: float) -> Client:
        token, token_file = self._settings.token, self._settings.token_file
        secret = token_file.read_text() if token_file else token.get_secret_value() if token else None
        return Client(self._settings.url, secret, patience_s=patience_s)

    def _beat(self, previous_beat: float) -> None:
        lease = self._lease
        renewed = lease.job_id if lease and lease.advanced_since(previous_beat) else None
        try:
            reply = self._send_beat(renewed)
            if set(reply.kaggle_pythons) != self._kaggle_pythons:  # A league is waiting for the answer.
                self._kaggle_pythons = set(reply.kaggle_pythons)
                reply = self._send_beat(renewed)
        except NotFoundError:
            self.register()
            return
        if self._settings.health_file:
            self._settings.health_file.touch()
        if lease and reply.abandon:
            lease.abandoned = True
        if lease and not lease.advanced_since(time.monotonic() - STUCK_AFTER_S):
            log.error("the job is stuck, so this worker restarts", job=lease.job_id)
            os._exit(1)

    def _send_beat(self, renewed: int | None) -> HeartbeatReply:
        found = [(python, one) for python in self._kaggle_pythons if (one := kaggle_version(python))]
        beat = Heartbeat(job_id=renewed, kaggle=found if self._kaggle_pythons else None)
        return self.client.heartbeat(self._registration.id, beat)

    def _say_goodbye(self) -> None:
        if self._registered.is_set():
            with suppress(MatchyardError, OSError):
                self._connect(patience_s=0).leave(self._registration.id)
