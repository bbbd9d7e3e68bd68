"""Many matches as one environment, which restarts each as it ends."""

from collections import deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, Final, Self

import numpy as np
from numpy.typing import NDArray

from matchyard.errors import InvalidInputError
from matchyard.games.interface import Indices, Matches, Setup, Tensors
from matchyard_arena.arena import Arena
from matchyard_arena.bots import Bot
from matchyard_arena.loop import OPEN
from matchyard_arena.players.onnx_contract import contract_of

SHAPING: Final = 0.02  # The reward for a lead of one point more in the game's potentials


@dataclass(frozen=True)
class Step:
    """What the learner's seats meet. Every array has a row for each, in the order of `BatchedEnv.lanes`."""

    inputs: Tensors  # As the game's ONNX contract names them
    masks: Tensors  # For each of the contract's outputs, the choices that may be sampled
    acting: NDArray[np.bool_]  # False for a seat that waits, or is out of its match. Its choices are ignored.
    rewards: NDArray[np.float32]  # For the choices just made
    ended: NDArray[np.bool_]  # Those choices ended the match, and the inputs belong to a new one
    results: NDArray[np.float32]  # Where it ended: 1 for beating every other seat, -1 for losing to all
    opponents: list[str | None]  # For each row that ended: whom it played, or None in self-play


class BatchedEnv:
    """In the last `contested` matches the learner has one seat against an opponent; elsewhere it has all.

    `opponents` gives each bot a weight. Change it at any time: a match draws from it as it starts. Bots
    are named as on the command line, unless `resolve` reads their names.
    A `resumable` environment remembers the choices of unfinished matches. Without `restarts`, a match that
    ends leaves its seats idle until the next `reset`.

    In a game of amounts the reward is the amount won times `shaping`, and so is the result.
    """

    def __init__(
        self,
        setup: Setup,
        size: int,
        *,
        seed: int | None = None,
        opponents: Mapping[str, float] | None = None,
        contested: int | None = None,
        shaping: float = SHAPING,
        resumable: bool = False,
        restarts: bool = True,
        arena: Arena | None = None,
        resolve: Callable[[str], Bot] | None = None,
    ) -> None:
        contested = (size if opponents else 0) if contested is None else contested
        if size < 1 or not 0 <= contested <= size:
            raise InvalidInputError(f"An environment cannot hold {size} matches with {contested} contested.")
        self.setup, self.contract, self.opponents = setup, contract_of(setup.game), dict(opponents or {})
        self._shaping, self._first_contested, self._restarts = shaping, size - contested, restarts
        self._random = np.random.default_rng(seed)
        self._resources = ExitStack()
        arena = arena or self._resources.enter_context(Arena())
        self._resolve = resolve or partial(arena.resolve, setup=setup)
        self._loop = self._resources.enter_context(arena.loop(setup, [], size))
        self._features = setup.features(size * setup.seats)
        slots, seats = np.indices((size, setup.seats))
        self._open = (slots < self._first_contested) | (seats == slots % setup.seats)
        self.lanes: Indices = np.flatnonzero(self._open)  # Each is slot * seats + seat
        self._bots: dict[str, int] = {}
        self._seeds, self._ages = np.zeros(size, np.int64), np.zeros(size, np.int64)
        self._rivals = np.full(size, None, np.object_)
        self._leads: NDArray[np.float64] = np.zeros(self._open.shape)
        self._open_counts = self._open.sum(axis=1)
        most_choices = max(shape[-1] for shape in self.contract.outputs.values())
        self._choice_type = np.int16 if most_choices <= 2**15 else np.int32
        self._history: deque[Tensors] | None = deque() if resumable else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def reset(self, seed: int | None = None, matches: int | None = None) -> Step:
        """Start a match in every slot, or in the first `matches`."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self._draw_and_start(np.arange(len(self._seeds))[:matches])
        return self._opening_step()

    def step(self, choices: Tensors) -> Step:
        """`choices` has integers for each of the contract's outputs, shaped as it less the last axis."""
        self._check(choices)
        finished = self._play(choices)
        self._ages += 1
        leads = leads_of(self._loop.matches)
        rewards = self._shaping * (leads - self._leads)
        ended, results = np.zeros_like(self._open), np.zeros(self._open.shape, np.float32)
        rivals = self._rivals[finished].repeat(self._open_counts[finished]).tolist()
        if len(finished):
            amounts = self.setup.game.amounts
            ended[finished] = True
            results[finished] = self._shaping * leads[finished] if amounts else self._margins(finished)
            if self._restarts:
                self._draw_and_start(finished)
                leads = leads_of(self._loop.matches)
        self._leads = leads
        if self._history is not None:
            self._history.append(
                {name: np.array(values, self._choice_type) for name, values in choices.items()}
            )
            for _ in range(len(self._history) - self._ages.max()):
                self._history.popleft()
        rewards = (rewards if self.setup.game.amounts else rewards + results).astype(np.float32)
        return Step(*self._observe(), rewards[self._open], ended[self._open], results[self._open], rivals)

    def is_running(self) -> bool:
        return bool(self._loop.matches.asked.any())

    def playing(self) -> set[str]:
        """The opponents of the unfinished matches."""
        return set(filter(None, self._rivals))

    def snapshot(self) -> dict[str, Any]:
        """Plain values from which `restore` brings back every match."""
        if self._history is None:
            raise InvalidInputError("Only an environment made with resumable=True has snapshots.")
        return {
            "random": self._random.bit_generator.state,
            "opponents": dict(self.opponents),
            "seeds": self._seeds.tolist(),
            "ages": self._ages.tolist(),
            "rivals": self._rivals.tolist(),
            "history": [{name: values.tobytes() for name, values in turn.items()} for turn in self._history],
        }

    def restore(self, snapshot: Mapping[str, Any]) -> Step:
        """In place of `reset`. It plays the matches again, since opponents' memories cannot be saved."""
        self._random.bit_generator.state, self.opponents = snapshot["random"], dict(snapshot["opponents"])
        self._seeds[:], self._ages[:], self._rivals[:] = (
            snapshot["seeds"],
            snapshot["ages"],
            snapshot["rivals"],
        )
        shapes = {name: (len(self.lanes), *shape[:-1]) for name, shape in self.contract.outputs.items()}
        self._history = deque(
            {
                name: np.frombuffer(turn[name], self._choice_type).reshape(shape)
                for name, shape in shapes.items()
            }
            for turn in snapshot["history"]
        )
        for age, choices in zip(range(len(self._history), 0, -1), self._history, strict=True):
            self._start(np.flatnonzero(self._ages == age))
            self._observe()
            self._play(choices)
        # An opponent that plays differently this time may have ended its match.
        self._ages[~self._loop.matches.asked.any(axis=1)] = 0
        self._start(np.flatnonzero(self._ages == 0))
        return self._opening_step()

    def _draw_and_start(self, slots: Indices) -> None:
        seeds = self.setup.game.seeds
        self._seeds[slots], self._ages[slots] = self._random.integers(seeds.start, seeds.stop, len(slots)), 0
        if len(contested := slots[slots >= self._first_contested]):
            names, weights = list(self.opponents), np.array(list(self.opponents.values()), np.float64)
            if not names or weights.min() < 0 or not weights.sum() > 0:
                raise InvalidInputError("Contested matches need opponents, with weights above zero.")
            drawn = self._random.choice(len(names), len(contested), p=weights / weights.sum())
            self._rivals[contested] = np.array(names, np.object_)[drawn]
        self._start(slots)

    def _start(self, slots: Indices) -> None:
        if len(slots):
            rivals = self._rivals[slots].tolist()
            numbers = {name: self.admit(name) if name else OPEN for name in dict.fromkeys(rivals)}
            bots = np.array(list(map(numbers.__getitem__, rivals)))
            self._loop.start(
                slots, self._seeds[slots], np.where(self._open[slots], OPEN, bots[:, np.newaxis])
            )

    def admit(self, opponent: str) -> int:
        """Make an opponent ready, or raise with the reason that it cannot play. Returns its number."""
        if opponent not in self._bots:
            self._bots[opponent] = self._loop.add(self._resolve(opponent))
        return self._bots[opponent]

    def _check(self, choices: Tensors) -> None:
        for name, (*rows, count) in self.contract.outputs.items():
            given = np.asarray(choices.get(name, ()))
            if given.shape != (expected := (len(self.lanes), *rows)):
                raise InvalidInputError(f"The choices need {name!r}, with the shape {expected}.")
            used = given[self._acting]
            if given.dtype.kind not in "biu" or used.min(initial=0) < 0 or used.max(initial=0) >= count:
                raise InvalidInputError(f"The choices of {name!r} are whole numbers from 0 to {count - 1}.")

    def _play(self, choices: Tensors) -> Indices:
        if len(self._asked) < len(self.lanes):
            choices = {name: np.asarray(values)[self._acting] for name, values in choices.items()}
        return self._loop.step(self._features.actions(self._views, self._asked, choices))

    def _opening_step(self) -> Step:
        zeros, self._leads = np.zeros(len(self.lanes), np.float32), leads_of(self._loop.matches)
        return Step(*self._observe(), zeros, np.zeros(len(self.lanes), np.bool_), zeros, [])

    def _observe(self) -> tuple[Tensors, Tensors, NDArray[np.bool_]]:
        self._views, self._asked = self._loop.ask()
        self._acting = self._loop.matches.asked[self._open]
        inputs = self._features.encode(self._views, self._asked)
        masks = self._features.masks(self._views, self._asked)
        if len(self._asked) < len(self.lanes):
            inputs, masks = _spread(inputs, self._acting, 0), _spread(masks, self._acting, 1)
        return inputs, masks, self._acting

    def _margins(self, slots: Indices) -> NDArray[np.float64]:
        ranks = self._loop.matches.outcomes(slots).ranks
        margins = np.sign(ranks[:, np.newaxis, :] - ranks[:, :, np.newaxis]).sum(axis=2)
        return np.asarray(margins / max(self.setup.seats - 1, 1))


def leads_of(matches: Matches) -> NDArray[np.float64]:
    """Each seat's potential less the mean of the others'."""
    potentials = matches.potentials()
    others = potentials.sum(axis=1, keepdims=True) - potentials
    return np.asarray(potentials - others / max(potentials.shape[1] - 1, 1))


def _spread(tensors: Tensors, rows: NDArray[np.bool_], filler: int) -> Tensors:
    spread = {name: np.full((len(rows), *one.shape[1:]), filler, one.dtype) for name, one in tensors.items()}
    for name, tensor in tensors.items():
        spread[name][rows] = tensor
    return spread
