"""Waiting without polling: loops that sleep until woken, and requests that wait for a change."""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Final, TypeVar

import structlog
from starlette.concurrency import run_in_threadpool

BURST_S: Final = 3.0  # A loop may save up this long's worth of its share
LONGEST_REST_S: Final = 1.0
LOG_AGAIN_S: Final = 60.0  # A failure that lasts is logged this often

Value = TypeVar("Value")
log = structlog.get_logger()
_logged_at: dict[tuple[str, int | None], float] = {}


class LoopThread(threading.Thread):
    """Runs `step` at start, after each wake, and after the seconds that it returns.

    It answers a wake at once, unless it has lately used more than its `share` of a core.
    """

    def __init__(self, name: str, step: Callable[[], float | None], share: float) -> None:
        super().__init__(name=name, daemon=True)
        self._step, self._share = step, share
        self._woken, self._stopping = threading.Event(), threading.Event()

    def run(self) -> None:
        earned_at = 0.0  # When the time that it has used will have been its share
        while not self._stopping.is_set():
            started, cpu_before = time.monotonic(), time.thread_time()
            try:
                pause_s = self._step()
            except Exception:
                log.exception("loop failed", loop=self.name)
                pause_s, earned_at = 0.0, time.monotonic() + LONGEST_REST_S
            earned_at = max(earned_at, started - BURST_S) + (time.thread_time() - cpu_before) / self._share
            earned_at = min(earned_at, time.monotonic() + LONGEST_REST_S)
            self._woken.wait(pause_s)
            self._stopping.wait(max(earned_at - time.monotonic(), 0))
            self._woken.clear()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping.set()
        self.wake()


class LeagueLoopThread(LoopThread):
    """Runs `step` for each league that is due, and again after the seconds that it returns."""

    def __init__(self, name: str, step: Callable[[int], float | None], share: float) -> None:
        super().__init__(name, self._visit_due, share)
        self._visit = step
        self._due_at: dict[int, float] = {}

    def wake_for(self, league_id: int) -> None:
        self._due_at[league_id] = 0.0
        self.wake()

    def _visit_due(self) -> float | None:
        for league_id, due_at in self._due_at.copy().items():
            if due_at > time.monotonic():
                continue
            del self._due_at[league_id]
            pause_s: float | None = LONGEST_REST_S
            with isolated(self.name, league_id):
                pause_s = self._visit(league_id)
            if pause_s is not None:
                self._due_at.setdefault(league_id, time.monotonic() + pause_s)
        return min(
            (max(due_at - time.monotonic(), 0) for due_at in self._due_at.copy().values()), default=None
        )


@contextmanager
def isolated(work: str, league_id: int | None = None) -> Iterator[None]:
    """Log an error and go on, so that one league's trouble never stops the others' work."""
    try:
        yield
    except Exception:
        if time.monotonic() >= _logged_at.get((work, league_id), -LOG_AGAIN_S) + LOG_AGAIN_S:
            _logged_at[work, league_id] = time.monotonic()
            log.exception("background work failed", work=work, league=league_id)


class Signals:
    """Lets any thread wake the requests that wait on a topic. A league's topic is its id."""

    def __init__(self) -> None:
        self._waiting: defaultdict[Hashable, dict[asyncio.Event, asyncio.AbstractEventLoop]] = defaultdict(
            dict
        )

    def notify(self, topic: Hashable) -> None:
        for event, loop in self._waiting.get(topic, {}).copy().items():
            loop.call_soon_threadsafe(event.set)

    @contextmanager
    def subscribe(self, topic: Hashable) -> Iterator[asyncio.Event]:
        """An event that each `notify` sets. The subscriber clears it."""
        event = asyncio.Event()
        self._waiting[topic][event] = asyncio.get_running_loop()
        try:
            yield event
        finally:
            del self._waiting[topic][event]
            if not self._waiting[topic]:
                del self._waiting[topic]

    async def until(
        self, topic: Hashable, look: Callable[[], Value], is_done: Callable[[Value], bool], timeout_s: float
    ) -> Value:
        """Call `look` in a thread after each change, until done or out of time. Return its last value."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + timeout_s
        with self.subscribe(topic) as changed:
            while not is_done(value := await run_in_threadpool(look)) and clock() < deadline:
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), deadline - clock())
                changed.clear()
        return value
