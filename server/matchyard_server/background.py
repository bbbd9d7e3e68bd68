"""Waiting without polling: loops that sleep until woken, and requests that wait for a change."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Final, TypeVar

import structlog
from starlette.concurrency import run_in_threadpool

from matchyard_server.features import Loop

if TYPE_CHECKING:
    from matchyard_server.context import Server

RETRY_S: Final = 1.0

Value = TypeVar("Value")
log = structlog.get_logger()


class LoopThread(threading.Thread):
    def __init__(self, step: Loop, server: "Server") -> None:
        super().__init__(name=step.__name__, daemon=True)
        self._step, self._server = step, server
        self._woken = threading.Event()
        self._stopping = False

    def run(self) -> None:
        while not self._stopping:
            try:
                pause = self._step(self._server)
            except Exception:
                log.exception("loop failed", loop=self.name)
                pause = RETRY_S
            self._woken.wait(pause)
            self._woken.clear()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping = True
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
