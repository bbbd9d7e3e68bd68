"""Gives a plain game that has observations what a library's game has: a survey, openings and hands."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matchyard.errors import RefereeError
from matchyard.games.libraries.environment import Environment, Layout, Turn
from matchyard.games.libraries.episodes import MOST_DRAWS
from matchyard.games.plain import ObservedMatch

Start: TypeAlias = Callable[[int], ObservedMatch[Any]]  # From a seed


class Hands(ObservedMatch[Any]):
    """Several matches as one, each after its own random opening."""

    def __init__(self, start: Start, seed: int, hands: int, opening_moves: int) -> None:
        self._start, self._hands, self._opening_moves = start, hands, opening_moves
        self._chance, self._banked, self.hand = Random(seed), np.zeros(1, np.int64), 0
        self._deal(seed)

    def asked(self) -> Sequence[int]:
        return self._match.asked()

    def prompt(self, seat: int) -> str:
        return self._match.prompt(seat)

    def observe(self, seat: int) -> ArrayLike:
        return self._match.observe(seat)

    def legal(self, seat: int) -> Sequence[bool]:
        return self._match.legal(seat)

    def read(self, seat: int, reply: str) -> Any:
        return self._match.read(seat, reply)

    def play(self, moves: Mapping[int, Any]) -> None:
        self._match.play(moves)
        self.hand_turns.update(moves.keys())
        if not self._match.asked() and self.hand + 1 < self._hands:
            self._banked, self.hand = np.array(self.scores()), self.hand + 1
            self._deal(self._chance.getrandbits(63))

    def scores(self) -> Sequence[int]:
        totals: list[int] = (self._banked + self._match.scores()).tolist()
        return totals

    def reply_lines(self, seat: int) -> int:
        return self._match.reply_lines(seat)

    def goes_on_without(self, seat: int) -> bool:
        return self._hands == 1 and self._match.goes_on_without(seat)

    def facts(self) -> Mapping[str, int]:
        return self._match.facts()

    def frame(self) -> Mapping[str, Any]:
        return self._match.frame()

    def _deal(self, seed: int) -> None:
        self.hand_turns = Counter[int]()
        for _ in range(MOST_DRAWS):
            self._match = match = self._start(seed)
            for _ in range(self._opening_moves):
                if asked := match.asked():
                    _play(
                        match,
                        {seat: self._chance.choice(np.flatnonzero(match.legal(seat))) for seat in asked},
                    )
            if match.asked():
                return
            seed = self._chance.getrandbits(63)
        raise RefereeError(f"The game is over within its {self._opening_moves} opening moves.")


class PlainEnvironment(Environment):
    """It serves only the survey."""

    def __init__(self, start: Start, seats: int) -> None:
        self._start, first = start, start(0)
        seat = first.asked()[0]
        self.layout = Layout(seats, np.shape(first.observe(seat)), len(first.legal(seat)))
        self.simultaneous, self.competitive = False, True
        self._matches: dict[int, ObservedMatch[Any]] = {}

    def reset(self, slots: list[int], seeds: list[int]) -> None:
        self._matches.update(zip(slots, map(self._start, seeds), strict=True))

    def look(self, slots: list[int], *, observe: bool) -> Turn:
        matches = [self._matches[slot] for slot in slots]
        asked = [(row, seat) for row, match in enumerate(matches) for seat in match.asked()]
        rows, seats = np.array(asked, np.int64).reshape(-1, 2).T
        self.simultaneous |= len(set(rows)) < len(rows)
        return Turn(
            rows,
            seats,
            np.array([matches[row].legal(seat) for row, seat in asked], np.bool_).reshape(
                -1, self.layout.actions
            ),
            np.array([matches[row].observe(seat) for row, seat in asked], np.float32),
            np.array([match.scores() for match in matches], np.float64),
        )

    def step(self, slots: list[int], asked: NDArray[np.bool_], actions: NDArray[np.int32]) -> None:
        for slot, own in zip(slots, actions, strict=True):
            _play(self._matches[slot], {seat: own[seat] for seat in self._matches[slot].asked()})

    def glimpse(self, slot: int) -> list[bytes]:
        return [np.asarray(self._matches[slot].observe(seat)).tobytes() for seat in range(self.layout.seats)]

    def render(self, slot: int) -> dict[str, str]:
        return {}


def _play(match: ObservedMatch[Any], actions: Mapping[int, Any]) -> None:
    match.play({seat: match.read(seat, str(action)) for seat, action in actions.items()})
