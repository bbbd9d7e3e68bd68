"""Programs: a process for each seat of each match, which speaks the official protocol."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Final

import numpy as np

from matchyard.games.interface import Fault, Indices, Records, Reply, Setup
from matchyard.replays import RAW_BYTES
from matchyard_arena.bots import NO_LIMIT_S, Bot
from matchyard_arena.conversation import Conversation, Failure
from matchyard_arena.players.core_sharing import CoreSharing
from matchyard_arena.players.interface import Ledger, MatchRecord, Player
from matchyard_arena.players.launching import Sandboxes
from matchyard_arena.players.stderr import StderrLog

MAX_MATCH_OUTPUT_BYTES: Final = 8 * 1024 * 1024
QUOTED_CHARACTERS: Final = 80


class ProgramPlayer(Player):
    """Asks one program at a time, so that a match keeps to one core and each bot has all of it."""

    def __init__(self, setup: Setup, ledger: Ledger, sandboxes: Sandboxes) -> None:
        self._setup, self._ledger, self._sandboxes = setup, ledger, sandboxes
        self._programs: dict[int, Program] = {}
        self._core = CoreSharing()

    def begin(self, lanes: Indices, bots: Sequence[Bot], seeds: Indices) -> None:
        for lane, bot in zip(lanes.tolist(), bots, strict=True):
            slot, seat = divmod(lane, self._setup.seats)
            self._programs[lane] = Program(self._setup, bot, self._sandboxes, self._ledger.open(slot), seat)

    def act(self, views: Records, lanes: Indices) -> Records:
        actions, started = np.zeros(len(views), self._setup.game.action_dtype), time.monotonic()
        for row, lane in enumerate(lanes.tolist()):
            view = views[row : row + 1]
            if failure := self._programs[lane].play(view, actions[row : row + 1]):
                self._ledger.fail([lane], view, failure)
        self._core.note_turn(time.monotonic() - started, self._running_pids)
        return actions

    def end(self, lanes: Indices) -> None:
        with ExitStack() as stack:  # Each is closed, even if closing another fails.
            stack.callback(self._core.end)
            for lane in lanes.tolist():
                stack.callback(self._programs.pop(lane).close)

    def close(self) -> None:
        self.end(np.array(list(self._programs), np.int64))

    def _running_pids(self) -> list[int]:
        return [pid for program in self._programs.values() for pid in program.pids]


class Program:
    """One seat of one match."""

    def __init__(self, setup: Setup, bot: Bot, sandboxes: Sandboxes, record: MatchRecord, seat: int) -> None:
        self._dialogue = setup.dialogue()
        self._limit_s, self._later_limit_s = setup.game.first_reply_ms / 1000, setup.game.reply_ms / 1000
        if not bot.timed:
            self._limit_s = self._later_limit_s = NO_LIMIT_S
        self._record, self._transcript = record, record.seats[seat]
        self._stderr = StderrLog(record, seat)
        self._output_bytes = 0
        self._cleanup = ExitStack()
        process = self._cleanup.enter_context(sandboxes.running(bot))
        self._conversation = Conversation(process, self._stderr.add)
        self._running = True

    @property
    def pids(self) -> list[int]:
        return self._conversation.clock.members if self._running else []

    def play(self, view: Records, action: Records) -> Failure | None:
        """Ask for one reply, and parse it into `action`."""
        conversation = self._conversation
        if not self._running:
            return Failure(Fault.CRASH, "has already failed")
        reply = Reply.INCOMPLETE

        def is_complete() -> bool:
            nonlocal reply
            reply = self._dialogue.parse(view, conversation.pending, action)
            return reply != Reply.INCOMPLETE

        failure = conversation.ask(self._dialogue.prompt(view), self._limit_s, is_complete)
        self._limit_s = self._later_limit_s
        self._output_bytes += len(conversation.received)
        if self._output_bytes > MAX_MATCH_OUTPUT_BYTES:
            failure = Failure(Fault.INVALID, f"wrote over {MAX_MATCH_OUTPUT_BYTES >> 20} MiB in one match")
        self._transcript.outputs.append(conversation.received.decode(RAW_BYTES))
        self._stderr.end_turn(failed=failure is not None)
        if failure:
            if reply != Reply.INCOMPLETE:  # The reply does not count, so the replay must not hold it.
                action[:] = np.zeros_like(action)
                self._transcript.outputs[-1] = ""
            self.close(at_once=True)
        elif reply == Reply.INVALID:
            quoted = conversation.received[:QUOTED_CHARACTERS].decode(errors="replace")
            failure = Failure(
                Fault.INVALID, f"replied {quoted!r}" if quoted else "a surplus line was no reply"
            )
            self.close()
        return failure

    def close(self, *, at_once: bool = False) -> None:
        if not self._running:
            return
        self._running = False
        clock = self._conversation.clock
        self._transcript.core_wait_ms = round(clock.core_wait_s * 1000)
        self._record.starvation = max(self._record.starvation, clock.starvation())
        with self._cleanup:
            if not at_once:
                self._conversation.settle()
            self._conversation.close()
        self._stderr.end_match()
