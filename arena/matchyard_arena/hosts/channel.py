"""How a host and its worker talk: a line of JSON each way, and arrays in shared memory."""

import json
import math
import mmap
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

SHARED_FD: Final = 3
SHARED_BYTES: Final = 1 << 30  # Only the pages that are used take memory.
ALIGNMENT: Final = 64
# The input and the output of a recurrent ONNX policy
STATE: Final = "state"
NEXT_STATE: Final = "next_state"


def serve(handle: Callable[[dict[str, Any], mmap.mmap], object]) -> None:
    """Answer requests until the worker is gone. Whatever else is printed goes to stderr."""
    shared = mmap.mmap(SHARED_FD, SHARED_BYTES)
    requests, answers = os.fdopen(os.dup(0), "rb"), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    os.write(answers, b"{}\n")
    for line in requests:
        os.write(answers, json.dumps(handle(json.loads(line), shared)).encode() + b"\n")


def tensors_in(
    shared: mmap.mmap, shapes: Mapping[str, Sequence[int]], rows: int
) -> dict[str, NDArray[np.float32]]:
    """Lay out float32 arrays one after another, the same way on both sides."""
    tensors, offset = {}, 0
    for name, shape in shapes.items():
        tensors[name] = np.ndarray((rows, *shape), np.float32, shared, offset)
        offset += math.ceil(tensors[name].nbytes / ALIGNMENT) * ALIGNMENT
    return tensors


def records_in(
    shared: mmap.mmap, view_dtype: np.dtype[Any], action_dtype: np.dtype[Any], rows: int
) -> tuple[NDArray[np.void], NDArray[np.void]]:
    views: NDArray[np.void] = np.ndarray(rows, view_dtype, shared)
    return views, np.ndarray(rows, action_dtype, shared, math.ceil(views.nbytes / ALIGNMENT) * ALIGNMENT)
