"""Plays a Kaggle simulation game: the library in a warm sandbox, and each agent in another, on our clock."""

import json
import math
import time
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Final

from matchyard.errors import MachineError, RefereeError
from matchyard.games.interface import Fault
from matchyard.replays import ExternalReplay, Transcript
from matchyard.results import digest_of
from matchyard.viewer.kaggle import EPISODE_NAME
from matchyard.wire.bots import BotKind
from matchyard.wire.referees import RefereeCommand
from matchyard_arena.arena import Arena
from matchyard_arena.bots import NO_LIMIT_S, Bot
from matchyard_arena.conversation import Conversation, Failure
from matchyard_arena.external.kaggle_rules import START_LIMIT_S, referee_command
from matchyard_arena.external.referee import MAX_LOG_CHARACTERS, Ruling, TimedReferee, time_limit_s
from matchyard_arena.interpreters import interpreter
from matchyard_arena.players.interface import MatchRecord
from matchyard_arena.players.stderr import StderrLog
from matchyard_arena.progress import Tick
from matchyard_arena.sandbox.messages import MEBIBYTE, Limits
from matchyard_arena.tags import Tags

LIMITS: Final = Limits(memory_mb=4096, processes=256)
MOST_WARM_AGENTS: Final = 16
MAX_EPISODE_BYTES: Final = 192 * MEBIBYTE
STATUS_FAULTS: Final = {
    "INVALID": "invalid: the game refused its action",
    "TIMEOUT": "timeout: its time bank ran out",
}


class _Host:
    """A warm sandboxed Python that answers in lines."""

    def __init__(self, arena: Arena, bot: Bot, most_bytes: int = MEBIBYTE) -> None:
        self.seeds: set[int] = set()
        self.log: StderrLog | None = None
        self.unheard = bytearray()  # Its stderr while no match listens
        self._cleanup = ExitStack()
        process = self._cleanup.enter_context(arena.sandboxes.running(bot, LIMITS))
        self.conversation = Conversation(process, self._hear, metered=True, most_bytes=most_bytes)

    def ask(self, request: bytes, limit_s: float) -> bytes | Failure:
        """The next line."""
        pending = self.conversation.pending
        must_wait = request or b"\n" not in pending
        if must_wait and (
            failure := self.conversation.ask(request, limit_s, lambda: pending.endswith(b"\n"))
        ):
            self.conversation.process.kill()
            self.conversation.drain_stderr()
            return failure
        end = pending.index(b"\n") + 1
        line = bytes(pending[:end])
        del pending[:end]
        return line

    def close(self) -> None:
        self._cleanup.close()

    def _hear(self, chunk: bytes) -> None:
        if self.log:
            self.log.add(chunk)
        else:
            self.unheard += chunk
            del self.unheard[:-MAX_LOG_CHARACTERS]


class KaggleReferee(TimedReferee):
    def __init__(self, arena: Arena, spec: RefereeCommand, folder: Path) -> None:
        super().__init__(arena, spec, folder)
        self._library: _Host | None = None
        self._agents: OrderedDict[tuple[Bot, int], _Host] = OrderedDict()  # By bot and seat, oldest first
        self._awake: set[_Host] = set()

    def play_once(self, bots: Sequence[Bot], seed: int, tick: Tick) -> tuple[float, Ruling]:
        record = MatchRecord([Transcript() for _ in bots], Tags(len(bots)))
        try:
            configuration = self._tell(b"%d %d\n" % (seed, len(bots)))
            seats = [_Seat(self._agent(bot, seat, seed), bot, record, seat) for seat, bot in enumerate(bots)]
            for seat in seats:
                seat.begin(seed, configuration)
            self._converse(seats, time_limit_s(self.spec, bots), tick)
            outcome, episode = json.loads(self._tell(b"")), self._tell(b"").decode()
        except BaseException:
            self.close()  # It is in the middle of a match.
            raise
        for index, seat in enumerate(seats):
            seat.end()
            if record.seats[index].fault:
                self._drop((bots[index], index))
        return record.starvation, _ruling(outcome, episode, seats, record)

    def rest(self) -> None:
        while self._awake:
            self._awake.pop().conversation.process.pause()

    def close(self) -> None:
        with ExitStack() as stack:
            for host in filter(None, [self._library, *self._agents.values()]):
                stack.callback(host.close)
            self._library, self._agents, self._awake = None, OrderedDict(), set()

    def _converse(self, seats: Sequence["_Seat"], limit_s: float, tick: Tick) -> None:
        request, turn, deadline = b"", 0, time.monotonic() + limit_s
        while count := int(self._tell(request)):
            request, turn = b"", turn + 1
            for _ in range(count):
                seat, seconds, observation = self._tell(b"").split(b" ", 2)
                request += seat + seats[int(seat)].answer(observation, float(seconds), turn)
            if time.monotonic() > deadline:
                raise RefereeError(f"The match took more than {limit_s:g} s.")
            tick()

    def _tell(self, request: bytes) -> bytes:
        if self._library is None:
            tools = interpreter(self.spec.python).tools
            command, variables = tuple(referee_command(self.spec)), tuple(tools.environment.items())
            bot = Bot(
                "Kaggle", BotKind.PROGRAM, command=command, readable=tools.readable, variables=variables
            )
            self._library = _Host(self.arena, bot, MAX_EPISODE_BYTES)
            if (version := json.loads(self._tell(b""))["version"]) != self.spec.version:
                raise MachineError(f"kaggle-environments {version} is installed, not {self.spec.version}.")
        answer = self._wake(self._library).ask(request, START_LIMIT_S)
        if isinstance(answer, Failure):
            raise RefereeError(
                f"The game failed: {answer.detail}.", self._library.unheard.decode(errors="replace")
            )
        return answer

    def _agent(self, bot: Bot, seat: int, seed: int) -> _Host:
        """A process that had played this seed would know what the game hides."""
        key = bot, seat
        if key in self._agents and not bot.builtin and seed in self._agents[key].seeds:
            self._drop(key)
        if key not in self._agents:
            if len(self._agents) >= MOST_WARM_AGENTS:
                self._drop(next(iter(self._agents)))
            self._agents[key] = _Host(self.arena, bot)
        self._agents.move_to_end(key)
        return self._wake(self._agents[key])

    def _wake(self, host: _Host) -> _Host:
        if host not in self._awake:
            host.conversation.process.resume()
            self._awake.add(host)
        return host

    def _drop(self, key: tuple[Bot, int]) -> None:
        self._awake.discard(host := self._agents.pop(key))
        host.close()


class _Seat:
    """One agent in one match."""

    def __init__(self, host: _Host, bot: Bot, record: MatchRecord, index: int) -> None:
        self.turns: list[int] = []  # In which it was asked
        self.inputs: list[bytes] = []
        self._host, self._bot, self._record, self._index = host, bot, record, index
        self._transcript, self._log = record.seats[index], StderrLog(record, index)
        self._opening = b""
        self._failure: Failure | None = None

    def begin(self, seed: int, configuration: bytes) -> None:
        self._host.log = self._log
        if not self._host.seeds and isinstance(answer := self._host.ask(b"", START_LIMIT_S), Failure):
            self._failure = answer
        self._host.seeds.add(seed)
        self._host.conversation.clock.forget_starvation()
        # The game's own agents draw their chance from the match. An upload could find the seed from that.
        self._opening = b"!%d %s" % (digest_of(seed, self._index) if self._bot.builtin else 0, configuration)

    def answer(self, observation: bytes, limit_s: float, turn: int) -> bytes:
        """The rest of a line for the library: the seconds that it took, and its action."""
        self._host.conversation.pending.clear()
        request, self._opening = self._opening + observation, b""
        answer = self._failure or self._host.ask(request, limit_s if self._bot.timed else NO_LIMIT_S)
        self.turns.append(turn)
        if self._bot.keeps_input or not self.inputs:
            self.inputs.append(observation)
        self._log.end_turn(failed=isinstance(answer, Failure))
        if isinstance(answer, Failure):
            self._failure, self._transcript.fault = answer, self._transcript.fault or answer.in_turn(turn)
            return b" 0 TIMEOUT\n" if answer.fault is Fault.TIMEOUT else b" 0 ERROR\n"
        text = answer.decode("ascii", "backslashreplace").replace("\r", " ")
        self._transcript.outputs.append(text)
        seconds = min(self._host.conversation.clock.charged_s(), limit_s) if self._bot.timed else 0
        return b" %f %s" % (seconds, text.encode())

    def end(self) -> None:
        self._log.end_match()
        self._host.log = None
        self._record.starvation = max(self._record.starvation, self._host.conversation.clock.starvation())


def _ruling(outcome: dict[str, Any], episode: str, seats: Sequence[_Seat], record: MatchRecord) -> Ruling:
    """An agent that failed has no reward, and is last."""
    rewards = outcome["rewards"]
    faults = [
        seat.fault or (own and f"{STATUS_FAULTS.get(own[0], 'error: reported by the game')} (turn {own[1]})")
        for seat, own in zip(record.seats, outcome["faults"], strict=True)
    ]
    lengths = [
        dict(zip(seat.turns, map(len, own.stderr), strict=True))
        for seat, own in zip(seats, record.seats, strict=True)
    ]
    inputs = [b"".join(seat.inputs).decode() for seat in seats]
    return Ruling(
        standing=[math.inf if reward is None else -reward for reward in rewards],
        faults=faults,
        scores=[reward or 0 for reward in rewards],
        turns=outcome["turns"],
        facts=record.tags.match,
        seat_facts=record.tags.seats,
        replay=ExternalReplay(
            stderr=["".join(seat.stderr) for seat in record.seats],
            inputs=inputs,
            file_name=EPISODE_NAME,
            file_text=f'{episode.rstrip().removesuffix("}")}, "errorLengths": {json.dumps(lengths)}}}',
        ),
        outputs=["".join(seat.outputs) for seat in record.seats],
        opening=[text.partition("\n")[0] for text in inputs],
    )
