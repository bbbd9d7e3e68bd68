"""Proximal policy optimisation (Schulman and others), for any game's contract.

A *unit* is one row of an output, such as a drone or a ship. As in reCurse's trainer, a unit's
probability is the product over its outputs, and each has its own clipped ratio under the seat's advantage.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Final, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from matchyard.errors import MatchyardError
from matchyard.networks.initial import network_of
from matchyard_training.envs.batched import BatchedEnv, Step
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


class Report(NamedTuple):
    metrics: dict[str, float]
    scores: dict[str | None, list[float]]  # Of the matches that ended, from 0 to 1, by opponent


class Learner:
    def __init__(self, env: BatchedEnv, settings: Hyperparameters, device: str = "cpu") -> None:
        self.env, self.settings, self.device = env, settings, torch.device(device)
        network = network_of(env.setup.game)
        precision = torch.float32 if settings.float32 else fastest_precision(self.device)
        self.policy = make_policy(network, settings.seed, precision).to(self.device)
        self.optimizer = torch.optim.Adam(
            self.policy.parameters(), settings.learning_rate, eps=1e-5, fused=True
        )
        self.updates = self.steps = 0  # A step is one decision of one of the learner's seats.
        self._random = torch.Generator().manual_seed(settings.seed + 1)
        self._recurrent = network.state_size > 0
        self._state = torch.zeros(len(env.lanes), network.state_size, device=self.device)
        self._fresh = np.ones(len(env.lanes), np.bool_)
        self._step: Step | None = None
        self._unsettled: Turn | None = None

    def begin(self, step: Step, seed: int) -> None:
        """Go on from an environment that has been reset."""
        self._step, self._fresh, self._unsettled = step, np.ones_like(self._fresh), None
        self._random.manual_seed(seed)

    def update(self) -> Report:
        """Play some turns of every match, and learn from them."""
        rollout, scores = self.collect()
        metrics = [self.learn(one) for _ in range(self.settings.epochs) for one in self.batches(rollout)]
        self.updates += 1
        means = torch.stack(metrics).mean(0).tolist() if metrics else ()
        return Report(dict(zip(METRICS, means, strict=False)), scores)

    @torch.no_grad()
    def collect(self) -> tuple[Rollout | None, dict[str | None, list[float]]]:
        """Without memory to unroll, it plays on until seats that wait have made up their turns."""
        step, first_state = self._step or self.env.reset(), self._state.clone()
        turns = [self._unsettled] if self._unsettled and not self._recurrent else []
        scores: dict[str | None, list[float]] = defaultdict(list)
        owed = self.settings.turns * len(self.env.lanes)
        while owed > 0 and self.env.is_running():
            acting, fresh = step.acting, self._fresh
            decisions = self._decide(step) if acting.any() else None
            step = self.env.step(self._spread(decisions, acting))
            turns.append(Turn(decisions, acting, fresh, self._rewards(step), step.ended))
            self._fresh = fresh & ~acting | step.ended
            self.steps += int(acting.sum())
            owed -= len(acting) if self._recurrent else int(acting.sum())
            for opponent, result in zip(step.opponents, step.results[step.ended].tolist(), strict=True):
                scores[opponent].append((result + 1) / 2)
        self._step, self._unsettled = step, None
        if not any(turn.decisions for turn in turns):
            return None, scores
        next_values = np.full(len(step.acting), np.nan, np.float32)
        if step.acting.any():
            next_values[step.acting] = self._evaluate(step)[1].values.cpu().numpy()
        rollout, self._unsettled = gather(turns, next_values, first_state, self.settings)
        return rollout, scores

    def batches(self, rollout: Rollout | None) -> Iterator[Batch]:
        """A short rollout makes fewer, so that a few decisions never get the weight of many."""
        if rollout is None:
            return
        settings, (_, seats) = self.settings, rollout.grid.shape
        share = rollout.settled.sum() / (settings.turns * seats)
        items = np.flatnonzero((rollout.grid >= 0).any(axis=0) if self._recurrent else rollout.settled)
        count = min(math.ceil(settings.minibatches * min(share, 1) - 0.1), len(items))
        order = items[torch.randperm(len(items), generator=self._random).numpy()]
        for part in np.array_split(order, count) if count > 0 else ():
            rows, memory = part, None
            if self._recurrent:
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
        self.optimizer.param_groups[0]["lr"] = self.settings.learning_rate

    def snapshot(self) -> dict[str, Any]:
        """With the matches in hand."""
        unsettled = None
        if (turn := self._unsettled) and turn.decisions:
            unsettled = [tuple(turn.decisions), *map(torch.from_numpy, turn[1:])]
        return {
            **self.weights(),
            "updates": self.updates,
            "steps": self.steps,
            "random": self._random.get_state(),
            "state": self._state,
            "fresh": self._fresh.tolist(),
            "unsettled": unsettled,
            "env": self.env.snapshot(),
        }

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        self.load_weights(snapshot)
        self._random.set_state(snapshot["random"])
        self.updates, self._state = snapshot["updates"], snapshot["state"].float().to(self.device)
        self.steps = snapshot.get("steps", self.updates * self.settings.turns * len(self.env.lanes))
        self._fresh, self._step = np.array(snapshot["fresh"]), self.env.restore(snapshot["env"])
        if saved := snapshot.get("unsettled"):
            self._unsettled = Turn(Decisions(*saved[0]).to(self.device), *(one.numpy() for one in saved[1:]))

    def _decide(self, step: Step) -> Decisions:
        inputs, (logits, values, state) = self._evaluate(step)
        if state is not None:
            self._state[self._tensor(step.acting)] = state
        masks = {name: self._acting_rows(one, step) for name, one in step.masks.items()}
        distributions = masked_log_softmax(logits, masks)
        choices = {name: self._sample(one, masks[name]) for name, one in distributions.items()}
        return Decisions(inputs, masks, choices, log_chance(distributions, choices), values)

    def _evaluate(self, step: Step) -> tuple[dict[str, Tensor], Outputs]:
        inputs = {
            name: self._acting_rows(one, step).to(self.policy.precision) for name, one in step.inputs.items()
        }
        memory = None
        if self._recurrent:
            memory = Memory(
                self._state[self._tensor(step.acting)], self._acting_rows(self._fresh, step)[None]
            )
        return inputs, self.policy(inputs, memory)

    def _spread(self, decisions: Decisions | None, acting: NDArray[np.bool_]) -> dict[str, NDArray[np.int64]]:
        outputs = self.policy.network.contract.outputs
        choices = {name: np.zeros((len(acting), *shape[:-1]), np.int64) for name, shape in outputs.items()}
        for name, chosen in decisions.choices.items() if decisions else ():
            choices[name][acting] = chosen.cpu().numpy()
        return choices

    def _rewards(self, step: Step) -> NDArray[np.float32]:
        rewards = step.rewards + np.float32(self.settings.draw_reward) * (step.ended & (step.results == 0))
        for name, penalty in self.env.setup.game.training.penalties.items():
            if self.steps < penalty.steps and (weight := getattr(self.settings, name)):
                rewards -= weight * penalty.cost(step.inputs) * step.acting
        return np.asarray(rewards)

    def _sample(self, log_chances: Tensor, mask: Tensor) -> Tensor:
        """One random number for each choice made, where torch's sampler draws one for each choice offered."""
        sums = (log_chances.exp() * mask).cumsum(-1)
        draws = torch.rand(*sums.shape[:-1], 1, generator=self._random).to(self.device)
        return torch.searchsorted(sums, draws * sums[..., -1:], right=True).squeeze(-1)

    def _acting_rows(self, array: NDArray[Any], step: Step) -> Tensor:
        return self._tensor(array if step.acting.all() else array[step.acting])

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
