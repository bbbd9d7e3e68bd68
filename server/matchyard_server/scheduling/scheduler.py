"""The loop that takes back lost jobs, deals new ones, and tells the workers."""

import threading
import time
from typing import Final

import structlog
from sqlalchemy.orm import Session

from matchyard.broker import celery_app, send_task
from matchyard.errors import MachineError
from matchyard.wire.work import TAKE_JOB
from matchyard_server.context import Server
from matchyard_server.db import after_commit
from matchyard_server.scheduling.dealer import Dealer
from matchyard_server.scheduling.fleet import Fleet, queue_of
from matchyard_server.scheduling.shares import Shares

CHECK_EVERY_S: Final = 2.0  # For lost tasks, lost workers and expired leases, while there is work
# Every report wakes the scheduler. After many passes in a row that deal nothing, it leaves them more time.
FRUITLESS_PASSES: Final = 20
RESTS_PER_PASS: Final = 15
LONGEST_REST_S: Final = 0.1

log = structlog.get_logger()


def schedule(server: Server) -> float:
    return server.part(Scheduler).run()


def wake_scheduler(server: Server, db: Session) -> None:
    """There may be new work, so it ends any rest."""
    after_commit(db, server.part(Scheduler).news.set)
    nudge_scheduler(server, db)


def nudge_scheduler(server: Server, db: Session) -> None:
    """A worker has room for more."""
    after_commit(db, lambda: server.wake(schedule))


class Scheduler:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._broker = celery_app(server.settings.broker)
        self._next_check = 0.0
        self._fruitless = 0
        self.news = threading.Event()

    def run(self) -> float:
        """Issue what there is room for, and return the seconds until it is worth looking again."""
        server, cpu_before = self._server, time.thread_time()
        if self.news.is_set():
            self.news.clear()
            self._fruitless = 0
        checking = time.monotonic() >= self._next_check
        if checking:
            self._next_check = time.monotonic() + CHECK_EVERY_S
            with server.writing(durable=False) as db:
                server.part(Fleet).expire(db)
        with server.writing(durable=False) as db:
            dealer = Dealer(server, db)
            if checking:
                dealer.repeat_lost_tasks()
            dealer.deal()
        try:
            for machine in dealer.tasks.elements():
                send_task(self._broker, TAKE_JOB, queue_of(machine))
        except MachineError as error:
            log.warning("task not sent", error=str(error))
        self._fruitless = 0 if dealer.tasks.total() else self._fruitless + 1
        if self._fruitless > FRUITLESS_PASSES:
            self.news.wait(min(RESTS_PER_PASS * (time.thread_time() - cpu_before), LONGEST_REST_S))
        pause_s = CHECK_EVERY_S if dealer.has_work else server.settings.heartbeat_s
        return min([pause_s, *server.part(Shares).budget_waits_s()])
