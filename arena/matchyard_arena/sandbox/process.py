"""A command that a sandbox has started."""

import os
import select
import signal
import socket
from contextlib import suppress
from typing import Self

from matchyard.errors import MachineError
from matchyard_arena.sandbox.messages import PAUSE, RESUME, Ending, receive


class Process:
    """`stdin`, `stdout` and `stderr` are raw descriptors, which `stop` closes."""

    def __init__(self, pid: int, leash: socket.socket, stdin: int, stdout: int, stderr: int) -> None:
        self.pid = pid  # Also its process group
        self.stdin, self.stdout, self.stderr = stdin, stdout, stderr
        self._open = [stdin, stdout, stderr]
        self._leash = leash
        self._ending: Ending | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def wait(self, timeout_s: float | None = None) -> Ending | None:
        """How it ended, or None if it still runs. When a command ends, its children are killed."""
        if self._ending is None:
            poll = select.poll()
            poll.register(self._leash, select.POLLIN)
            if poll.poll(None if timeout_s is None else max(timeout_s, 0) * 1000):
                return self._read_ending()
        return self._ending

    def kill(self) -> Ending:
        """Kill it with all its children, and wait until they are gone. What they wrote can still be read."""
        if self._ending is not None:
            return self._ending
        with suppress(OSError):
            self._leash.shutdown(socket.SHUT_WR)
        return self._read_ending()

    def stop(self) -> Ending:
        try:
            return self.kill()
        finally:
            while self._open:
                os.close(self._open.pop())

    def close_stdin(self) -> None:
        self._open.remove(self.stdin)
        os.close(self.stdin)

    def pause(self) -> None:
        """Keep it warm without letting it run."""
        self._signal(signal.SIGSTOP, PAUSE)

    def resume(self) -> None:
        self._signal(signal.SIGCONT, RESUME)

    def _signal(self, number: int, notice: bytes) -> None:
        with suppress(OSError):
            self._leash.send(notice)  # This fails once it has ended, when its pid may be someone else's.
            os.killpg(self.pid, number)

    def _read_ending(self) -> Ending:
        message = receive(self._leash)
        self._leash.close()
        self._ending = Ending(*message) if message else Ending(-signal.SIGKILL, None)
        if message is None:
            with suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)
            raise MachineError("The sandbox's launcher was killed.")
        return self._ending
