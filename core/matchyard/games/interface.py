"""What a game provides. Everything else in Matchyard reaches a game through these classes alone.

    Matches --views--> what one seat may know --Dialogue--> the official text, for programs
                                              --Features--> tensors and masks, for networks

A *slot* is one match's place in a batch. A *lane* is one seat of one slot as a player sees it: the
row of that player's memory. A lane's memory starts afresh whenever its view has `turn` 0.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, Final, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from matchyard.errors import InvalidInputError
from matchyard.games.training import Training
from matchyard.validation import Settings, validate

Records: TypeAlias = NDArray[np.void]
Indices: TypeAlias = NDArray[np.int64]
Tensors: TypeAlias = dict[str, NDArray[Any]]
Options = TypeVar("Options", bound=Settings)

# Every view starts with these. `match_id` is opaque, differs between seats, and is written by the
# match loop. `turn` counts the replies that this seat has given so far.
VIEW_HEADER: Final = [("match_id", np.uint64), ("turn", np.int32), ("seat", np.int32)]


def blank_records(count: int, dtype: np.dtype[np.void]) -> Records:
    """As `np.zeros`, which first walks every nested field: that takes longer than a turn's rules."""
    return np.ndarray(count, dtype, bytearray(count * dtype.itemsize))


class Fault(IntEnum):
    """A bot's own failure. The game's rules decide what it costs."""

    NONE = 0
    CRASH = 1
    TIMEOUT = 2
    INVALID = 3


class Reply(IntEnum):
    """What a bot's output so far amounts to."""

    INCOMPLETE = 0
    COMPLETE = 1
    INVALID = 2


@dataclass(frozen=True)
class Outcomes:
    """How some matches ended. The first axis follows the slots that were asked for."""

    scores: NDArray[np.int64 | np.float64]  # (matches, seats)
    ranks: NDArray[np.int64]  # (matches, seats); 1 is best, and ties share a rank
    turns: NDArray[np.int64]  # (matches,)
    facts: Mapping[str, NDArray[np.int64]]  # About the map, such as its size; each (matches,)
    behaviour: NDArray[np.float64]  # (matches, seats, len(Game.behaviour_names))


@dataclass(frozen=True)
class Step:
    """What `Matches.step` was given for one match, by seat."""

    actions: Records
    faults: NDArray[np.uint8]  # As they were before the step


class Matches(ABC):
    """A batch of matches in lockstep. Every slot is finished until it is reset."""

    def __init__(self, size: int, seats: int) -> None:
        # Who must act in the next step. A slot in which nobody is asked is finished.
        self.asked: NDArray[np.bool_] = np.zeros((size, seats), np.bool_)
        # Each seat's Fault. The caller writes it before a step, and the step adds illegal actions.
        self.faults: NDArray[np.uint8] = np.zeros((size, seats), np.uint8)

    @abstractmethod
    def reset(self, slots: Indices, seeds: Indices) -> None:
        """Start a new match in each slot, and clear its faults."""

    @abstractmethod
    def views(self, slots: Indices, seats: Indices) -> Records:
        """A new array with one view for each (slot, seat). It holds nothing that the seat may not know."""

    @abstractmethod
    def step(self, actions: Records) -> None:
        """Play one turn of every unfinished match; `actions` is (size, seats).

        Actions come from untrusted policies, so any bytes must be safe. A seat that has just faulted
        has an action of zeros, or what `Dialogue.parse` left of an invalid reply.
        """

    @abstractmethod
    def outcomes(self, slots: Indices) -> Outcomes:
        """The results of finished slots, or the standing of unfinished ones."""

    @abstractmethod
    def frame(self, slot: int) -> dict[str, Any]:
        """The whole state as JSON values, for the viewer. It has at least `scores`, by seat.

        A replay asks once after the reset and once after each step, so a frame may hold only what
        changed since the one before.
        """

    def offence(self, slot: int, seat: int) -> str | None:
        """What was illegal in an action that a step faulted, such as "it spawned twice in one turn"."""
        return None

    def potentials(self) -> NDArray[np.float64]:
        """How well each seat stands, (size, seats). Training rewards changes in it."""
        return self.outcomes(np.arange(len(self.asked))).scores.astype(np.float64)

    def search(self, lanes: Indices, simulations: int, streams: NDArray[np.uint64]) -> Indices:
        """If the game has `search_moves`: the action that a search finds from what each lane may know."""
        raise NotImplementedError

    def film(self) -> None:  # noqa: B027
        """Called before the reset of a replay's one slot, for a game whose frames are costly to prepare."""

    def close(self) -> None:  # noqa: B027
        """The batch will not be used again."""


class Dialogue(ABC):
    """One seat's text protocol in one match. Each `view` and `action` is an array of one record."""

    @abstractmethod
    def prompt(self, view: Records) -> bytes:
        """What the bot reads now; on turn 0 that includes the opening text."""

    @abstractmethod
    def parse(self, view: Records, pending: bytearray, action: Records) -> Reply:
        """Read one reply from the front of `pending` into the zeroed `action`.

        Unless the reply is incomplete, delete its bytes from `pending`: the rest is for later turns.
        An incomplete reply changes nothing.
        """

    @abstractmethod
    def phrase(self, view: Records, action: Records) -> bytes:
        """A reply that has the same effect as `action`, so that any player's match has a text replay."""


@dataclass(frozen=True)
class Contract:
    """The tensors of a game's ONNX policies. All are float32, and shapes leave out the batch axis."""

    version: int
    inputs: Mapping[str, tuple[int, ...]]
    outputs: Mapping[str, tuple[int, ...]]  # Logits: the last axis lists the choices


class Features(ABC):
    """Stands between views and a network, with a memory for each lane."""

    @abstractmethod
    def encode(self, views: Records, lanes: Indices) -> Tensors:
        """The contract's inputs. Call it once a turn for each lane: it updates the memory."""

    def encode_into(self, views: Records, lanes: Indices, tensors: Tensors) -> None:
        """As `encode`, over whatever these contiguous arrays hold. Overriding it saves a copy."""
        for name, tensor in self.encode(views, lanes).items():
            tensors[name][...] = tensor

    @abstractmethod
    def masks(self, views: Records, lanes: Indices) -> Tensors:
        """After `encode`: for each of the contract's outputs, which choices training may sample."""

    @abstractmethod
    def actions(self, views: Records, lanes: Indices, choices: Tensors) -> Records:
        """After `encode`: the actions for sampled choices, each shaped as its output less the last axis."""

    @abstractmethod
    def best_actions(self, views: Records, lanes: Indices, logits: Tensors) -> Records:
        """After `encode`: the actions that a network with these outputs takes in a rated match."""


class Game(ABC, Generic[Options]):
    """A game's traits, and the way to its kernels. Importing one stays cheap: methods import numba lazily."""

    name: str
    title: str
    rules_version: int
    options_model: type[Options]
    seat_counts: tuple[int, ...]
    default_seats: int
    seeds: range  # Every seed that the rules accept; all fit a signed 64-bit integer
    first_reply_ms: int
    reply_ms: int
    view_dtype: np.dtype[np.void]
    action_dtype: np.dtype[np.void]
    # The first is always "action_spread": exp of the entropy of the seat's actions over the match.
    behaviour_names: tuple[str, ...]
    batch_size: int = 256  # The most matches worth holding in one batch
    opening_steps: int = 0  # Steps before the first turn, such as an exchange of names
    contract: Contract | None = None  # None if networks cannot play
    training: Training = Training()  # What the trainer does differently here
    viewer: Path | None = None  # The ES module that draws frames
    replay_suffix: str | None = None  # Of the game's official replay files, if it has any
    hidden: bool = False  # Whether a seat must act without knowing the whole state
    simultaneous: bool = False  # Whether seats choose at the same time
    mirrored: bool = False  # Whether seats start alike, so that swapping them tends to repeat the match
    amounts: bool = False  # Whether it matters by how much an episode is won, as in poker
    hands: int = 1  # The episodes of a match, whose scores are summed
    opening_moves: int = 0  # Seeded random moves that start each episode
    is_users_code: bool = False  # Whether its name can point at any module or file, which takes an admin
    default_temperature: float = 0.0  # Of a network that was entered without one

    @abstractmethod
    def matches(self, options: Options, seats: int, size: int) -> Matches:
        """An empty batch of `size` slots."""

    @abstractmethod
    def dialogue(self, options: Options) -> Dialogue:
        """The protocol for one seat of one new match."""

    def features(self, options: Options, lanes: int) -> Features:
        """Features with memory for `lanes` lanes."""
        raise InvalidInputError(f"{self.title} has no features, so ONNX policies cannot play it.")

    def editions(self) -> Sequence["Game[Options]"]:
        """The game once for each version of its features, oldest first. All play the same matches."""
        return (self,)

    def search_moves(self) -> float | None:
        """The moves that a seat plays out in a match for each simulation of `Matches.search`, if any."""
        return None

    def has_choices(self) -> bool:
        """Whether its views have a `mask` of numbered actions, as `matchyard.games.choices` describes."""
        return False

    def official_replay(
        self, options: Options, seed: int, names: Sequence[str], steps: Sequence[Step]
    ) -> bytes:
        """A match as a file for the game's official viewer."""
        raise InvalidInputError(f"{self.title} has no replay format of its own.")

    def setup(self, options: Mapping[str, object] | None = None, seats: int | None = None) -> "Setup":
        """Check options and a number of seats as a user gave them."""
        seats = self.default_seats if seats is None else seats
        if seats not in self.seat_counts:
            allowed = " or ".join(map(str, self.seat_counts))
            raise InvalidInputError(f"{self.title} is for {allowed} bots, not {seats}.")
        return Setup(self, validate(self.options_model, options or {}, f"Options of {self.name}"), seats)


@dataclass(frozen=True)
class Setup:
    """A game with its options and number of seats: all that a match needs but a seed and players."""

    game: Game[Any]
    options: Settings
    seats: int

    def matches(self, size: int) -> Matches:
        return self.game.matches(self.options, self.seats, size)

    def dialogue(self) -> Dialogue:
        return self.game.dialogue(self.options)

    def features(self, lanes: int) -> Features:
        return self.game.features(self.options, lanes)

    def with_features(self, version: int | None) -> "Setup":
        """The same matches, as networks of this version of the features see them. None means the first."""
        for game in self.game.editions():
            if version is None or (game.contract and game.contract.version == version):
                return Setup(game, self.options, self.seats)
        raise InvalidInputError(f"{self.game.title} has no version {version} of its features.")

    def with_newest_features(self) -> "Setup":
        return Setup(self.game.editions()[-1], self.options, self.seats)
