"""Asks a running process for one reply at a time, on the fair clock."""

import os
import select
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from matchyard.games.interface import Fault
from matchyard_arena.clock import FairClock
from matchyard_arena.sandbox.process import Process

MAX_REPLY_BYTES: Final = 1024 * 1024
CHUNK_BYTES: Final = 1 << 16
EXIT_WAIT_S: Final = 1.0
SETTLE_S: Final = 0.02


@dataclass(frozen=True)
class Failure:
    fault: Fault
    detail: str  # Anyone may read it, so it never quotes stderr.
    log: str = ""

    def in_turn(self, turn: int) -> str:
        """As a result gives it. Turns count from 1, and what a game asks before them is turn 0."""
        return f"{self.fault.name.lower()}: {self.detail} (turn {turn})"


class Conversation:
    def __init__(
        self,
        process: Process,
        on_stderr: Callable[[bytes], None],
        *,
        metered: bool = False,
        most_bytes: int = MAX_REPLY_BYTES,
    ) -> None:
        self.process = process
        self.clock = FairClock(process.pid, metered=metered)
        self.pending = bytearray()  # Output that no reply has used yet
        self.received = bytearray()  # What arrived during the last `ask`
        self._on_stderr, self._most_bytes = on_stderr, most_bytes
        self._unsent = b""
        self._poll = select.poll()
        for stream in (process.stdin, process.stderr):
            os.set_blocking(stream, False)
        for stream in (process.stdout, process.stderr):
            self._poll.register(stream, select.POLLIN)

    def ask(self, prompt: bytes, limit_s: float, is_complete: Callable[[], bool]) -> Failure | None:
        """Send `prompt`, and read into `pending` until `is_complete` says so."""
        clock, stdout = self.clock, self.process.stdout
        self.received.clear()
        clock.start(limit_s)
        self._send(prompt)
        clock.sent()
        if self.pending and is_complete():
            return None
        wait_s = limit_s
        while True:
            # Even with no time left, look once more: the bot may have written while we measured it.
            events = self._poll.poll(wait_s * 1000)
            for stream, _ in reversed(events):  # stdout last, so that a turn's stderr stays with that turn
                if stream != stdout:
                    self._serve(stream)
                elif chunk := os.read(stdout, CHUNK_BYTES):
                    self.pending += chunk
                    self.received += chunk
                    if is_complete():
                        return None if clock.stop() else _timeout(limit_s)
                    if len(self.pending) > self._most_bytes:
                        return Failure(
                            Fault.INVALID, f"wrote over {self._most_bytes >> 20} MiB without a whole reply"
                        )
                else:
                    return Failure(Fault.CRASH, str(self.process.wait(EXIT_WAIT_S) or "closed its output"))
            if not wait_s and (not events or clock.spent()):
                return _timeout(limit_s)
            wait_s = clock.remaining_s()

    def settle(self) -> None:
        """Give it a moment to finish what it is doing, such as logging the turn that it has just played."""
        self.clock.start(SETTLE_S)
        self.clock.sent()
        self._poll.unregister(self.process.stdout)
        os.sched_yield()
        while self.clock.is_busy() and self.clock.remaining_s():
            for stream, _ in self._poll.poll(1):
                self._serve(stream)

    def close(self) -> None:
        """Kill the process and its children, and take in the last of their stderr."""
        with self.process:
            self.process.kill()
            self.drain_stderr()

    def drain_stderr(self) -> None:
        with suppress(BlockingIOError):
            if chunk := os.read(self.process.stderr, MAX_REPLY_BYTES):
                self._on_stderr(chunk)

    def _serve(self, stream: int) -> None:
        if stream == self.process.stdin:
            self._send(b"")
        elif chunk := os.read(stream, CHUNK_BYTES):
            started = time.thread_time()
            self._on_stderr(chunk)
            self.clock.charge(time.thread_time() - started)  # Or a flood would pass for a busy machine.
        else:
            self._poll.unregister(stream)

    def _send(self, text: bytes) -> None:
        """Never blocks: a bot that does not read must not be able to stall us."""
        was_waiting, text = bool(self._unsent), self._unsent + text
        try:
            self._unsent = text[os.write(self.process.stdin, text) :]
        except BlockingIOError:
            self._unsent = text
        except BrokenPipeError:
            self._unsent = b""  # It may still have replies queued.
        if self._unsent:
            self._poll.register(self.process.stdin, select.POLLOUT)
        elif was_waiting:
            self._poll.unregister(self.process.stdin)


def _timeout(limit_s: float) -> Failure:
    return Failure(Fault.TIMEOUT, f"no reply within {limit_s * 1000:.0f} ms")
