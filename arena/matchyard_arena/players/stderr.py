"""What is kept of a program's stderr."""

from typing import Final

from matchyard.excerpts import ERROR_LINE
from matchyard_arena.players.interface import MatchRecord

END_BYTES: Final = 4 * 1024  # Of a turn's stderr, this much of the start and of the end is kept.
MAX_REPORT_BYTES: Final = 256 * 1024
ERROR_CHARACTERS: Final = 1024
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
        if len(self._current) > 2 * MAX_REPORT_BYTES:
            del self._current[END_BYTES:-MAX_REPORT_BYTES]
        self._seen_bytes += len(chunk)
        if self._seen_bytes <= MAX_TAGGED_BYTES:
            lines, _, rest = (self._unfinished_line + chunk).rpartition(b"\n")
            self._unfinished_line = rest[:MAX_TAG_LINE_BYTES]
            if b"[" in lines:
                self._tags.read(self._seat, lines.decode(errors="replace"))

    def end_turn(self, *, failed: bool) -> None:
        if not self._current:
            self._turns.append("")
            return
        if self._kept_bytes > MAX_MATCH_STDERR_BYTES:
            self._turns[self._last_spoken] = ""
        self._last_spoken = len(self._turns)
        self._turns.append(self._take(keep_error=failed))
        self._kept_bytes += len(self._turns[-1])

    def end_match(self) -> None:
        self._tags.read(self._seat, self._unfinished_line.decode(errors="replace"))
        if self._turns:
            self._turns[-1] += self._take(keep_error=True)

    def _take(self, *, keep_error: bool) -> str:
        """Between a bot's chatter and a long stack lies the line that says why it crashed."""
        written, self._current = self._current, bytearray()
        if len(written) <= 2 * END_BYTES:
            return written.decode(errors="replace")
        parts = [part.decode(errors="replace") for part in (written[:END_BYTES], written[-END_BYTES:])]
        if keep_error and not ERROR_LINE.search(parts[1]):
            text = written.decode(errors="replace")
            for error in list(ERROR_LINE.finditer(text))[-1:]:
                parts.insert(1, text[error.start() :][:ERROR_CHARACTERS])
        return "\n[...]\n".join(parts)
