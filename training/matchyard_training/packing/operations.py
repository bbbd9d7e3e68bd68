"""The ONNX operations that take more than a line of NumPy. A packed bot carries only those that it uses."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def erf(values: Array) -> Array:
    return np.asarray(np.frompyfunc(math.erf, 1, 1)(values), np.float32)


def log_softmax(values: Array, axis: int) -> Array:
    values = values - values.max(axis, keepdims=True)
    return np.asarray(values - np.log(np.exp(values).sum(axis, keepdims=True)))


def layer_norm(values: Array, axis: int, epsilon: float) -> Array:
    axes = tuple(range(axis % values.ndim, values.ndim))
    values = values - values.mean(axes, keepdims=True)
    return np.asarray(values / np.sqrt((values * values).mean(axes, keepdims=True) + epsilon))


def batch_norm(
    values: Array, scale: Array, bias: Array, mean: Array, variance: Array, epsilon: float
) -> Array:
    normal = (values.swapaxes(1, -1) - mean) / np.sqrt(variance + epsilon)
    return np.asarray(normal * scale + bias).swapaxes(1, -1)


def take_slice(
    values: Array,
    starts: Sequence[int],
    ends: Sequence[int],
    axes: Sequence[int] | None = None,
    steps: Sequence[int] | None = None,
) -> Array:
    index = [slice(None)] * values.ndim
    for at, start in enumerate(starts):
        index[at if axes is None else axes[at]] = slice(start, ends[at], 1 if steps is None else steps[at])
    return values[tuple(index)]


def split_axis(values: Array, axis: int, count: int, sizes: Sequence[int] | None = None) -> list[Array]:
    sizes = [-(-values.shape[axis] // count)] * count if sizes is None else sizes
    return np.split(values, np.cumsum(sizes)[:-1], axis)


def convolve(
    values: Array, pads: Sequence[int], strides: Sequence[int], kernels: Array, bias: Array | int = 0
) -> Array:
    rank = values.ndim - 2
    padded = np.pad(values, [(0, 0), (0, 0), *((pads[axis], pads[rank + axis]) for axis in range(rank))])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (1, *kernels.shape[1:]))
    index: Any = (slice(None), 0, *(slice(None, None, stride) for stride in strides), 0)
    summed = list(range(-1 - rank, 0))
    return np.asarray(np.moveaxis(np.tensordot(windows[index], kernels, (summed, summed)) + bias, -1, 1))
