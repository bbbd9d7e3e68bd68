"""Which checkpoints of a long run stay in active play."""

from typing import Final

import numpy as np

from matchyard.stats.pairs import Flags

KEPT_PER_DOUBLING: Final = 128


def stays_active(size: int) -> Flags:
    """By position: the newest 256, every second of the 256 before, every fourth of the next 512, and so on.

    A checkpoint that is thinned stays so as the run grows, and every block keeps some.
    """
    position = np.arange(size)
    doublings = np.log2(np.maximum((size - 1 - position) // KEPT_PER_DOUBLING, 1)).astype(np.int64)
    return np.asarray(position % (1 << doublings) == 0)
