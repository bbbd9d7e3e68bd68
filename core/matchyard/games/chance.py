"""SplitMix64 (Steele, Lea and Flood), for rules and for built-in bots.

The generator's state only counts, so its n-th number needs no state at all. A bot therefore draws
the same numbers for a turn whichever batch its match is in:

    stream = turn_stream(view["match_id"], view["turn"])
    heading, reach = below(stream, 0, 4), uniform(stream, 1)
"""

import numpy as np

from matchyard.games.draws import FIRST_MULTIPLIER, GOLDEN_GAMMA, SECOND_MULTIPLIER
from matchyard.jit import kernel


@kernel
def splitmix64(stream: np.uint64, index: int) -> np.uint64:
    """Number `index`, counted from 0, of the generator that starts from the state `stream`."""
    z = np.uint64(stream) + np.uint64(index + 1) * GOLDEN_GAMMA
    z = (z ^ (z >> np.uint64(30))) * FIRST_MULTIPLIER
    z = (z ^ (z >> np.uint64(27))) * SECOND_MULTIPLIER
    return z ^ (z >> np.uint64(31))


@kernel
def turn_stream(match_id: np.uint64, turn: int) -> np.uint64:
    """The stream of one seat in one turn. Mixing twice keeps neighbouring ids and turns unrelated."""
    return splitmix64(splitmix64(match_id, 0), turn)


@kernel
def below(stream: np.uint64, index: int, limit: int) -> int:
    """The stream's number `index`, as an integer from 0 to `limit` - 1."""
    return int(np.int64(splitmix64(stream, index) % np.uint64(limit)))


@kernel
def uniform(stream: np.uint64, index: int) -> float:
    """The stream's number `index`, as a float that is at least 0 and less than 1."""
    return float(splitmix64(stream, index) >> np.uint64(11)) / 2.0**53
