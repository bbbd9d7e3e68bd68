"""The parts of `Outcomes` that every game works out in the same way."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def action_spread(counts: NDArray[Any]) -> NDArray[np.float64]:
    """How many kinds of action were in effective use: exp of the entropy of the last axis's counts.

    It is 1 for a seat that always did the same, or never acted.
    """
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    entropy = -(shares * np.log(np.where(shares > 0, shares, 1.0))).sum(axis=-1)
    return np.asarray(np.exp(entropy), np.float64)


def ranks_from(*merits: NDArray[Any]) -> NDArray[np.int64]:
    """1 plus the number of better seats. Each merit is (matches, seats); higher is better.

    Later merits only break the ties that earlier ones leave.
    """
    beaten: NDArray[np.bool_] = np.zeros((), np.bool_)
    for merit in reversed(merits):
        own, other = merit[..., :, np.newaxis], merit[..., np.newaxis, :]
        beaten = (other > own) | ((other == own) & beaten)
    return np.asarray(1 + beaten.sum(axis=-1), np.int64)
