"""Tries a policy before it is rated, so that a broken one is turned away and moves no rating."""

from typing import Final

import numpy as np

from matchyard.errors import UnplayableBotError
from matchyard_arena.loop import MatchLoop

TRIAL_MATCHES: Final = 3
ONNX_TRIAL_TURNS: Final = 200


def try_policy(loop: MatchLoop, turns: int) -> None:
    """Let the loop's first bot play itself. Raises UnplayableBotError at its first failure."""
    size, seats = loop.matches.asked.shape
    seeds = loop.setup.game.seeds
    first_seed = 1 if 1 in seeds else seeds[0]
    loop.start(np.arange(size), first_seed + np.arange(size), np.zeros((size, seats), np.int64))
    for _ in range(turns):
        loop.step()
        for lane, failure in loop.ledger.failures.items():
            raise UnplayableBotError(
                f"The policy failed its trial match with {loop.ledger.reasons[lane]}.", failure.log
            )
        if not loop.matches.asked.any():
            return
