"""Waiting without polling: loops that sleep until woken, and requests that wait for a change."""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Final, TypeVar

import structlog
from starlette.concurrency import run_in_threadpool

from matchyard_server.features import Loop

if TYPE_CHECKING:
    from matchyard_server.context import Server

BURST_S: Final = 3.0  # A loop may save up this long's worth of its share
LONGEST_REST_S: Final = 1.0

Value = TypeVar("Value")
log = structlog.get_logger()


class LoopThread(threading.Thread):
    """It answers a wake at once, unless it has lately used more than its share of the time."""

    def __init__(self, step: Loop, server: "Server", share: float) -> None:
        super().__init__(name=step.__name__, daemon=True)
        self._step, self._server, self._share = step, server, share
        self._woken, self._stopping = threading.Event(), threading.Event()

    def run(self) -> None:
        earned_at = 0.0  # When the time that it has used will have been its share
        while not self._stopping.is_set():
            started, cpu_before = time.monotonic(), time.thread_time()
            try:
                pause_s = self._step(self._server)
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
