"""Reads the policy in a zip of Stable-Baselines3 or sb3-contrib, and gives it the game's observations."""

import base64
import inspect
import io
import json
import math
import pickle
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from torch import Tensor, nn

from matchyard_arena.hosts.workspaces import RefusalError

NORMALISER: Final = "vecnormalize.pkl"
MASK_KEYS: Final[Sequence[str]] = ("action_mask", "action_masks", "mask", "masks")
OWN_POLICY: Final = "Write a Python policy that prepares them, and give it with --runtime."


class Sb3Logits(nn.Module):
    """Takes the game's inputs and perhaps its mask. Gives the policy's logits, or a Q-network's values."""

    def __init__(
        self, path: Path, inputs: Mapping[str, Sequence[int]], outputs: Mapping[str, Sequence[int]]
    ) -> None:
        super().__init__()
        self._inputs, self._outputs = inputs, outputs
        with zipfile.ZipFile(path) as archive:
            saved = json.loads(archive.read("data"))
            self.policy = _policy(saved, archive.read("policy.pth"))
            seen, original = _value(saved, "_last_obs"), _value(saved, "_last_original_obs")
            # Then it has trained with no normaliser, and one that lay beside it is another model's.
            is_raw = seen is not None and original is None
            normaliser = None if is_raw else _normaliser(path, archive)
        if normaliser is None and self._seems_normalised(seen, original, "train_freq" in saved):
            raise RefusalError(
                "It was trained under VecNormalize, and came without the normaliser. Save that beside it, "
                "as CheckpointCallback(save_vecnormalize=True) does, even if it scales only rewards."
            )
        self._scales = _scales(normaliser) if normaliser and normaliser.norm_obs else {}
        self._check_spaces()

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        observation = self._observation(dict(zip(self._inputs, tensors, strict=True)))
        if hasattr(self.policy, "q_net"):
            logits = self.policy.q_net(observation)
        elif hasattr(self.policy, "quantile_net"):
            logits = self.policy.quantile_net(observation).mean(dim=1)
        else:
            whole = self.policy.get_distribution(observation)
            parts = getattr(whole, "distributions", None) or whole.distribution
            logits = torch.cat([part.logits for part in (parts if isinstance(parts, list) else [parts])], 1)
        sizes = [math.prod(shape) for shape in self._outputs.values()]
        pieces = zip(logits.split(sizes, 1), self._outputs.values(), strict=True)
        return tuple(piece.reshape(-1, *shape) for piece, shape in pieces)

    def _seems_normalised(self, seen: Any, original: Any, is_off_policy: bool) -> bool:
        """By the observation that training saw last, and the raw one that was kept beside it."""
        if seen is None or original is None:
            return False
        space = self.policy.observation_space
        is_dict = isinstance(space, spaces.Dict)
        parts = (
            [(space[key], seen[key], original[key]) for key in seen] if is_dict else [(space, seen, original)]
        )
        if is_off_policy:  # With no normaliser, these keep the observation before the last as the original.
            return any(
                _is_outside(part, now) and not _is_outside(part, before) for part, now, before in parts
            )
        # The others keep an original only under a normaliser, which may have scaled only rewards.
        return any((now % 1).any() and not np.array_equal(now, before) for _, now, before in parts)

    def _check_spaces(self) -> None:
        if hasattr(self.policy, "lstm_actor"):
            raise RefusalError("It is recurrent. Export it as ONNX with `state`, or write a Python policy.")
        actions = self.policy.action_space
        choices = [shape[-1] for shape in self._outputs.values() for _ in range(math.prod(shape[:-1]))]
        counts = actions.n if isinstance(actions, spaces.Discrete) else getattr(actions, "nvec", [])
        if np.ravel(counts).tolist() != choices:
            wanted = f"Discrete({choices[0]})" if len(choices) == 1 else f"MultiDiscrete({choices})"
            raise RefusalError(f"It was trained with the actions {actions}, and this game has {wanted}.")
        self._observation({name: torch.zeros(1, *shape) for name, shape in self._inputs.items()})

    def _observation(self, tensors: dict[str, Tensor]) -> Any:
        space, mask = self.policy.observation_space, tensors.pop("mask", None)
        if not isinstance(space, spaces.Dict):
            return self._normalised(self._unflattened({"": space}, tensors)[""], None)
        parts = {key: mask for key in MASK_KEYS if key in space.spaces and mask is not None}
        parts |= self._unflattened({key: one for key, one in space.items() if key not in parts}, tensors)
        return {key: self._normalised(parts[key], key) for key in space}

    def _unflattened(
        self, parts: dict[str, spaces.Space[Any]], tensors: dict[str, Tensor]
    ) -> dict[str, Tensor]:
        """A game with one input has flattened any parts into it, as `gymnasium.spaces.flatten` does."""
        sizes = [spaces.flatdim(part) for part in parts.values()]
        if parts.keys() <= tensors.keys():
            found = [(tensors[key], self._inputs[key]) for key in parts]
        elif len(tensors) == len(parts) == 1:
            found = [(tensor, self._inputs[name]) for name, tensor in tensors.items()]
        elif [tuple(self._inputs[name]) for name in tensors] == [(sum(sizes),)]:
            pieces = torch.split(next(iter(tensors.values())), sizes, 1)
            found = [(piece, (size,)) for piece, size in zip(pieces, sizes, strict=True)]
        else:
            raise self._other_observations()
        return {key: self._shaped(parts[key], *one) for key, one in zip(parts, found, strict=True)}

    def _shaped(self, space: spaces.Space[Any], tensor: Tensor, shape: Sequence[int]) -> Tensor:
        if spaces.flatdim(space) != math.prod(shape):
            raise self._other_observations()
        if isinstance(space, spaces.Discrete):
            return tensor.argmax(1)
        if isinstance(space, spaces.MultiDiscrete):
            return torch.stack(
                [part.argmax(1) for part in torch.split(tensor, space.nvec.ravel().tolist(), 1)], 1
            )
        wanted = space.shape or ()
        ours, theirs = ([size for size in one if size > 1] for one in (shape, wanted))
        if ours == theirs or len(ours) == 1 or len(theirs) == 1:
            return tensor.reshape(-1, *wanted)
        if is_image_space(space) and wanted == (shape[-1], *shape[:-1]):  # As VecTransposeImage does
            return tensor.permute(0, 3, 1, 2)
        raise self._other_observations()

    def _normalised(self, observation: Tensor, key: str | None) -> Tensor:
        if key not in self._scales:
            return observation
        mean, deviation, limit = self._scales[key]
        return ((observation.double() - mean) / deviation).float().clamp(-limit, limit)

    def _other_observations(self) -> RefusalError:
        space = self.policy.observation_space
        theirs = (
            {key: part.shape for key, part in space.items()}
            if isinstance(space, spaces.Dict)
            else space.shape
        )
        ours = ", ".join(str(tuple(shape)) for name, shape in self._inputs.items() if name != "mask")
        return RefusalError(
            f"It was trained on observations of the shape {theirs}, and this game gives {ours}. {OWN_POLICY}"
        )


def _policy(saved: dict[str, Any], weights: bytes) -> Any:
    """Unlike `PPO.load`, this unpickles no schedule, which ties a zip to its version of Python."""
    policy_class, settings = _value(saved, "policy_class"), _value(saved, "policy_kwargs") or {}
    accepted = inspect.signature(policy_class).parameters
    # Making an optimiser would import for a second, and new weights are about to be overwritten.
    needless = {"optimizer_class": lambda *_, **__: None, "ortho_init": False}
    settings |= {name: value for name, value in needless.items() if name in accepted}
    policy = policy_class(
        _value(saved, "observation_space"), _value(saved, "action_space"), lambda _: 0.0, **settings
    )
    policy.load_state_dict(torch.load(io.BytesIO(weights), map_location="cpu", weights_only=True))
    return policy


def _normaliser(path: Path, archive: zipfile.ZipFile) -> Any:
    """The one that uploading put in the zip, or the one in the checkpoint's folder."""
    if NORMALISER in archive.namelist():
        return pickle.loads(archive.read(NORMALISER))
    pickles = (file.read_bytes() for file in path.parent.glob("*.pkl"))
    found = [content for content in pickles if b"VecNormalize" in content[:128]]
    if len(found) > 1:
        raise RefusalError(f"Its folder holds {len(found)} normalisers. Leave only its own there.")
    return pickle.loads(found[0]) if found else None


def _scales(normaliser: Any) -> dict[str | None, tuple[Tensor, Tensor, float]]:
    """The mean, deviation and limit of each key that it normalises, or of None for a plain observation."""
    moments = normaliser.obs_rms if isinstance(normaliser.obs_rms, dict) else {None: normaliser.obs_rms}
    return {
        key: (torch.tensor(one.mean), torch.tensor(one.var + normaliser.epsilon).sqrt(), normaliser.clip_obs)
        for key, one in moments.items()
    }


def _value(saved: dict[str, Any], key: str) -> Any:
    value = saved.get(key)
    is_pickled = isinstance(value, dict) and ":serialized:" in value
    return pickle.loads(base64.b64decode(saved[key][":serialized:"])) if is_pickled else value


def _is_outside(space: spaces.Space[Any], observations: Any) -> bool:
    if not isinstance(space, spaces.Box):
        return False
    return bool((observations < space.low).any() or (observations > space.high).any())
