"""The random numbers of `chance`, for whole arrays and without numba."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

GOLDEN_GAMMA: Final = np.uint64(0x9E3779B97F4A7C15)
FIRST_MULTIPLIER: Final = np.uint64(0xBF58476D1CE4E5B9)
SECOND_MULTIPLIER: Final = np.uint64(0x94D049BB133111EB)


def split(streams: NDArray[Any], indices: NDArray[Any] | int) -> NDArray[np.uint64]:
    """Number `indices` of each SplitMix64 generator. It serves as the stream of another."""
    z = streams.astype(np.uint64) + (np.atleast_1d(indices).astype(np.uint64) + np.uint64(1)) * GOLDEN_GAMMA
    z = (z ^ (z >> np.uint64(30))) * FIRST_MULTIPLIER
    z = (z ^ (z >> np.uint64(27))) * SECOND_MULTIPLIER
    return np.asarray(z ^ (z >> np.uint64(31)))


def uniforms(streams: NDArray[Any], indices: NDArray[Any] | int) -> NDArray[np.float64]:
    """As `split`, as floats strictly between 0 and 1."""
    return ((split(streams, indices) >> np.uint64(12)) + 0.5) / 2.0**52


def turn_streams(views: NDArray[np.void]) -> NDArray[np.uint64]:
    """Each view's own stream, which is the same whichever batch its match is in."""
    return split(split(views["match_id"], 0), views["turn"])


def any_legal(masks: NDArray[np.bool_], draws: NDArray[np.float64]) -> NDArray[np.int64]:
    """For each row, one of its True places, all equally likely."""
    counts = masks.cumsum(axis=1, dtype=np.int32)
    return np.asarray((counts > (draws * counts[:, -1]).astype(np.int32)[:, np.newaxis]).argmax(axis=1))


def perturbed(
    logits: dict[str, NDArray[Any]], views: NDArray[np.void], temperature: NDArray[Any] | float
) -> dict[str, NDArray[Any]]:
    """Logits whose largest is a sample (the Gumbel-max trick). Each row may have its own temperature."""
    if not np.any(temperature):
        return logits
    streams, noisy = turn_streams(views)[:, np.newaxis], {}
    for number, (name, tensor) in enumerate(logits.items()):
        noise = -np.log(-np.log(uniforms(split(streams, number), np.arange(tensor[0].size))))
        noise *= np.reshape(temperature, (-1, 1))
        noisy[name] = tensor + noise.reshape(tensor.shape).astype(np.float32)
    return noisy
