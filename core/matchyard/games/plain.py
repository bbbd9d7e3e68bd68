"""Games in plain Python: write one match, in text, and `PlainGame` makes a whole game of it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from matchyard.games.choices import ChoiceFeatures, choice_contract
from matchyard.games.interface import VIEW_HEADER, Dialogue, Features, Game, Matches, Setup
from matchyard.validation import Settings

Move = TypeVar("Move")


class PlainMatch(ABC, Generic[Move]):
    """One match. It is made from (options, seats, seed), and must draw all its chance from that seed."""

    @abstractmethod
    def asked(self) -> Sequence[int]:
        """The seats that reply next, all at the same time. None are once the match is over."""

    @abstractmethod
    def prompt(self, seat: int) -> str:
        """The lines that the seat reads now. This must change nothing."""

    @abstractmethod
    def read(self, seat: int, reply: str) -> Move:
        """The move that a reply stands for. Raise ValueError, with the reason, if it is illegal."""

    @abstractmethod
    def play(self, moves: Mapping[int, Move]) -> None:
        """Play one turn, given the move of each seat that was asked and has not faulted."""

    @abstractmethod
    def scores(self) -> Sequence[int]:
        """By seat, at any point of the match. Higher is better."""

    def reply_lines(self, seat: int) -> int:
        """How many lines the seat's next reply has: one or more."""
        return 1

    def goes_on_without(self, seat: int) -> bool:
        """Called when a seat faults, which ranks it last. To play on, stop asking it and return True."""
        return False

    def facts(self) -> Mapping[str, int]:
        """What a leaderboard can be filtered by, such as the map's size. Always give the same names."""
        return {}

    def frame(self) -> Mapping[str, Any]:
        """The state as JSON values, for the game's viewer."""
        return {}


class ObservedMatch(PlainMatch[Move]):
    """A match that networks can play too. Action number 3 reaches `read` as the reply "3"."""

    @abstractmethod
    def observe(self, seat: int) -> ArrayLike:
        """What the seat knows now, as numbers, asked or not. The shape follows from the options and seats."""

    @abstractmethod
    def legal(self, seat: int) -> Sequence[bool]:
        """For each action, whether the seat may take it now."""


class PlainGame(Game[Any]):
    """Views and actions hold the protocol's own `text`, which Python policies and built-ins also use."""

    behaviour_names = ("action_spread",)
    seeds = range(2**63)

    def __init__(
        self,
        name: str,
        title: str,
        start_match: Callable[[Any, int, int], PlainMatch[Any]],
        *,
        options: type[Settings] = Settings,
        seats: Sequence[int] = (2,),
        rules_version: int = 1,
        first_reply_ms: int = 1000,
        reply_ms: int = 100,
        longest_prompt: int = 4096,
        longest_reply: int = 256,
        most_turns: int = 100_000,
        viewer: Path | None = None,
        hands: int = 1,
        hidden: bool | None = None,
        opening_moves: int | None = None,
    ) -> None:
        """The first of `seats` is the default. Lengths are in bytes. `most_turns` only catches a bug.

        The last three are for an `ObservedMatch`. Random play finds out those that are None.
        """
        self.hands, self.amounts, self._declared = hands, hands > 1, (hidden, opening_moves)
        self._setups: dict[tuple[str, int], Setup] = {}
        self.name, self.title, self.rules_version, self.viewer = name, title, rules_version, viewer
        self.start_match, self.options_model, self.most_turns = start_match, options, most_turns
        self.seat_counts, self.default_seats = tuple(sorted(seats)), seats[0]
        self.first_reply_ms, self.reply_ms = first_reply_ms, reply_ms
        self.view_dtype = np.dtype([*VIEW_HEADER, ("reply_lines", np.int32), ("text", f"S{longest_prompt}")])
        self.action_dtype = np.dtype([("text", f"S{longest_reply}")])

    def has_choices(self) -> bool:
        return isinstance(self.start_match, type) and issubclass(self.start_match, ObservedMatch)

    def setup(self, options: Mapping[str, object] | None = None, seats: int | None = None) -> Setup:
        setup = super().setup(options, seats)
        if not self.has_choices():
            return setup
        if (key := (setup.options.model_dump_json(), setup.seats)) not in self._setups:
            self._setups[key] = replace(setup, game=self._with_tensors(setup))
        return self._setups[key]

    def start(self, options: Settings, seats: int, seed: int) -> PlainMatch[Any]:
        if not self.contract:
            return self.start_match(options, seats, seed)
        from matchyard.games.plain_choices import Hands

        start: Any = partial(self.start_match, options, seats)
        return Hands(start, seed, self.hands, self.opening_moves)

    def features(self, options: Settings, lanes: int) -> Features:
        return ChoiceFeatures(self.action_dtype) if self.contract else super().features(options, lanes)

    def matches(self, options: Settings, seats: int, size: int) -> Matches:
        from matchyard.games.plain_matches import PlainMatches  # It imports this module.

        return PlainMatches(self, options, seats, size)

    def dialogue(self, options: Settings) -> Dialogue:
        from matchyard.games.plain_matches import PlainDialogue

        return PlainDialogue()

    def _with_tensors(self, setup: Setup) -> "PlainGame":
        """A copy for these options, since the tensors' shapes depend on them."""
        from matchyard.games.libraries.survey import survey
        from matchyard.games.plain_choices import PlainEnvironment

        start: Any = partial(self.start_match, setup.options, setup.seats)
        found, game = survey(PlainEnvironment(start, setup.seats)), copy.copy(self)
        found.give_traits(game, *self._declared)
        game.contract = choice_contract(found.layout.shape or (), found.layout.actions)
        own = [(name, self.view_dtype[name]) for name in ("reply_lines", "text")]
        game.view_dtype = np.dtype(found.layout.view_dtype.descr + own)
        return game
