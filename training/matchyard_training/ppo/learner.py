"""Proximal policy optimisation (Schulman and others) of a recurrent policy.

As in reCurse's trainer, a drone's probability is that of its move times that of its light, and each
drone has its own clipped ratio under the team's advantage.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Final, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from matchyard.errors import MatchyardError
from matchyard.games.interface import Tensors
from matchyard.games.seabed.tensors import OWN_DRONE_ROW
from matchyard.networks.seabed import STATE_SIZE
from matchyard_training.envs.batched import BatchedEnv, Step
from matchyard_training.ppo.network import Policy, fastest_precision
from matchyard_training.ppo.settings import Hyperparameters

FORBIDDEN_LOGIT: Final = -30.0  # Below the least; an infinity would make the entropy NaN
NOVICE_STEPS: Final = 2_000_000


class Rollout(NamedTuple):
    """Each tensor is (turns, seats, ...), but for the state that the first turn began with."""

    inputs: dict[str, Tensor]
    masks: dict[str, Tensor]
    choices: dict[str, Tensor]
    fresh: Tensor
    log_chances: Tensor
    advantages: Tensor
    returns: Tensor
    state: Tensor

    def of(self, seats: Tensor) -> "Rollout":
        inputs, masks, choices = (
            {name: one.index_select(1, seats) for name, one in part.items()} for part in self[:3]
        )
        fresh, log_chances, gains, returns = (one[:, seats] for one in self[3:-1])
        return Rollout(inputs, masks, choices, fresh, log_chances, gains, returns, self.state[seats])


class Report(NamedTuple):
    metrics: dict[str, float]
    scores: dict[str | None, list[float]]  # Of the matches that ended, from 0 to 1, by opponent


class Learner:
    def __init__(self, env: BatchedEnv, settings: Hyperparameters, device: str = "cpu") -> None:
        self.env, self.settings, self.device = env, settings, torch.device(device)
        precision = torch.float32 if settings.float32 else fastest_precision(self.device)
        self.policy = Policy(torch.Generator().manual_seed(settings.seed), precision).to(self.device)
        self.optimizer = torch.optim.Adam(
            self.policy.parameters(), settings.learning_rate, eps=1e-5, fused=True
        )
        self.updates = 0
        self._random = torch.Generator().manual_seed(settings.seed + 1)
        self._state = torch.zeros(len(env.lanes), STATE_SIZE, device=self.device)
        self._fresh = np.ones(len(env.lanes), np.bool_)
        self._step: Step | None = None

    @property
    def steps(self) -> int:
        """Turns of the learner's seats so far."""
        return self.updates * self.settings.turns * len(self.env.lanes)

    def update(self) -> Report:
        """Play some turns of every match, and learn from them."""
        rollout, scores = self.collect()
        metrics = []
        for _ in range(self.settings.epochs):
            order = torch.randperm(len(self.env.lanes), generator=self._random).to(self.device)
            metrics += [
                self.learn(rollout.of(seats)) for seats in order.tensor_split(self.settings.minibatches)
            ]
        self.updates += 1
        return Report({name: float(np.mean([one[name] for one in metrics])) for name in metrics[0]}, scores)

    @torch.no_grad()
    def collect(self) -> tuple[Rollout, dict[str | None, list[float]]]:
        step, first_state = self._step or self.env.reset(), self._state
        turns, chances, values, rewards, fresh = [], [], [], [], [self._tensor(self._fresh[np.newaxis])]
        scores: dict[str | None, list[float]] = defaultdict(list)
        for _ in range(self.settings.turns):
            inputs = {
                name: one.to(self.policy.precision) for name, one in self._one_turn(step.inputs).items()
            }
            masks = self._one_turn(step.masks)
            logits, value, self._state = self.policy(inputs, self._state, fresh[-1])
            distributions = masked_log_softmax(logits, masks)
            choices = {name: self._sample(one, masks[name]) for name, one in distributions.items()}
            step = self.env.step({name: one[0].cpu().numpy() for name, one in choices.items()})
            turns.append((inputs, masks, choices))
            chances.append(log_chance(distributions, choices))
            values.append(value)
            rewards.append(self._rewards(step))
            fresh.append(self._tensor(step.ended[np.newaxis]))
            for opponent, result in zip(step.opponents, step.results[step.ended].tolist(), strict=True):
                scores[opponent].append((result + 1) / 2)
        self._step, self._fresh = step, step.ended
        values.append(self.policy(self._one_turn(step.inputs), self._state, fresh[-1]).values)
        inputs, masks, choices = (
            {name: torch.cat([turn[name] for turn in part]) for name in part[0]}
            for part in zip(*turns, strict=True)
        )
        estimates, starts = torch.cat(values), torch.cat(fresh)
        gains = advantages(self._tensor(np.stack(rewards)), estimates, starts[1:], self.settings)
        returns = gains + estimates[:-1]
        return Rollout(
            inputs, masks, choices, starts[:-1], torch.cat(chances), gains, returns, first_state
        ), scores

    def learn(self, batch: Rollout) -> dict[str, float]:
        """One step of the optimiser."""
        settings = self.settings
        logits, values, _ = self.policy(batch.inputs, batch.state, batch.fresh)
        distributions = masked_log_softmax(logits, batch.masks)
        log_ratio = log_chance(distributions, batch.choices) - batch.log_chances
        ratio, clipped = log_ratio.exp(), log_ratio.exp().clamp(1 - settings.clip, 1 + settings.clip)
        advantage = (
            (batch.advantages - batch.advantages.mean()) / (batch.advantages.std(correction=0) + 1e-8)
        )[..., None]
        policy_loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
        value_loss = (values - batch.returns).square().mean()
        entropy = -torch.stack([(one.exp() * one).sum(-1).mean() for one in distributions.values()]).sum()
        loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
        if not loss.isfinite():
            raise MatchyardError("Training has diverged: its loss is not a number. Lower learning_rate.")
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.policy.parameters(), settings.max_gradient_norm, foreach=True)
        self.optimizer.step()
        return {
            "policy_loss": policy_loss.item(),
            "value_loss": value_loss.item(),
            "entropy": entropy.item(),
            "kl": (ratio - 1 - log_ratio).mean().item(),
            "clipped": (ratio != clipped).float().mean().item(),
        }

    def snapshot(self) -> dict[str, Any]:
        return {
            "policy": self.policy.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "updates": self.updates,
            "random": self._random.get_state(),
            "state": self._state,
            "fresh": self._fresh.tolist(),
            "env": self.env.snapshot(),
        }

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        self.policy.load_state_dict(snapshot["policy"])
        self.optimizer.load_state_dict(snapshot["optimizer"])
        self.optimizer.param_groups[0]["lr"] = self.settings.learning_rate
        self._random.set_state(snapshot["random"])
        self.updates, self._state = snapshot["updates"], snapshot["state"].to(self.device)
        self._fresh, self._step = np.array(snapshot["fresh"]), self.env.restore(snapshot["env"])

    def _rewards(self, step: Step) -> NDArray[np.float32]:
        """A novice scans more by sweeping across the map, and drones that learn to swap sides never stop."""
        rewards = step.rewards + np.float32(self.settings.draw_reward) * (step.ended & (step.results == 0))
        if self.steps < NOVICE_STEPS:
            left, right = step.inputs["own_drones"].view(OWN_DRONE_ROW)["drone"]["x"][..., 0].T
            rewards -= self.settings.crossing_penalty * np.maximum(left - right, 0)
        return np.asarray(rewards)

    def _sample(self, log_chances: Tensor, mask: Tensor) -> Tensor:
        """One random number for each choice made, where torch's sampler draws one for each choice offered."""
        sums = (log_chances.exp() * mask).cumsum(-1)
        draws = torch.rand(*sums.shape[:-1], 1, generator=self._random).to(self.device)
        return torch.searchsorted(sums, draws * sums[..., -1:], right=True).squeeze(-1)

    def _one_turn(self, tensors: Tensors) -> dict[str, Tensor]:
        return {name: self._tensor(one[np.newaxis]) for name, one in tensors.items()}

    def _tensor(self, array: np.ndarray[Any, Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def masked_log_softmax(logits: Mapping[str, Tensor], masks: Mapping[str, Tensor]) -> dict[str, Tensor]:
    # Shifting first keeps the forbidden logit under all the others.
    centred = {name: one - one.detach().amin(-1, keepdim=True) for name, one in logits.items()}
    return {
        name: torch.where(masks[name], one, FORBIDDEN_LOGIT).log_softmax(-1) for name, one in centred.items()
    }


def log_chance(distributions: Mapping[str, Tensor], choices: Mapping[str, Tensor]) -> Tensor:
    """Of each drone's move and light together."""
    chosen = [one.gather(-1, choices[name].unsqueeze(-1)) for name, one in distributions.items()]
    return torch.cat(chosen, -1).sum(-1)


def advantages(rewards: Tensor, values: Tensor, ended: Tensor, settings: Hyperparameters) -> Tensor:
    """Generalised advantage estimates. `values` has one turn more than the rest."""
    carried = settings.discount * ~ended
    gains = rewards + carried * values[1:] - values[:-1]
    for turn in reversed(range(len(gains) - 1)):
        gains[turn] += settings.gae_lambda * carried[turn] * gains[turn + 1]
    return gains
