"""Plays a CodinGame SDK game: its referee in a warm JVM, and its bots in our sandbox, on our clock."""

import json
import re
import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Final

from matchyard.errors import RefereeError
from matchyard.games.interface import Fault
from matchyard.replays import ExternalReplay, Transcript
from matchyard_arena.bots import Bot
from matchyard_arena.conversation import Conversation, Failure
from matchyard_arena.external.jvm import Blocks, Jvm, block
from matchyard_arena.external.referee import ExternalReferee, Ruling, ruling_by_scores
from matchyard_arena.players.interface import MatchRecord
from matchyard_arena.players.programs import StderrLog
from matchyard_arena.progress import Tick
from matchyard_arena.sandbox.process import Process
from matchyard_arena.tags import Tags

MAX_REPLY_BYTES: Final = 10_000
LINE: Final = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n)")
# Java's Scanner ends a line at these too, which would let a bot write in the referee's protocol.
JAVA_LINE_ENDS: Final = dict.fromkeys(map(ord, "\x85\u2028\u2029"), " ")
NEXT_REQUEST: Final = block("GET_GAME_INFO", [])


class SdkReferee(ExternalReferee):
    _jvm: Jvm | None = None

    def play_match(self, bots: Sequence[Bot], seed: int, tick: Tick) -> list[Ruling]:
        self._jvm = self._jvm or Jvm(self.arena.sandbox, self.spec, self.folder)
        parameters = self.spec.parameters | {"seed": str(seed)}
        opening = block("INIT", [str(len(bots)), *(f"{name}={value}" for name, value in parameters.items())])
        record = MatchRecord([Transcript() for _ in bots], Tags(len(bots)))
        try:
            self._jvm.begin()
            with ExitStack() as running:
                seats = []
                for index, bot in enumerate(bots):
                    seats.append(
                        Seat(running.enter_context(self.arena.sandboxes.running(bot)), record, index)
                    )
                    running.callback(seats[-1].close)
                frames = self._converse(self._jvm, opening, seats, tick)
            return [self._ruling(frames, record, self._jvm.take_log())]
        except BaseException:
            self.close()  # It is in the middle of a match.
            raise

    def rest(self) -> None:
        if self._jvm:
            self._jvm.pause()

    def close(self) -> None:
        if self._jvm:
            jvm, self._jvm = self._jvm, None
            jvm.close()

    def _converse(self, jvm: Jvm, request: bytes, seats: Sequence["Seat"], tick: Tick) -> list[Blocks]:
        frames, timed, deadline = [], False, time.monotonic() + self.spec.time_limit_s
        while "SCORES" not in (frame := jvm.ask(request + NEXT_REQUEST)):
            frames.append(frame)
            timed |= "MONITORING" in frame  # From SDK 4.7, a reply starts with the time that it took.
            index, line_count, limit_ms = map(int, frame["NEXT_PLAYER_INFO"])
            seat = seats[index]
            lines = seat.ask(frame["NEXT_PLAYER_INPUT"], line_count, limit_ms)
            if lines is None:
                request = block("SET_PLAYER_TIMEOUT", [])
            else:
                request = block("SET_PLAYER_OUTPUT", [str(seat.last_reply_ms)] * timed + lines)
            frame["reply"] = lines or []
            if time.monotonic() > deadline:
                raise RefereeError(
                    f"The match took more than {self.spec.time_limit_s:g} s, the option time_limit_s."
                )
            tick()
        return [*frames, frame]

    def _ruling(self, frames: list[Blocks], record: MatchRecord, log: str) -> Ruling:
        scores = [int(line.split()[1]) for line in frames[-1]["SCORES"]]
        ruling = ruling_by_scores(scores, negative_is_fault=self.spec.negative_is_fault)
        ruling.faults = [
            seat.fault or scored for seat, scored in zip(record.seats, ruling.faults, strict=True)
        ]
        ruling.turns = max(len(seat.stderr) for seat in record.seats)
        ruling.facts, ruling.seat_facts = record.tags.match, record.tags.seats
        summaries = "".join(f"{line}\n" for frame in frames for line in frame.get("SUMMARY", []))
        ruling.replay = ExternalReplay(
            log=summaries + log,
            stderr=["".join(seat.stderr) for seat in record.seats],
            file_name="game.json",
            file_text=json.dumps(_game_result(frames, scores)),
        )
        return ruling


class Seat:
    """One bot, read as CodinGame reads it: a line ends at LF, CR or both."""

    def __init__(self, process: Process, record: MatchRecord, index: int) -> None:
        self.last_reply_ms = 0
        self._transcript = record.seats[index]
        self._stderr = StderrLog(record, index)
        self._conversation = Conversation(process, self._stderr.add)
        self._unsent = b""
        self._after_cr = False

    def ask(self, prompt: list[str], line_count: int, limit_ms: int) -> list[str] | None:
        """The bot's next lines, or None if they do not come."""
        self._unsent += "".join(f"{line}\n" for line in prompt).encode()
        self.last_reply_ms = 0
        if line_count == 0:
            return []
        lines: list[str] = []
        started = time.monotonic()
        text, self._unsent = self._unsent, b""
        failure = self._conversation.ask(text, limit_ms / 1000, lambda: self._take(line_count, lines))
        self.last_reply_ms = min(int((time.monotonic() - started) * 1000), limit_ms)
        self._stderr.end_turn()
        if failure is None and not lines:
            failure = Failure(Fault.INVALID, f"wrote {MAX_REPLY_BYTES:,} bytes without a whole reply")
        if failure and not self._transcript.fault:
            turn = len(self._transcript.stderr)
            self._transcript.fault = f"{failure.fault.name.lower()}: {failure.detail} (turn {turn})"
        return None if failure else lines

    def close(self) -> None:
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


def _game_result(frames: list[Blocks], scores: list[int]) -> dict[str, object]:
    """The match as the SDK's viewer reads it. It leaves out stderr, which is for each bot's owner."""

    def text(lines: list[str]) -> str:
        return "".join(f"{line}\n" for line in lines)

    seats = [str(seat) for seat in range(len(scores))]
    asked = [frame.get("NEXT_PLAYER_INFO", [""])[0] for frame in frames]
    outputs = {
        seat: [
            None,
            *(
                text(frame["reply"]) if who == seat else None
                for who, frame in zip(asked, frames[:-1], strict=False)
            ),
        ]
        for seat in seats
    }
    return {
        "agents": [{"index": int(seat), "agentId": int(seat), "name": f"Player {seat}"} for seat in seats],
        "ids": {seat: int(seat) for seat in seats},
        "scores": dict(zip(seats, scores, strict=True)),
        "views": [text(frame["VIEW"]) for frame in frames],
        "summaries": [text(frame.get("SUMMARY", [])) for frame in frames],
        "outputs": outputs | {"referee": [""] * len(frames)},
        "errors": {seat: [None] * len(frames) for seat in (*seats, "referee")},
        "uinput": [text(frames[-1].get("UINPUT", []))],
        "tooltips": [],
    }
