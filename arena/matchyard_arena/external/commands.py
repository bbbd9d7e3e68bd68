"""Plays matches through a brutaltester referee, a psyleague script or a CG Arena command."""

import os
import secrets
import select
import stat
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError, RefereeError
from matchyard.formats.referee_files import OLD_MODE, speaks_old_mode
from matchyard.wire.referees import RefereeCommand, RefereeStyle
from matchyard_arena.arena import Arena
from matchyard_arena.bots import Bot
from matchyard_arena.external.referee import ExternalReferee, Ruling, last_words, time_limit_s
from matchyard_arena.external.replies import read_ranks, read_scores
from matchyard_arena.external.seating import ENCLOSURE, LOG_NAME, REPLAY_PATH, Seating
from matchyard_arena.languages import toolchain
from matchyard_arena.progress import Tick
from matchyard_arena.sandbox.client import DEFAULT_LIMITS, TICK_MS
from matchyard_arena.sandbox.messages import MEBIBYTE, Limits

# Setting up a sandbox costs several milliseconds. Matches too quick for a real bot to have played in them
# share one for a short while; any other has its own, so that nothing outlives it.
QUICK_MATCH_S: Final = 0.02
SHARED_SANDBOX_S: Final = 0.5
MAX_OUTPUT_BYTES: Final = 4 * MEBIBYTE
MAX_GAME_LOG_BYTES: Final = 16 * MEBIBYTE
NOT_FOUND_STATUSES: Final = (126, 127)


class CommandReferee(ExternalReferee):
    _table: "Table | None" = None
    _logs_outputs = False  # Whether the referee's own log has shown what the bots write

    def play_match(self, bots: Sequence[Bot], seed: int, tick: Tick) -> list[Ruling]:
        if not (self._table and self._table.can_seat(bots)):
            self.rest()
            self._table = Table(self.arena, self.spec, self.folder, bots, copy_output=not self._logs_outputs)
        stdout, stderr, status = "", "", 0
        try:
            stdout, stderr, status = self._table.play(bots, seed, tick)
            # brutaltester ignores the exit status, so its referees need not end cleanly.
            if self.spec.style is RefereeStyle.BRUTALTESTER:
                rulings = [read_scores(stdout, self._table.take_game_log(), len(bots), self.spec)]
            elif status:
                raise RefereeError("Its result cannot be trusted.")
            else:
                rulings = read_ranks(stdout, len(bots), first_wins=self.spec.style is RefereeStyle.CGARENA)
                if REPLAY_PATH in self.spec.command and (text := self._table.take_game_log()):
                    rulings[0].replay.file_name = "game.json" if text.startswith("{") else "game.log"
                    rulings[0].replay.file_text = text
        except RefereeError as error:
            self.rest()
            old = f" {OLD_MODE}" if speaks_old_mode(self.folder.rglob("*")) else ""
            raise RefereeError(f"{_exit_note(status)}{error}{old}", stdout + stderr + error.log) from error
        self._logs_outputs |= rulings[0].outputs is not None
        if (copies := self._table.take_copies()) and len(rulings) == 1:
            written = [stdout for stdout, _ in copies]
            # A game may be played through files or arguments, and its bots then write nothing.
            rulings[0].outputs = rulings[0].outputs or (written if any(written) else None)
            rulings[0].replay.stderr = rulings[0].replay.stderr or [last_words(said) for _, said in copies]
        if any(bot.keeps_input for bot in bots) and len(rulings) == 1:
            rulings[0].replay.inputs = self._table.take_inputs()
        for ruling in rulings:
            ruling.replay.log = last_words(stderr if len(rulings) > 1 else stdout + stderr)
        return rulings

    def rest(self) -> None:
        if self._table:
            table, self._table = self._table, None
            table.close()

    close = rest


class Table:
    """A sandboxed shell in which a referee and some bots are ready to play."""

    def __init__(
        self, arena: Arena, spec: RefereeCommand, folder: Path, bots: Sequence[Bot], *, copy_output: bool
    ) -> None:
        self._spec = spec
        self._order: list[int] = []  # For each seat of the last match, its index in the seating
        tools = toolchain(None)
        sandbox, environment = arena.sandbox, tools.environment
        if not all(bot.confined for bot in bots):
            if any(bot.confined for bot in bots) and not sandbox.trusting:
                raise InvalidInputError(
                    "A referee that starts a cmd: bot runs without a sandbox, and so would the other bots. "
                    "Name every bot by its path, or pass --trust-bots."
                )
            sandbox, environment = arena.sandboxes.unconfined, dict(os.environ)
        readable = [folder, ENCLOSURE, *tools.readable, *(path for bot in bots for path in bot.readable)]
        with ExitStack() as cleanup:
            self._scratch = cleanup.enter_context(sandbox.scratch(folder))
            self._seating = Seating(
                spec, bots, self._scratch, enclose=not sandbox.trusting, copy_output=copy_output
            )
            # The scripts must be there before the folder is handed over to the sandbox's user.
            self._seating.command(range(len(bots)), 0)
            limits = Limits(*(limit * (len(bots) + 1) for limit in DEFAULT_LIMITS))
            self._shell = cleanup.enter_context(
                sandbox.start(
                    ["/bin/sh"], self._scratch, readable=readable, environment=environment, limits=limits
                )
            )
            self._cleanup = cleanup.pop_all()
        self._mark = secrets.token_hex(8).encode()
        self._shared_until = time.monotonic() + SHARED_SANDBOX_S
        self._poll = select.poll()
        for stream in (self._shell.stdout, self._shell.stderr):
            self._poll.register(stream, select.POLLIN)

    def can_seat(self, bots: Sequence[Bot]) -> bool:
        return time.monotonic() < self._shared_until and Counter(bots) == Counter(self._seating.bots)

    def play(self, bots: Sequence[Bot], seed: int, tick: Tick) -> tuple[str, str, int]:
        """Run the referee once, and return its stdout, stderr and exit status."""
        free: list[Bot | None] = list(self._seating.bots)
        order = self._order = []
        for bot in bots:
            order.append(free.index(bot))
            free[order[-1]] = None
        started = time.monotonic()
        command = self._seating.command(order, seed).encode()
        with suppress(BrokenPipeError):  # Reading shows why the shell is gone.
            os.write(self._shell.stdin, b'%s </dev/null; echo "%s$?."\n' % (command, self._mark))
        stdout, stderr = bytearray(), bytearray()
        problem = self._read(stdout, stderr, started + time_limit_s(self._spec, bots), tick)
        if time.monotonic() - started > QUICK_MATCH_S:
            self._shared_until = 0.0
            self._shell.kill()
        output, _, status = stdout.partition(self._mark)
        texts = output.decode("utf-8-sig", errors="replace"), stderr.decode(errors="replace")
        if problem:
            raise RefereeError(f"The referee {problem}.", "".join(texts))
        return *texts, int(status.partition(b".")[0])

    def take_game_log(self) -> str | None:
        return _take(f"{self._scratch}/{LOG_NAME}")

    def take_copies(self) -> list[tuple[str, str]]:
        """Each seat's stdout and stderr in the last match. Empty if nothing was seen."""
        paths = [self._seating.copy_of(index) for index in self._order]
        copies = [(_take(f"{path}.1") or "", _take(f"{path}.2") or "") for path in paths]
        return copies if any(map(any, copies)) else []

    def take_inputs(self) -> list[str]:
        return [_take(f"{self._seating.copy_of(index)}.0") or "" for index in self._order]

    def close(self) -> None:
        self._cleanup.close()

    def _read(self, stdout: bytearray, stderr: bytearray, deadline: float, tick: Tick) -> str | None:
        """Read until the shell says that the referee has ended. Otherwise, say what went wrong."""
        ended = False
        while (events := self._poll.poll(0 if ended else TICK_MS)) or not ended:
            for stream, _ in events:
                if not (chunk := os.read(stream, 1 << 16)):
                    return str(self._shell.kill())
                (stdout if stream == self._shell.stdout else stderr).extend(chunk)
            if ended:
                break
            del stderr[:-MAX_OUTPUT_BYTES]
            if len(stdout) > MAX_OUTPUT_BYTES:
                return f"printed over {MAX_OUTPUT_BYTES // MEBIBYTE} MiB"
            ended = b".\n" in stdout.partition(self._mark)[2]
            if not ended and time.monotonic() > deadline:
                return f"took more than {self._spec.time_limit_s:g} s, the option time_limit_s"
            tick()
        return None


def _take(path: str) -> str | None:
    """Read and remove a file that the sandbox has left."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        return None
    Path(path).unlink(missing_ok=True)
    with os.fdopen(descriptor, "rb") as file:
        return file.read(MAX_GAME_LOG_BYTES).decode("utf-8-sig", errors="replace")


def _exit_note(status: int) -> str:
    hint = " (add files that it lacks with --referee-file)" if status in NOT_FOUND_STATUSES else ""
    return f"The referee exited with status {status}{hint}. " if status else ""
