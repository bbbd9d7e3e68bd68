"""What the adapter of a library provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matchyard.errors import InvalidInputError

MOST_SEATS: Final = 4
TEXT_BYTES: Final = 16_384


class Library(NamedTuple):
    title: str
    distribution: str  # Its version is the version of the rules
    adapter: str  # The Environment class, in the module that is named as the library is
    imports: bool = False  # Whether its games are named by their Python modules
    searches: bool = False  # Whether that class has `can_search(target)`


# Each key is the prefix of its games' names, and the name of the extra that installs it.
LIBRARIES: Final = {
    "openspiel": Library("OpenSpiel", "open_spiel", "OpenSpiel", searches=True),
    "pettingzoo": Library("PettingZoo", "pettingzoo", "PettingZoo", imports=True),
}


@dataclass(frozen=True)
class Source:
    """All that it takes to open an environment."""

    library: str
    target: str  # A game's name, a module or a file
    parameters: dict[str, Any] = field(default_factory=dict, hash=False)
    seats: int | None = None

    @property
    def adapter(self) -> Any:
        return getattr(import_module(f"{__package__}.{self.library}"), LIBRARIES[self.library].adapter)

    def open(self) -> "Environment":
        environment: Environment = self.adapter(self.target, self.parameters, self.seats)
        if (seats := environment.layout.seats) > MOST_SEATS:
            raise InvalidInputError(f"It has {seats} seats, and a match has at most {MOST_SEATS}.")
        return environment

    def can_search(self) -> bool:
        """With some parameters at least. It runs no game."""
        return LIBRARIES[self.library].searches and bool(self.adapter.can_search(self.target))


class Layout(NamedTuple):
    seats: int
    shape: tuple[int, ...] | None  # Of an observation. None if the game has only text to show.
    actions: int

    @property
    def view_dtype(self) -> np.dtype[np.void]:
        header = [
            ("match_id", np.uint64),
            *((name, np.int32) for name in ("turn", "seat", "hand", "hand_turn")),
        ]
        seen = ("text", f"S{TEXT_BYTES}") if self.shape is None else ("observation", np.float32, self.shape)
        return np.dtype([*header, seen, ("mask", np.bool_, (self.actions,))])


class Turn(NamedTuple):
    """What some episodes ask for now. All but `returns` have an entry for each seat that must act."""

    rows: NDArray[np.int64]  # Places among the slots that were looked at
    seats: NDArray[np.int64]
    masks: NDArray[np.bool_]
    seen: NDArray[Any] | None  # Flat observations or texts, if they were wanted
    returns: NDArray[np.float64]  # So far, (slots, seats)


class Environment(ABC):
    """Any number of episodes of one game, each in a numbered slot.

    It is made from a `Source`'s target, parameters and seats, and raises InvalidInputError if they will not
    do. A trait is None where the library does not tell: random play then finds it out.
    """

    parameters: dict[str, Any]  # In the library's own types
    layout: Layout
    simultaneous: bool
    hidden: bool | None = None
    chance: bool | None = None
    competitive: bool | None = None
    amounts: bool = False  # Random play may still find that it has them.
    searchable: bool = False  # Whether it has `search`
    most_episodes: int = 256  # At once
    slow: bool = False  # Whether even a short episode takes a good part of a second
    reseeds: bool = False  # Set for one that draws from Python's or NumPy's global generator
    filming: bool = False  # Set before a reset, if that episode will be rendered
    note_progress: Callable[[], object] = staticmethod(lambda: None)  # Tells a watchdog that it does not hang

    @abstractmethod
    def reset(self, slots: list[int], seeds: list[int]) -> None:
        """Start an episode in each slot. Seeds fit 31 bits."""

    @abstractmethod
    def look(self, slots: list[int], *, observe: bool) -> Turn:
        """Called once after each reset and step. It plays on to the next decision, if need be."""

    @abstractmethod
    def step(self, slots: list[int], asked: NDArray[np.bool_], actions: NDArray[np.int32]) -> None:
        """Both arrays are (slots, seats). Every asked seat's action is legal."""

    @abstractmethod
    def render(self, slot: int) -> dict[str, str]:
        """The library's own drawing: `text`, or a `picture` as a PNG in base64."""

    def action_name(self, slot: int, seat: int, action: int) -> str:
        return str(action)

    def glimpse(self, slot: int) -> list[bytes]:
        """What each seat observes now, asked or not. It is needed only if `hidden` is None."""
        raise NotImplementedError

    def search(self, slot: int, simulations: int, seed: int) -> int:
        """The action that a tree search finds for the seat to move, from what that seat may know."""
        raise NotImplementedError
