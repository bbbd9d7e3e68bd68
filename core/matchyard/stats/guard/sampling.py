"""Prioritised fictitious self-play (Vinyals and others, 2019): whom a learner should train against."""

from typing import Final

import numpy as np

from matchyard.stats.pairs import Floats, Integers

UNIFORM_SHARE: Final = 0.1  # So that no opponent is forgotten


def opponent_chances(scores: Floats, blocks: Integers, *, even: bool = False) -> Floats:
    """Favour those that the learner scores badly against, or with `even` those that it is level with.

    Members of one block are near-copies, and share one weight between them.
    """
    block, sizes = np.unique(blocks, return_inverse=True, return_counts=True)[1:]
    priority = (scores * (1 - scores) if even else (1 - scores) ** 2) + 1e-9
    priority, uniform = priority / sizes[block], 1 / (len(sizes) * sizes[block])
    return np.asarray((1 - UNIFORM_SHARE) * priority / priority.sum() + UNIFORM_SHARE * uniform)
