"""Tries a policy before it is rated, so that a broken one is turned away and moves no rating."""

import zlib
from pathlib import Path
from typing import Final

import numpy as np

from matchyard.errors import UnplayableBotError
from matchyard.games.interface import Indices, Setup
from matchyard.wire.bots import BotKind
from matchyard_arena.bots import Bot
from matchyard_arena.loop import MatchLoop

TRIAL_MATCHES: Final = 3
NETWORK_TRIAL_TURNS: Final = 200


def try_policy(loop: MatchLoop, bot: Bot) -> None:
    """Let the loop's only bot play itself. Raises UnplayableBotError at its first failure."""
    size, seats = loop.matches.asked.shape
    loop.start(np.arange(size), trial_seeds(bot, loop.setup, size), np.zeros((size, seats), np.int64))
    for _ in range(NETWORK_TRIAL_TURNS if bot.network or bot.kind == BotKind.ONNX_POLICY else 1):
        loop.step()
        for lane, failure in loop.ledger.failures.items():
            raise UnplayableBotError(
                f"The policy failed its trial match with {loop.ledger.reasons[lane]}.", failure.log
            )
        if not loop.matches.asked.any():
            return


def trial_seeds(bot: Bot, setup: Setup, count: int) -> Indices:
    """Each checkpoint has its own, because a warm process cannot be shown a seed again."""
    seeds = setup.game.seeds
    mark = zlib.crc32(bytes(bot.weights or Path()))
    lowest = max(seeds.start, 1)
    return lowest + (mark + np.arange(count)) % (min(seeds.stop, lowest + 2**32) - lowest)
