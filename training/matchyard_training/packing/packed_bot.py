"""What a packed bot runs. It and all that it reaches use only what Python 3.9 and NumPy 1.20 have."""

import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from matchyard.games.interface import Records, Tensors
from matchyard.games.seabed.encoding import encode
from matchyard.games.seabed.escapes import steer_by_logits
from matchyard.games.seabed.layout import ACTION, DRONES_EACH
from matchyard.games.seabed.perspectives import MIND, perceive
from matchyard.games.seabed.piloting import act_on_logits
from matchyard.games.seabed.reading import read_views
from matchyard.games.seabed.replies import phrase_action
from matchyard.games.seabed.tracking import TRACKS
from matchyard_training.packing.characters import from_characters

# For each version of the features: what turns views into inputs, and what turns logits into actions.
Pilot: TypeAlias = tuple[Callable[..., Tensors], Callable[..., None]]
FIRST_PILOT: Pilot = encode, act_on_logits
MINDS: Records = np.zeros(1, MIND)
SECOND_PILOT: Pilot = partial(perceive, MINDS), partial(steer_by_logits, MINDS)


def play_match(network: Callable[[Tensors], Tensors], state_size: int, pilot: Pilot) -> None:
    memory, lanes, actions = np.zeros(1, TRACKS), np.zeros(1, np.int64), np.zeros(1, ACTION)
    (see, act), state = pilot, np.zeros((1, state_size), np.float32)
    np.seterr(over="ignore")  # An exponential may overflow, to the right result
    for views in read_views(input):
        outputs = network({**see(memory, views, lanes), "state": state})
        state = outputs.get("next_state", state)
        moves, lights = (outputs[name].reshape(1, DRONES_EACH, -1) for name in ("move", "light"))
        act(memory, views, lanes, moves, lights, actions)
        print(phrase_action(actions[0]), end="", flush=True)


def unpack_weights(text: str, layout: Sequence[tuple[int, tuple[int, ...]]]) -> list[NDArray[np.float32]]:
    """`layout` has each tensor's bytes a weight and its shape. See `Quantised`."""
    content, at, tensors = zlib.decompress(from_characters(text)), 0, []
    for width, shape in layout:
        rows, size = shape[0] if len(shape) > 1 else 1, int(np.prod(shape))
        scales = np.frombuffer(content, "<f4", rows, at)
        levels = np.frombuffer(content, f"<i{width}", size, at + scales.nbytes)
        tensors.append(dequantise(levels, scales, shape))
        at += scales.nbytes + levels.nbytes
    return tensors


def dequantise(
    levels: NDArray[Any], scales: NDArray[np.float32], shape: tuple[int, ...]
) -> NDArray[np.float32]:
    return (levels.reshape(len(scales), -1).astype(np.float32) * scales[:, None]).reshape(shape)
