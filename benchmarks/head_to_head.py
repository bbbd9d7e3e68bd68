"""One Seabed bot's score against another."""

from matchyard.games.seabed.game import GAME
from matchyard_arena.arena import Arena
from matchyard_arena.bots import Bot
from matchyard_arena.series import series
from matchyard_bots.search.tallies import tally_of


def measure(arena: Arena, bot: Bot, rival: Bot, games: int, first_seed: int) -> tuple[float, float]:
    """The bot's mean score and half its 95% interval. The two matches of a seed count as one sample."""
    results = arena.referee(GAME.setup()).play([bot, rival], series(GAME.seeds, first_seed, 2, games))
    tally = tally_of(results, 0)
    return tally.score, tally.margin
