"""Games in plain Python: write one match, in text, and `PlainGame` makes a whole game of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from matchyard.games.interface import VIEW_HEADER, Dialogue, Game, Matches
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
    ) -> None:
        """The first of `seats` is the default. Lengths are in bytes. `most_turns` only catches a bug."""
        self.name, self.title, self.rules_version, self.viewer = name, title, rules_version, viewer
        self.start_match, self.options_model, self.most_turns = start_match, options, most_turns
        self.seat_counts, self.default_seats = tuple(sorted(seats)), seats[0]
        self.first_reply_ms, self.reply_ms = first_reply_ms, reply_ms
        self.view_dtype = np.dtype([*VIEW_HEADER, ("reply_lines", np.int32), ("text", f"S{longest_prompt}")])
        self.action_dtype = np.dtype([("text", f"S{longest_reply}")])

    def matches(self, options: Settings, seats: int, size: int) -> Matches:
        from matchyard.games.plain_matches import PlainMatches  # It imports this module.

        return PlainMatches(self, options, seats, size)

    def dialogue(self, options: Settings) -> Dialogue:
        from matchyard.games.plain_matches import PlainDialogue

        return PlainDialogue()
