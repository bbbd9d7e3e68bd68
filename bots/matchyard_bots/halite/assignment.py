"""Gives every ship a cell of its own.

Both solvers take `cells` and `prices`, each (rows, options), and return each row's option. An
infinite price rules an option out. Every row's option 0 must be allowed and have a distinct cell,
so that a solution exists.
"""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from matchyard.games.interface import Indices
from matchyard.jit import kernel

FREE: Final = -1


@kernel
def assign(cells: Indices, prices: NDArray[np.float64]) -> Indices:
    """The least total price, by shortest augmenting paths (Jonker and Volgenant).

    Most ships get their first choice at once, so this takes time near linear in the number of ships,
    where a dense solver would first have to fill in a matrix of ships by cells.
    """
    rows, options = cells.shape
    holder = _no_holders(cells)
    chosen, rebates = np.empty(rows, np.int64), np.zeros(rows)  # A rebate is the dual of a row's cell
    lengths, came_from = np.empty(rows), np.empty(rows, np.int64)
    met, met_by = np.empty(rows, np.int64), np.empty(rows, np.int64)
    for row in range(rows):
        met_by[row] = FREE

    for newcomer in range(rows):
        # Dijkstra over the rows that would have to give way, until one of them reaches a free cell.
        met[0], met_count, settled = newcomer, 1, 0
        met_by[newcomer], lengths[newcomer] = newcomer, 0.0
        shortest, last_step = np.inf, FREE
        while settled < met_count:
            for i in range(settled + 1, met_count):
                if lengths[met[i]] < lengths[met[settled]]:
                    met[i], met[settled] = met[settled], met[i]
            row = met[settled]
            if lengths[row] >= shortest:
                break
            settled += 1
            base = 0.0 if row == newcomer else lengths[row] - prices[row, chosen[row]] - rebates[row]
            for option in range(options):
                other, length = holder[cells[row, option]], base + prices[row, option]
                if other == FREE:
                    if length < shortest:
                        shortest, last_step = length, row * options + option
                    continue
                length = max(length + rebates[other], -np.inf if row == newcomer else lengths[row])
                if met_by[other] != newcomer:
                    met[met_count], met_by[other], lengths[other] = other, newcomer, np.inf
                    met_count += 1
                if length < lengths[other]:
                    lengths[other], came_from[other] = length, row * options + option

        for i in range(1, settled):
            rebates[met[i]] += shortest - lengths[met[i]]
        rebate, row = 0.0, FREE
        while row != newcomer:
            row, option = divmod(last_step, options)
            chosen[row], holder[cells[row, option]] = option, row
            rebate, rebates[row] = rebates[row], rebate
            last_step = came_from[row]
    return chosen


@kernel
def assign_in_turn(cells: Indices, prices: NDArray[np.float64]) -> Indices:
    """Each row takes its cheapest cell that is free; a row's option 0 is kept for it until it has chosen."""
    rows, options = cells.shape
    holder, chosen = _no_holders(cells), np.zeros(rows, np.int64)
    for row in range(rows):
        holder[cells[row, 0]] = row
    for row in range(rows):
        for option in range(options):
            if holder[cells[row, option]] == FREE and prices[row, option] < prices[row, chosen[row]]:
                chosen[row] = option
        holder[cells[row, 0]] = FREE
        holder[cells[row, chosen[row]]] = row
    return chosen


@kernel
def _no_holders(cells: Indices) -> Indices:
    """By cell, the row that holds it. Only the cells that occur are set."""
    highest = 0
    for cell in cells.flat:
        highest = max(highest, int(cell))
    holder = np.empty(highest + 1, np.int64)
    for cell in cells.flat:
        holder[cell] = FREE
    return holder
