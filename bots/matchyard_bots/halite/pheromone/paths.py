"""The cost of the cheapest way home from every cell."""

from typing import Final

import numpy as np

from matchyard.games.halite.layout import MOVE_COST_RATIO, MOVES, NOBODY
from matchyard.games.halite.tables import END, cell_key, key_cell
from matchyard.jit import kernel
from matchyard_bots.halite.navigation import neighbour, place_of

BUCKETS: Final = 512  # More than the toll of any one cell


@kernel
def find_paths_home(view: np.void, survey: np.void, settings: np.void) -> None:
    """Dijkstra's search from all own structures, with Dial's ring of buckets for a queue.

    A toll belongs to the cell that is left, so a cell's cost is final as soon as a neighbour's is.
    """
    size, costs = view["size"], survey["path_cost"]
    for y in range(size):
        for x in range(size):
            costs[y, x] = NOBODY
    first, behind = np.empty(BUCKETS, np.int64), np.empty(END, np.int64)
    for bucket in range(BUCKETS):
        first[bucket] = END
    for i in range(view["structure_count"]):
        if view["structures"][i]["owner"] == view["seat"]:
            x, y = place_of(view["structures"][i])
            costs[y, x], behind[cell_key(x, y)], first[0] = 0, first[0], cell_key(x, y)

    cost, unreached = 0, size * size - survey["home_count"]
    while unreached:
        key = first[cost % BUCKETS]
        if key == END:
            cost += 1
            continue
        first[cost % BUCKETS] = behind[key]
        for move in range(1, MOVES):
            x, y = neighbour(*key_cell(key), move, size)
            if costs[y, x] == NOBODY:
                costs[y, x] = cost + toll(view, survey, settings, x, y)
                bucket = costs[y, x] % BUCKETS
                behind[cell_key(x, y)], first[bucket] = first[bucket], cell_key(x, y)
                unreached -= 1


@kernel
def toll(view: np.void, survey: np.void, settings: np.void, x: int, y: int) -> int:
    """What it costs to pass through a cell: the turn, the fuel and the danger."""
    price = settings["step_cost"]
    if settings["dijkstra"]:
        price += view["halite"][y, x] // MOVE_COST_RATIO
        price += settings["avoidance"] * settings["wariness"] * survey["threatened"][y, x]
    return min(int(price), BUCKETS - 1)
