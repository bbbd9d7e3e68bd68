"""Proximal policy optimisation (Schulman and others), for any game's contract.

A *unit* is one row of an output, such as a drone or a ship. As in reCurse's trainer, a unit's
probability is the product over its outputs, and each has its own clipped ratio under the seat's advantage.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Final, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from matchyard.errors import MatchyardError
from matchyard.games.interface import Game, Tensors
from matchyard.networks.initial import network_of
from matchyard_training.envs.batched import Step
from matchyard_training.ppo.network import Memory, Outputs, fastest_precision, make_policy
from matchyard_training.ppo.rollouts import Decisions, Rollout, Turn, gather
from matchyard_training.ppo.settings import Hyperparameters

FORBIDDEN_LOGIT: Final = -30.0  # Below the least; an infinity would make the entropy NaN
METRICS: Final = ("policy_loss", "value_loss", "entropy", "kl", "clipped")


class Batch(NamedTuple):
    decisions: Decisions
    gains: Tensor
    counted: Tensor  # 1 for each row to learn from, and 0 for padding
    memory: Memory | None


class Agent:
    """A network that plays some of an environment's open seats, and learns from its own decisions."""

    def __init__(
        self, game: Game[Any], seats: NDArray[np.bool_], settings: Hyperparameters, device: str
    ) -> None:
        self.seats, self.settings, self.device = seats, settings, torch.device(device)
        network, self._penalties = network_of(game), game.training.penalties
        precision = torch.float32 if settings.float32 else fastest_precision(self.device)
        self.policy = make_policy(network, settings.seed, precision).to(self.device)
        self.optimizer = torch.optim.Adam(
            self.policy.parameters(), settings.learning_rate, (settings.momentum, 0.999), eps=1e-5, fused=True
        )
        self.player = self.policy  # The one that decides
        self.steps = 0  # A step is one decision of one of its seats.
        self.recurrent = network.state_size > 0
        self._random = torch.Generator().manual_seed(settings.seed + 1)
        self._state = torch.zeros(len(seats), network.state_size, device=self.device)
        self._first_state, self._fresh = self._state.clone(), np.ones(len(seats), np.bool_)
        self._turns: list[Turn] = []  # Since the last rollout

    def forget_matches(self, seed: int) -> None:
        self._fresh, self._turns = np.ones_like(self._fresh), []
        self._random.manual_seed(seed)

    @torch.no_grad()
    def decide(self, step: Step, choices: Tensors) -> Decisions | None:
        """Fills in `choices` for those of its seats that must act."""
        if not (acting := step.acting & self.seats).any():
            return None
        inputs, (logits, values, state) = self._evaluate(step, acting)
        if state is not None:
            self._state[self._tensor(acting)] = state
        masks = {name: self._rows(one, acting) for name, one in step.masks.items()}
        distributions = masked_log_softmax(logits, masks)
        chosen = {name: self._sample(one, masks[name]) for name, one in distributions.items()}
        for name, one in chosen.items():
            choices[name][acting] = one.cpu().numpy()
        return Decisions(inputs, masks, chosen, log_chance(distributions, chosen), values)

    def observe(self, before: Step, decisions: Decisions | None, after: Step) -> None:
        acting = before.acting & self.seats
        self._turns.append(Turn(decisions, acting, self._fresh, self._rewards(after), after.ended))
        self._fresh = self._fresh & ~acting | after.ended
        self.steps += int(acting.sum())

    @torch.no_grad()
    def rollout(self, step: Step) -> Rollout | None:
        """What it has observed, up to `step`. Without memory to unroll, unsettled decisions carry over."""
        turns, first_state, self._turns, self._first_state = (
            self._turns,
            self._first_state,
            [],
            self._state.clone(),
        )
        if not any(turn.decisions for turn in turns):
            return None
        next_values = np.full(len(self.seats), np.nan, np.float32)
        if (acting := step.acting & self.seats).any():
            next_values[acting] = self._evaluate(step, acting)[1].values.cpu().numpy()
        rollout, unsettled = gather(turns, next_values, first_state, self.settings)
        if unsettled.decisions and not self.recurrent:
            self._turns.append(unsettled)
        return rollout

    def improve(self, rollout: Rollout | None, random: torch.Generator | None = None) -> dict[str, float]:
        """Returns the means of the `METRICS`, if there was anything to learn from."""
        epochs = (self.batches(rollout, random or self._random) for _ in range(self.settings.epochs))
        metrics = [self.learn(batch) for batches in epochs for batch in batches]
        return dict(zip(METRICS, torch.stack(metrics).mean(0).tolist(), strict=True)) if metrics else {}

    def batches(self, rollout: Rollout | None, random: torch.Generator) -> Iterator[Batch]:
        """A short rollout makes fewer, so that a few decisions never get the weight of many."""
        if rollout is None:
            return
        settings = self.settings
        share = rollout.settled.sum() / (settings.turns * self.seats.sum())
        items = np.flatnonzero((rollout.grid >= 0).any(axis=0) if self.recurrent else rollout.settled)
        count = min(math.ceil(settings.minibatches * min(share, 1) - 0.1), len(items))
        order = items[torch.randperm(len(items), generator=random).numpy()]
        for part in np.array_split(order, count) if count > 0 else ():
            rows, memory = part, None
            if self.recurrent:
                grid = rollout.grid[:, part]
                acting = None if grid.min() >= 0 else self._tensor(grid >= 0)
                memory = Memory(rollout.state[part], self._tensor(rollout.fresh[:, part]), acting)
                rows = grid.ravel()
            counted, taken = self._tensor(rollout.settled[rows] & (rows >= 0)), self._tensor(rows.clip(0))
            yield Batch(rollout.decisions.at(taken), rollout.gains[taken], counted.float(), memory)

    def learn(self, batch: Batch) -> Tensor:
        """One step of the optimiser. Returns the `METRICS`."""
        settings, (inputs, masks, choices, old_chances, old_values) = self.settings, batch.decisions
        logits, values, _ = self.policy(inputs, batch.memory)
        distributions = masked_log_softmax(logits, masks)
        rows = batch.counted / batch.counted.sum().clamp(min=1)
        # A unit with one choice teaches nothing, and most cells of a map are such.
        units = (by_unit({name: one.sum(-1) - 1 for name, one in masks.items()}) > 0) * batch.counted[:, None]
        units = units / units.sum().clamp(min=1)
        centred = batch.gains - rows @ batch.gains
        advantage = (centred / (rows @ centred.square()).sqrt().clamp(min=settings.advantage_floor))[:, None]
        log_ratio = log_chance(distributions, choices) - old_chances
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        policy_loss = -(torch.minimum(ratio * advantage, clipped * advantage) * units).sum()
        value_loss = rows @ (values - old_values - batch.gains).square()
        entropy = -(
            by_unit({name: (one.exp() * one).sum(-1) for name, one in distributions.items()}) * units
        ).sum()
        loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
        if not loss.isfinite():
            raise MatchyardError("Training has diverged: its loss is not a number. Lower learning_rate.")
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        parameters = self.optimizer.param_groups[0]["params"]
        torch.nn.utils.clip_grad_norm_(parameters, settings.max_gradient_norm, foreach=True)
        self.optimizer.step()
        with torch.no_grad():
            moved, cut = ((ratio - 1 - log_ratio) * units).sum(), ((ratio != clipped) * units).sum()
            return torch.stack([policy_loss, value_loss, entropy, moved, cut])

    def weights(self) -> dict[str, Any]:
        """All that it has learnt."""
        return {"policy": self.policy.state_dict(), "optimizer": self.optimizer.state_dict()}

    def load_weights(self, saved: Mapping[str, Any]) -> None:
        self.policy.load_state_dict(saved["policy"])
        self.optimizer.load_state_dict(saved["optimizer"])
        self.optimizer.param_groups[0].update(self.optimizer.defaults)  # The settings may have changed.

    def snapshot(self) -> dict[str, Any]:
        """Between two rollouts, with what it remembers of the matches in hand."""
        return {
            **self.weights(),
            "steps": self.steps,
            "random": self._random.get_state(),
            "state": self._state,
            "fresh": self._fresh.tolist(),
            "unsettled": [
                [tuple(turn.decisions), *map(torch.from_numpy, turn[1:])]
                for turn in self._turns
                if turn.decisions
            ],
        }

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        self.load_weights(snapshot)
        self._random.set_state(snapshot["random"])
        self.steps, self._fresh = snapshot["steps"], np.array(snapshot["fresh"])
        self._state = snapshot["state"].float().to(self.device)
        self._first_state = self._state.clone()
        self._turns = [
            Turn(Decisions(*decisions).to(self.device), *(one.numpy() for one in arrays))
            for decisions, *arrays in snapshot["unsettled"]
        ]

    def _evaluate(self, step: Step, acting: NDArray[np.bool_]) -> tuple[dict[str, Tensor], Outputs]:
        inputs = {
            name: self._rows(one, acting).to(self.policy.precision) for name, one in step.inputs.items()
        }
        memory = None
        if self.recurrent:
            memory = Memory(self._state[self._tensor(acting)], self._rows(self._fresh, acting)[None])
        return inputs, self.player(inputs, memory)

    def _rewards(self, step: Step) -> NDArray[np.float32]:
        rewards = step.rewards + np.float32(self.settings.draw_reward) * (step.ended & (step.results == 0))
        for name, penalty in self._penalties.items():
            if self.steps < penalty.steps and (weight := getattr(self.settings, name)):
                rewards -= weight * penalty.cost(step.inputs) * step.acting
        return np.asarray(rewards)

    def _sample(self, log_chances: Tensor, mask: Tensor) -> Tensor:
        """One random number for each choice made, where torch's sampler draws one for each choice offered."""
        sums = (log_chances.exp() * mask).cumsum(-1)
        draws = torch.rand(*sums.shape[:-1], 1, generator=self._random).to(self.device)
        return torch.searchsorted(sums, draws * sums[..., -1:], right=True).squeeze(-1)

    def _rows(self, array: NDArray[Any], acting: NDArray[np.bool_]) -> Tensor:
        return self._tensor(array if acting.all() else array[acting])

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def masked_log_softmax(logits: Mapping[str, Tensor], masks: Mapping[str, Tensor]) -> dict[str, Tensor]:
    # Shifting first keeps the forbidden logit under all the others.
    centred = {name: one - one.detach().amin(-1, keepdim=True) for name, one in logits.items()}
    return {
        name: torch.where(masks[name], one, FORBIDDEN_LOGIT).log_softmax(-1) for name, one in centred.items()
    }


def log_chance(distributions: Mapping[str, Tensor], choices: Mapping[str, Tensor]) -> Tensor:
    return by_unit(
        {name: one.gather(-1, choices[name].unsqueeze(-1)).squeeze(-1) for name, one in distributions.items()}
    )


def by_unit(outputs: Mapping[str, Tensor]) -> Tensor:
    """(rows, units). Outputs of one shape belong to the same units, and are summed."""
    sums: dict[torch.Size, Tensor] = {}
    for one in outputs.values():
        sums[one.shape] = sums[one.shape] + one if one.shape in sums else one
    return torch.cat([one.reshape(len(one), -1) for one in sums.values()], dim=1)
