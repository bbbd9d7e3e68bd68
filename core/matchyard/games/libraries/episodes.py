"""A batch of episodes as arrays, which may lie in memory that two processes share."""

import traceback
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from matchyard.errors import MatchyardError, RefereeError
from matchyard.games.draws import any_legal, split, uniforms
from matchyard.games.libraries.environment import TEXT_BYTES, Environment, Layout

MOST_DRAWS: Final = 100  # Of an episode that is over before any seat is asked
PART_SIZE: Final = 512  # These stay in the CPU's cache from a step to the look after it, which saves a fifth.
ALIGNMENT: Final = 64
LONGEST_CAUSE: Final = 300


class Episodes(ABC):
    """Fill the first rows of `slots`, and of `seeds` or `actions`, and then say how many there are."""

    def __init__(self, layout: Layout, size: int, memory: Any = None) -> None:
        self.layout, self._memory, self._used = layout, memory, 0
        self.slots: NDArray[np.int64] = self._array((size,), np.int64)
        self.seeds: NDArray[np.uint64] = self._array((size,), np.uint64)
        self.actions: NDArray[np.int32] = self._array((size, layout.seats), np.int32)
        # These are by slot, and show the slots that were last begun or advanced as they now stand.
        self.asked: NDArray[np.bool_] = self._array((size, layout.seats), np.bool_)
        self.returns: NDArray[np.float64] = self._array((size, layout.seats), np.float64)
        self.views: NDArray[np.void] = self._array((size * layout.seats,), layout.view_dtype)  # By lane

    @abstractmethod
    def begin(self, count: int, opening_moves: int) -> None:
        """Start an episode for each seed, and play its random opening. Some seat is then asked in each."""

    @abstractmethod
    def advance(self, count: int) -> None:
        """Play the actions, which must be legal."""

    @abstractmethod
    def search(self, count: int, simulations: int) -> None:
        """Put a tree search's choice for each slot in the first column of `actions`."""

    @abstractmethod
    def film(self) -> None:
        """Episodes that begin from now on will be rendered."""

    @abstractmethod
    def render(self, slot: int) -> dict[str, str]: ...

    @abstractmethod
    def action_name(self, slot: int, seat: int, action: int) -> str: ...

    def close(self) -> None:  # noqa: B027
        """It will not be used again."""

    def _array(self, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
        if self._memory is None:
            return np.zeros(shape, dtype)
        array: NDArray[Any] = np.ndarray(shape, dtype, self._memory, self._used)
        self._used += array.nbytes + -array.nbytes % ALIGNMENT
        return array


class LocalEpisodes(Episodes):
    """Steps the environment in this process. Whatever that raises becomes a RefereeError."""

    def __init__(self, environment: Environment, size: int, memory: Any = None) -> None:
        super().__init__(environment.layout, size, memory)
        self._environment = environment
        self._masks = self.views["mask"]
        self._seen = self.views["text" if self.layout.shape is None else "observation"]

    def begin(self, count: int, opening_moves: int) -> None:
        slots, seeds = self.slots[:count], self.seeds[:count]
        with guarded():
            for draw in range(MOST_DRAWS):
                for part in _parts(len(slots)):
                    self._open(slots[part], split(seeds[part], draw), opening_moves)
                over = ~self.asked[slots].any(axis=1)
                if not over.any():
                    return
                slots, seeds = slots[over], seeds[over]
        if opening_moves:
            raise RefereeError(f"The game is over within {opening_moves} moves: lower match.opening_moves.")
        raise RefereeError("The game is over before any seat has acted.")

    def advance(self, count: int) -> None:
        with guarded():
            for part in _parts(count):
                self._step(self.slots[part], self.actions[part], observe=True)

    def search(self, count: int, simulations: int) -> None:
        with guarded():
            self.actions[:count, 0] = [
                self._environment.search(slot, simulations, seed)
                for slot, seed in zip(self.slots[:count].tolist(), narrow(self.seeds[:count]), strict=True)
            ]

    def film(self) -> None:
        self._environment.filming = True

    def render(self, slot: int) -> dict[str, str]:
        with guarded():
            return self._environment.render(slot)

    def action_name(self, slot: int, seat: int, action: int) -> str:
        with guarded():
            return self._environment.action_name(slot, seat, action)

    def random_actions(self, slots: NDArray[np.int64], streams: NDArray[np.uint64]) -> NDArray[np.int32]:
        """(slots, seats): a legal action for each seat that is asked."""
        rows, seats = np.nonzero(self.asked[slots])
        actions = np.zeros((len(slots), self.layout.seats), np.int32)
        masks = self._masks[slots[rows] * self.layout.seats + seats]
        actions[rows, seats] = any_legal(masks, uniforms(streams[rows], seats))
        return actions

    def _open(self, slots: NDArray[np.int64], streams: NDArray[np.uint64], moves: int) -> None:
        self._environment.reset(slots.tolist(), narrow(streams))
        self._look(slots, observe=not moves)
        for move in range(moves):
            if not (running := self.asked[slots].any(axis=1)).all():
                slots, streams = slots[running], streams[running]
            if len(slots):
                self._step(slots, self.random_actions(slots, split(streams, move)), observe=move == moves - 1)

    def _step(self, slots: NDArray[np.int64], actions: NDArray[np.int32], *, observe: bool) -> None:
        self._environment.step(slots.tolist(), self.asked[slots], actions)
        self._look(slots, observe=observe)

    def _look(self, slots: NDArray[np.int64], *, observe: bool) -> None:
        self._environment.note_progress()
        turn = self._environment.look(slots.tolist(), observe=observe)
        lanes = slots[turn.rows] * self.layout.seats + turn.seats
        self.asked[slots], self.returns[slots] = False, turn.returns
        self.asked.reshape(-1)[lanes] = True
        self._masks[lanes] = turn.masks
        if not np.isfinite(turn.returns).all():
            raise RefereeError("The environment gave a reward that is not a finite number.")
        if turn.seen is None:
            return
        if self.layout.shape is None and turn.seen.itemsize > TEXT_BYTES:
            raise RefereeError(f"The game described its state in more than {TEXT_BYTES:,} bytes.")
        self._seen[lanes] = turn.seen.reshape(len(lanes), *self._seen.shape[1:])


def _parts(count: int) -> list[slice]:
    return [slice(first, min(first + PART_SIZE, count)) for first in range(0, count, PART_SIZE)]


@contextmanager
def guarded() -> Iterator[None]:
    try:
        yield
    except MatchyardError:
        raise
    except Exception as error:
        raise RefereeError(f"The environment raised {cause_of(error)}", traceback.format_exc()) from error


def cause_of(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:LONGEST_CAUSE]}".removesuffix(": ")


def narrow(streams: NDArray[np.uint64]) -> list[int]:
    """Many environments hand their seed to a generator that takes 31 or 32 bits."""
    seeds: list[int] = (streams >> np.uint64(33)).tolist()
    return seeds
