"""The decisions of some turns, and what each was worth."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from matchyard_training.ppo.settings import Hyperparameters


class Decisions(NamedTuple):
    """Every tensor has a row for each decision."""

    inputs: dict[str, Tensor]
    masks: dict[str, Tensor]
    choices: dict[str, Tensor]
    log_chances: Tensor  # (rows, units)
    values: Tensor

    def at(self, rows: Tensor) -> "Decisions":
        return _combine([self], lambda parts: parts[0].index_select(0, rows))

    def to(self, device: torch.device) -> "Decisions":
        return _combine([self], lambda parts: parts[0].to(device))


class Turn(NamedTuple):
    """The arrays have an entry for each of the learner's seats."""

    decisions: Decisions | None  # Of those that acted, if any did
    acting: NDArray[np.bool_]
    fresh: NDArray[np.bool_]  # It had not acted in this match before
    rewards: NDArray[np.float32]
    ended: NDArray[np.bool_]


class Rollout(NamedTuple):
    decisions: Decisions
    gains: Tensor  # The advantage of each decision
    settled: NDArray[np.bool_]  # For each decision: its seat has acted again since, or its match is over
    grid: NDArray[np.int64]  # (turns, seats): the row of each decision, or -1
    fresh: NDArray[np.bool_]  # (turns, seats)
    state: Tensor  # (seats, size), before the first turn

    def saved(self) -> list[Any]:
        """As plain containers of tensors, which load without running code."""
        return [tuple(self.decisions), *map(torch.as_tensor, self[1:])]

    @classmethod
    def loaded(cls, saved: Sequence[Any], device: torch.device) -> "Rollout":
        decisions, gains, settled, grid, fresh, state = saved
        arrays = settled.numpy(), grid.numpy(), fresh.numpy()
        return cls(Decisions(*decisions).to(device), gains.to(device), *arrays, state.to(device))


def gather(
    turns: Sequence[Turn], next_values: NDArray[np.float32], state: Tensor, settings: Hyperparameters
) -> tuple[Rollout, Turn]:
    """`next_values` is NaN for seats that do not act next. The turn has their unsettled decisions."""
    decisions = _combine([turn.decisions for turn in turns if turn.decisions], torch.cat)
    acting, fresh, rewards, ended = (np.stack(column) for column in list(zip(*turns, strict=True))[1:])
    values, grid = np.zeros(acting.shape, np.float32), np.full(acting.shape, -1)
    values[acting], grid[acting] = decisions.values.cpu().numpy(), np.arange(acting.sum())
    gains, earned = advantages(rewards, values, next_values, acting, ended, settings)
    seats, last_turns = np.nonzero(np.isnan(gains).T)
    waiting, none = np.zeros(acting.shape[1], np.bool_), np.zeros(acting.shape[1], np.bool_)
    owed = np.zeros(acting.shape[1], np.float32)
    waiting[seats], owed[seats] = True, earned[last_turns, seats]
    unsettled = (
        decisions.at(torch.from_numpy(grid[last_turns, seats]).to(state.device)) if len(seats) else None
    )
    known = torch.from_numpy(np.nan_to_num(gains[acting])).to(state.device)
    rollout = Rollout(decisions, known, ~np.isnan(gains[acting]), grid, fresh, state)
    return rollout, Turn(unsettled, waiting, none, owed, none)


def advantages(
    rewards: NDArray[np.float32],
    values: NDArray[np.float32],
    next_values: NDArray[np.float32],
    acting: NDArray[np.bool_],
    ended: NDArray[np.bool_],
    settings: Hyperparameters,
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Generalised advantage estimates, and the rewards that each decision earned, both (turns, seats).

    A decision earns all that comes until its seat acts again. Where that is yet to be seen, its
    advantage is NaN.
    """
    gains, earnings = np.zeros_like(values), np.zeros_like(values)
    ahead, earned = next_values.copy(), np.zeros_like(next_values)
    for turn in reversed(range(len(values))):
        ahead[ended[turn]] = earned[ended[turn]] = 0
        earned += rewards[turn]
        gain, acted = earned + settings.discount * ahead - values[turn], acting[turn]
        gains[turn], earnings[turn] = np.where(acted, gain, 0), earned
        ahead = np.where(acted, values[turn] + settings.gae_lambda * np.nan_to_num(gain), ahead)
        earned[acted] = 0
    return gains, earnings


def _combine(many: Sequence[Decisions], join: Callable[[list[Tensor]], Tensor]) -> Decisions:
    def combined(parts: Sequence[Any]) -> Any:
        if isinstance(parts[0], Mapping):
            return {name: join([part[name] for part in parts]) for name in parts[0]}
        return join(list(parts))

    return Decisions(*map(combined, zip(*many, strict=True)))
