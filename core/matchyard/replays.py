"""A replay holds what each bot wrote. Everything else about the match is simulated again on demand."""

import base64
import binascii
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Final, Literal, TypeAlias

import numpy as np
import zstandard
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from matchyard.errors import ConflictError, InvalidInputError
from matchyard.games.interface import Dialogue, Fault, Matches, Records, Reply, Setup, Step
from matchyard.games.registry import find_game

MAX_REPLAY_BYTES: Final = 256 * 1024 * 1024
# Maps each byte to one character and back, so that JSON carries a bot's bytes exactly.
RAW_BYTES: Final = "latin-1"


class Transcript(BaseModel):
    """One seat's side of a match. The lists have an entry for each time that it was asked."""

    outputs: list[str] = Field(default_factory=list)  # As they arrived, in RAW_BYTES
    stderr: list[str] = Field(default_factory=list)
    fault: str | None = None
    core_wait_ms: int = 0  # How long the bot was ready to run while others held every core


class Replay(BaseModel):
    """A match of a game whose rules Matchyard has."""

    kind: Literal["game"] = "game"
    game: str
    rules_version: int
    options: dict[str, Any]
    seed: int
    scores: list[float]
    seats: list[Transcript]


class ExternalReplay(BaseModel):
    """What is left of an external referee's match, which cannot be simulated again."""

    kind: Literal["external"] = "external"
    log: str = ""  # What the referee printed
    stderr: list[str] = Field(default_factory=list)  # By seat, where the referee tells
    inputs: list[str] = Field(default_factory=list)  # By seat, for bots that ask for theirs to be kept
    file_name: str | None = None  # The referee's own replay
    file_text: str | None = None


AnyReplay: TypeAlias = Replay | ExternalReplay
_ANY_REPLAY: Final = TypeAdapter[AnyReplay](Annotated[AnyReplay, Field(discriminator="kind")])


@dataclass(frozen=True, slots=True)
class Exchange:
    """What one seat read and wrote in one step."""

    input: str
    output: str
    stderr: str


@dataclass
class Playback:
    """A simulated replay. `exchanges[seat][t]` led from `frames[t]` to `frames[t + 1]`."""

    setup: Setup
    frames: list[dict[str, Any]] = field(default_factory=list)
    exchanges: list[list[Exchange | None]] = field(default_factory=list)  # None: that seat was not asked


def encode_replay(replay: AnyReplay) -> str:
    return base64.b64encode(zstandard.compress(replay.model_dump_json().encode(), 1)).decode()


def decode_replay(text: str) -> AnyReplay:
    try:
        with zstandard.ZstdDecompressor().stream_reader(base64.b64decode(text)) as reader:
            return _ANY_REPLAY.validate_json(reader.read(MAX_REPLAY_BYTES))
    except (binascii.Error, zstandard.ZstdError, ValidationError) as error:
        raise InvalidInputError("The replay is damaged.") from error


def simulate(replay: Replay, setup: Setup | None = None) -> Playback:
    """Play the bots' outputs through the rules again. Refuse a replay that ends with other scores.

    Give the `setup` of a library's game, or else its code runs in this process.
    """
    setup, matches = _begin(replay, setup)
    playback = Playback(setup, [matches.frame(0)], [[] for _ in replay.seats])
    for _, exchanges in _steps(replay, setup, matches):
        playback.frames.append(matches.frame(0))
        for earlier, exchange in zip(playback.exchanges, exchanges, strict=True):
            earlier.append(exchange)
    matches.close()
    return playback


def official_replay(replay: Replay, names: Sequence[str]) -> bytes:
    """The match in its game's own format, if the game has a `replay_suffix`."""
    setup, matches = _begin(replay)
    steps = [step for step, _ in _steps(replay, setup, matches)]
    return setup.game.official_replay(setup.options, replay.seed, names, steps)


def _begin(replay: Replay, setup: Setup | None = None) -> tuple[Setup, Matches]:
    game = find_game(replay.game)
    if game.rules_version != replay.rules_version:
        raise ConflictError(
            f"This match was played under version {replay.rules_version} of the rules of {game.title}, "
            f"and version {game.rules_version} is installed."
        )
    setup = setup or game.setup(replay.options, len(replay.seats))
    if replay.seed not in game.seeds:
        raise InvalidInputError(f"The replay's seed, {replay.seed}, is not one of {game.title}.")
    matches = setup.matches(1)
    matches.film()
    matches.reset(np.zeros(1, np.int64), np.array([replay.seed], np.int64))
    return setup, matches


def _steps(replay: Replay, setup: Setup, matches: Matches) -> Iterator[tuple[Step, list[Exchange | None]]]:
    """Yield after each step what went into it."""
    slot = np.zeros(1, np.int64)
    seats = [_ReplayedSeat(setup.dialogue(), transcript) for transcript in replay.seats]
    while matches.asked.any():
        actions = np.zeros((1, setup.seats), setup.game.action_dtype)
        exchanges: list[Exchange | None] = [None] * setup.seats
        for seat in np.flatnonzero(matches.asked[0]).tolist():
            exchanges[seat], fault = seats[seat].answer(
                matches.views(slot, slot + seat), actions[0, seat : seat + 1]
            )
            if fault:
                matches.faults[0, seat] = fault
        step = Step(actions[0].copy(), matches.faults[0].copy())
        matches.step(actions)
        yield step, exchanges
    scores = matches.outcomes(slot).scores[0].tolist()
    if scores != replay.scores:
        raise ConflictError(f"This replay now ends with the scores {scores}, not {replay.scores}.")


class _ReplayedSeat:
    def __init__(self, dialogue: Dialogue, transcript: Transcript) -> None:
        self._dialogue = dialogue
        self._outputs, self._stderr = iter(transcript.outputs), iter(transcript.stderr)
        self._pending = bytearray()
        kind = (transcript.fault or "").partition(":")[0].upper()
        self._missing_reply = Fault.__members__.get(kind) or Fault.CRASH

    def answer(self, view: Records, action: Records) -> tuple[Exchange, Fault]:
        prompt = self._dialogue.prompt(view)
        self._pending += next(self._outputs, "").encode(RAW_BYTES, "replace")
        output = bytes(self._pending)
        reply = self._dialogue.parse(view, self._pending, action)
        if reply == Reply.INCOMPLETE:
            fault = self._missing_reply
        else:
            fault = Fault.INVALID if reply == Reply.INVALID else Fault.NONE
            output = output[: len(output) - len(self._pending)]
        return Exchange(prompt.decode(), output.decode(errors="replace"), next(self._stderr, "")), fault
