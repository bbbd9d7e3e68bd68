"""The worker's end of a host: a sandboxed process that answers for many lanes at once."""

import fcntl
import mmap
import os
import sys
import tempfile
from contextlib import ExitStack
from typing import IO, Any, Final

import orjson

from matchyard.errors import MachineError
from matchyard.games.interface import Fault
from matchyard_arena.bots import Bot
from matchyard_arena.conversation import Conversation, Failure
from matchyard_arena.hosts.channel import SHARED_BYTES
from matchyard_arena.players.launching import Sandboxes
from matchyard_arena.sandbox import groups, libc
from matchyard_arena.sandbox.messages import Limits

HOST_LIMITS: Final = Limits(memory_mb=2048, disk_mb=1024)
START_LIMIT_S: Final = 60.0
MAX_LOG_BYTES: Final = 8 * 1024
# Not every build of Python names these.
F_ADD_SEALS: Final = 1033
SEALS_ON_SIZE: Final = 0b111  # F_SEAL_SEAL, F_SEAL_SHRINK and F_SEAL_GROW


class HostError(Exception):
    """The host crashed or was late, and has been closed."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.detail)
        self.failure = failure


class Host:
    def __init__(self, sandboxes: Sandboxes, bot: Bot) -> None:
        self._log = bytearray()
        self._paused = False
        with ExitStack() as cleanup, _shared_file() as file:
            self.shared = mmap.mmap(file.fileno(), SHARED_BYTES)
            process = cleanup.enter_context(sandboxes.running(bot, HOST_LIMITS, [file.fileno()]))
            self._conversation = Conversation(process, self._note)
            self._cleanup = cleanup.pop_all()
        try:
            self._exchange(b"", START_LIMIT_S)
        except HostError as error:  # None of the upload has been loaded yet.
            raise MachineError(f"A policy's host did not start: it {error}.\n{error.failure.log}") from error

    def call(self, request: dict[str, Any], limit_s: float) -> dict[str, Any]:
        if self._paused:
            self._paused = False
            self._conversation.process.resume()
        return self._exchange(orjson.dumps(request, default=tuple) + b"\n", limit_s)

    def log(self) -> str:
        """The end of what it has printed."""
        self._conversation.drain_stderr()
        return self._log.decode(errors="replace")

    def take_log(self) -> str:
        """The end of what it has printed since the last time."""
        printed = self.log()
        self._log.clear()
        return printed

    def is_alive(self) -> bool:
        try:
            return self._conversation.process.wait(0) is None
        except MachineError:
            return False

    def resident_bytes(self) -> int:
        return groups.usage(self._conversation.process.pid).resident_bytes

    def pause(self) -> None:
        self._paused = True
        self._conversation.process.pause()

    def close(self) -> None:
        self._cleanup.close()

    def _exchange(self, line: bytes, limit_s: float) -> dict[str, Any]:
        pending = self._conversation.pending
        try:
            failure = self._conversation.ask(line, limit_s, lambda: pending.endswith(b"\n"))
            answer = None if failure else _parse(pending)
            if answer is None:
                failure = failure or Failure(Fault.CRASH, "broke its host's channel")
                raise HostError(Failure(failure.fault, failure.detail, self.log()))
        except BaseException:
            self.close()  # Its answer might still come, and be taken for the next request's.
            raise
        pending.clear()
        return answer

    def _note(self, chunk: bytes) -> None:
        self._log += chunk
        del self._log[:-MAX_LOG_BYTES]


def _parse(line: bytearray) -> dict[str, Any] | None:
    try:
        answer = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    return answer if isinstance(answer, dict) else None


def _shared_file() -> IO[bytes]:
    if sys.platform != "linux":
        file = tempfile.TemporaryFile()  # noqa: SIM115
        file.truncate(SHARED_BYTES)
        return file
    descriptor = libc.memory_file()
    os.ftruncate(descriptor, SHARED_BYTES)
    # Were the host to shrink it, our next access would kill the worker.
    fcntl.fcntl(descriptor, F_ADD_SEALS, SEALS_ON_SIZE)
    return os.fdopen(descriptor, "r+b")
