"""Plays a CodinGame SDK game: its referee in a warm JVM, and its bots in our sandbox, on our clock."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Final

from matchyard.errors import RefereeError
from matchyard.replays import ExternalReplay, Transcript
from matchyard_arena.bots import Bot
from matchyard_arena.external.jvm import Blocks, Jvm, block
from matchyard_arena.external.referee import Ruling, TimedReferee, ruling_by_scores, time_limit_s
from matchyard_arena.external.sdk_seat import Seat
from matchyard_arena.players.interface import MatchRecord
from matchyard_arena.progress import Tick
from matchyard_arena.tags import Tags

NEXT_REQUEST: Final = block("GET_GAME_INFO", [])
DISQUALIFIED: Final = -1
MAX_REASON_CHARACTERS: Final = 200


class SdkReferee(TimedReferee):
    _jvm: Jvm | None = None

    def play_once(self, bots: Sequence[Bot], seed: int, tick: Tick) -> tuple[float, Ruling]:
        self.spec.check_seats(len(bots))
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
                        Seat(
                            running.enter_context(self.arena.sandboxes.running(bot)),
                            record,
                            index,
                            timed=bot.timed,
                        )
                    )
                    running.callback(seats[-1].close)
                frames = self._converse(self._jvm, opening, seats, time_limit_s(self.spec, bots), tick)
            return record.starvation, self._ruling(bots, frames, record, self._jvm.take_log())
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

    def _converse(
        self, jvm: Jvm, request: bytes, seats: Sequence[Seat], limit_s: float, tick: Tick
    ) -> list[Blocks]:
        frames, turn, timed, deadline = [], 0, False, time.monotonic() + limit_s
        while "SCORES" not in (frame := jvm.ask(request + NEXT_REQUEST)):
            frames.append(frame)
            timed |= "MONITORING" in frame  # From SDK 4.7, a reply starts with the time that it took.
            turn += _is_key(frame)
            index, line_count, limit_ms = map(int, frame["NEXT_PLAYER_INFO"])
            seat = seats[index]
            lines = seat.ask(frame["NEXT_PLAYER_INPUT"], line_count, limit_ms, turn)
            if lines is None:
                request = block("SET_PLAYER_TIMEOUT", [])
            else:
                request = block("SET_PLAYER_OUTPUT", [str(seat.last_reply_ms)] * timed + lines)
            frame["reply"] = lines or []
            if time.monotonic() > deadline:
                raise RefereeError(f"The match took more than {limit_s:g} s, the option time_limit_s.")
            tick()
        return [*frames, frame]

    def _ruling(self, bots: Sequence[Bot], frames: list[Blocks], record: MatchRecord, log: str) -> Ruling:
        scores = [int(line.split()[1]) for line in frames[-1]["SCORES"]]
        ruling = ruling_by_scores(scores, negative_is_fault=False)
        for index, seat in enumerate(record.seats):
            if not seat.fault and scores[index] == DISQUALIFIED and self.spec.negative_is_fault:
                seat.fault = _disqualification(frames, index)
        ruling.faults = [seat.fault for seat in record.seats]
        ruling.turns = sum(map(_is_key, frames[:-1]))
        ruling.facts, ruling.seat_facts = record.tags.match, record.tags.seats
        ruling.outputs = ["".join(seat.outputs) for seat in record.seats]
        firsts = {frame["NEXT_PLAYER_INFO"][0]: frame["NEXT_PLAYER_INPUT"] for frame in reversed(frames[:-1])}
        ruling.opening = ["\n".join(firsts[seat]) for seat in sorted(firsts)]
        summaries = "".join(f"{line}\n" for frame in frames for line in frame.get("SUMMARY", []))
        ruling.replay = ExternalReplay(
            log=summaries + log,
            stderr=["".join(seat.stderr) for seat in record.seats],
            inputs=[_input(frames, seat) if bot.keeps_input else "" for seat, bot in enumerate(bots)],
            file_name="game.json",
            file_text=json.dumps(_game_result(frames, scores, record)),
        )
        return ruling


def _input(frames: list[Blocks], seat: int) -> str:
    return "".join(
        f"{line}\n" for frame in frames if _asks(frame, seat) for line in frame["NEXT_PLAYER_INPUT"]
    )


def _disqualification(frames: list[Blocks], seat: int) -> str | None:
    """A game that throws a bot out says why in a tooltip. Without one, its score is only a score."""
    last = max(
        (number for number, frame in enumerate(frames) if _asks(frame, seat) and frame["reply"]), default=0
    )
    turn = sum(map(_is_key, frames[: last + 1]))
    for frame in reversed(frames[last + 1 :]):
        tooltips = frame.get("TOOLTIP", [])
        for text, whose in zip(tooltips[::2], tooltips[1::2], strict=False):
            if whose == str(seat):
                return f"error: the referee disqualified it: {text[:MAX_REASON_CHARACTERS]} (turn {turn})"
    return None


def _game_result(frames: list[Blocks], scores: list[int], record: MatchRecord) -> dict[str, object]:
    """The match as the SDK writes it, with each bot's input too.

    Stderr is for each bot's owner, so in its place stands how much of it came in each frame.
    """

    def text(lines: list[str]) -> str:
        return "".join(f"{line}\n" for line in lines)

    def by_seat(value: Callable[[Blocks, int], object]) -> dict[str, list[object]]:
        """Like the SDK, with an entry in front for the time before the first frame."""
        return {
            str(seat): [None, *(value(frame, seat) if _asks(frame, seat) else None for frame in frames[:-1])]
            for seat in range(len(scores))
        }

    seats = [str(seat) for seat in range(len(scores))]
    stderr = [iter(seat.stderr) for seat in record.seats]
    return {
        "agents": [{"index": int(seat), "agentId": int(seat), "name": f"Player {seat}"} for seat in seats],
        "ids": {seat: int(seat) for seat in seats},
        "scores": dict(zip(seats, scores, strict=True)),
        "views": [text(frame["VIEW"]) for frame in frames],
        "summaries": [text(frame.get("SUMMARY", [])) for frame in frames],
        "inputs": by_seat(lambda frame, _: text(frame["NEXT_PLAYER_INPUT"])),
        "outputs": by_seat(lambda frame, _: text(frame["reply"])) | {"referee": [""] * len(frames)},
        "errors": {seat: [None] * len(frames) for seat in (*seats, "referee")},
        "errorLengths": by_seat(
            lambda frame, seat: len(next(stderr[seat])) if int(frame["NEXT_PLAYER_INFO"][1]) else 0
        ),
        "uinput": [text(frames[-1].get("UINPUT", []))],
        "tooltips": [],
    }


def _is_key(frame: Blocks) -> bool:
    """Whether a frame opens one of the turns that the viewer shows."""
    return any(line.startswith("KEY_FRAME") for line in frame["VIEW"][:1])


def _asks(frame: Blocks, seat: int) -> bool:
    return frame.get("NEXT_PLAYER_INFO", [""])[0] == str(seat)
