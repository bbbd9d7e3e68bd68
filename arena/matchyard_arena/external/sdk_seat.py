"""Asks a bot of a CodinGame SDK game for its lines."""

import re
from typing import Final

from matchyard.games.interface import Fault
from matchyard_arena.bots import NO_LIMIT_S
from matchyard_arena.conversation import Conversation, Failure
from matchyard_arena.players.interface import MatchRecord
from matchyard_arena.players.stderr import StderrLog
from matchyard_arena.sandbox.process import Process

MAX_REPLY_BYTES: Final = 10_000
LINE: Final = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n)")
# Java's Scanner ends a line at these too, which would let a bot write in the referee's protocol.
JAVA_LINE_ENDS: Final = dict.fromkeys(map(ord, "\x85\u2028\u2029"), " ")


class Seat:
    """One bot, read as CodinGame reads it: a line ends at LF, CR or both."""

    def __init__(self, process: Process, record: MatchRecord, index: int, *, timed: bool) -> None:
        self._timed = timed
        self.last_reply_ms = 0  # On the fair clock: from SDK 4.7.7, the referee times bots out by it.
        self._record, self._transcript = record, record.seats[index]
        self._stderr = StderrLog(record, index)
        self._conversation = Conversation(process, self._stderr.add, metered=True)
        self._unsent = b""
        self._after_cr = False

    def ask(self, prompt: list[str], line_count: int, limit_ms: int, turn: int) -> list[str] | None:
        """The bot's next lines, or None if they do not come."""
        self._unsent += "".join(f"{line}\n" for line in prompt).encode()
        self.last_reply_ms = 0
        if line_count == 0:
            return []
        lines: list[str] = []
        limit_s = limit_ms / 1000 if self._timed else NO_LIMIT_S
        text, self._unsent = self._unsent, b""
        failure = self._conversation.ask(text, limit_s, lambda: self._take(line_count, lines))
        if self._timed:
            self.last_reply_ms = min(int(self._conversation.clock.charged_s() * 1000), limit_ms)
        self._stderr.end_turn(failed=failure is not None)
        if failure is None and not lines:
            failure = Failure(Fault.INVALID, f"wrote {MAX_REPLY_BYTES:,} bytes without a whole reply")
        if failure and not self._transcript.fault:
            self._transcript.fault = failure.in_turn(turn)
        self._transcript.outputs.append("" if failure else "".join(f"{line}\n" for line in lines))
        return None if failure else lines

    def close(self) -> None:
        self._record.starvation = max(self._record.starvation, self._conversation.clock.starvation())
        self._conversation.close()
        self._stderr.end_match()

    def _take(self, line_count: int, lines: list[str]) -> bool:
        pending = self._conversation.pending
        end = size = 0
        if self._after_cr and pending.startswith(b"\n"):
            end = 1
        found: list[bytes] = []
        while len(found) < line_count and (line := LINE.match(pending, end)):
            found.append(line[1])
            end, size = line.end(), size + len(line[1]) + 1
        if len(found) < line_count or size > MAX_REPLY_BYTES:
            return size + len(pending) - end >= MAX_REPLY_BYTES
        lines += (line.decode(errors="replace").translate(JAVA_LINE_ENDS) for line in found)
        self._after_cr = pending[end - 1] == ord("\r")
        del pending[:end]
        return True
