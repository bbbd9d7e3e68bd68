"""What is kept of a program's stderr."""

from typing import Final

from matchyard_arena.players.interface import MatchRecord

MAX_TURN_STDERR_BYTES: Final = 8 * 1024
MAX_MATCH_STDERR_BYTES: Final = 512 * 1024  # After that only its last words are kept.
MAX_TAGGED_BYTES: Final = 16 * 1024 * 1024
MAX_TAG_LINE_BYTES: Final = 1024


class StderrLog:
    """Keeps a bounded part of a seat's stderr, turn by turn, and reads the tags in all of it."""

    def __init__(self, record: MatchRecord, seat: int) -> None:
        self._tags, self._seat, self._turns = record.tags, seat, record.seats[seat].stderr
        self._current = bytearray()
        self._unfinished_line = b""
        self._seen_bytes = self._kept_bytes = self._last_spoken = 0

    def add(self, chunk: bytes) -> None:
        self._current += chunk
        if len(self._current) > MAX_TURN_STDERR_BYTES:
            self._current[MAX_TURN_STDERR_BYTES // 2 : -MAX_TURN_STDERR_BYTES // 2] = b"\n[...]\n"
        self._seen_bytes += len(chunk)
        if self._seen_bytes <= MAX_TAGGED_BYTES:
            lines, _, rest = (self._unfinished_line + chunk).rpartition(b"\n")
            self._unfinished_line = rest[:MAX_TAG_LINE_BYTES]
            if b"[" in lines:
                self._tags.read(self._seat, lines.decode(errors="replace"))

    def end_turn(self) -> None:
        if not self._current:
            self._turns.append("")
            return
        if self._kept_bytes > MAX_MATCH_STDERR_BYTES:
            self._turns[self._last_spoken] = ""
        self._last_spoken = len(self._turns)
        self._kept_bytes += len(self._current)
        self._turns.append(self._current.decode(errors="replace"))
        self._current.clear()

    def end_match(self) -> None:
        self._tags.read(self._seat, self._unfinished_line.decode(errors="replace"))
        if self._turns:
            self._turns[-1] += self._current.decode(errors="replace")
