"""A replay holds what each bot wrote. Everything else about the match is simulated again on demand."""

import base64
import binascii
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Final, Literal, TypeAlias

import zstandard
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from matchyard.errors import ConflictError, InvalidInputError
from matchyard.games.registry import find_game

if TYPE_CHECKING:
    from matchyard.games.interface import Setup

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

    setup: "Setup"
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


def simulate(replay: Replay) -> Playback:
    """Play the bots' outputs through the rules again. Refuse a replay that ends with other scores."""
    import numpy as np

    from matchyard.games.interface import Fault, Reply

    game = find_game(replay.game)
    if game.rules_version != replay.rules_version:
        raise ConflictError(
            f"This match was played under version {replay.rules_version} of the rules of {game.title}, "
            f"and version {game.rules_version} is installed."
        )
    setup = game.setup(replay.options, len(replay.seats))
    slot = np.zeros(1, np.int64)
    matches = setup.matches(1)
    matches.reset(slot, np.array([replay.seed], np.int64))
    playback = Playback(setup, [matches.frame(0)], [[] for _ in replay.seats])
    dialogues = [setup.dialogue() for _ in replay.seats]
    unread = [bytearray() for _ in replay.seats]
    outputs = [iter(transcript.outputs) for transcript in replay.seats]
    stderr = [iter(transcript.stderr) for transcript in replay.seats]
    while matches.asked.any():
        actions = np.zeros((1, setup.seats), game.action_dtype)
        for seat, (dialogue, pending) in enumerate(zip(dialogues, unread, strict=True)):
            if not matches.asked[0, seat]:
                playback.exchanges[seat].append(None)
                continue
            view = matches.views(slot, slot + seat)
            prompt = dialogue.prompt(view)
            pending += next(outputs[seat], "").encode(RAW_BYTES, "replace")
            output = bytes(pending)
            reply = dialogue.parse(view, pending, actions[0, seat : seat + 1])
            if reply == Reply.INCOMPLETE:
                kind = (replay.seats[seat].fault or "").partition(":")[0].upper()
                matches.faults[0, seat] = Fault.__members__.get(kind, Fault.CRASH)
            else:
                output = output[: len(output) - len(pending)]
                if reply == Reply.INVALID:
                    matches.faults[0, seat] = Fault.INVALID
            exchange = Exchange(prompt.decode(), output.decode(errors="replace"), next(stderr[seat], ""))
            playback.exchanges[seat].append(exchange)
        matches.step(actions)
        playback.frames.append(matches.frame(0))
    scores = matches.outcomes(slot).scores[0].tolist()
    if scores != replay.scores:
        raise ConflictError(f"This replay now ends with the scores {scores}, not {replay.scores}.")
    return playback
