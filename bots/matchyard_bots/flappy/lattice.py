"""The tree of jumps and falls, with equal nodes merged, and the worth of each node.

After `moves` moves with `jumps` jumps among them, the speed is known, and the height depends only on
how early the jumps came. That is a node's `lift`: how many (jump, later fall) pairs its path has, each
worth one push of height. So a node is (moves, jumps, lift); a jump keeps the lift, and a fall adds
`jumps` to it. Depth 20 has 1,351 such leaves where the plain tree has a million.
"""

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matchyard.games.flappy.corridor import NO_BAR_PAYS, OPENING
from matchyard.games.flappy.rules import points_for
from matchyard.games.flappy.state import Physics
from matchyard.games.interface import Records
from matchyard.jit import kernel
from matchyard_bots.flappy.heuristics import LeafWorths
from matchyard_bots.flappy.parameters import DEEPEST

LEVELS: Final = DEEPEST + 1
LIFTS: Final = DEEPEST * DEEPEST // 4 + 1

# The nodes with the same moves and jumps. Those with a lift from `start` up to `stop` may be alive.
ROW: Final = np.dtype([("start", np.int64), ("stop", np.int64), ("y_at_no_lift", np.int64)])


class Lattice(NamedTuple):
    corridor: Records  # (LEVELS,)
    rows: Records  # (LEVELS, LEVELS), by moves and jumps
    worths: NDArray[np.float64]  # (LEVELS, LEVELS, LIFTS); only lifts within a row's range hold a value


def empty_lattice() -> Lattice:
    return Lattice(
        np.zeros(LEVELS, OPENING), np.zeros((LEVELS, LEVELS), ROW), np.zeros((LEVELS, LEVELS, LIFTS))
    )


@kernel
def grow(corridor: Records, rows: Records, y: int, v: int, depth: int, physics: Physics) -> None:
    """Find the nodes that survive, level by level. One that crashes is pruned, and never expanded."""
    rows[0, 0]["start"], rows[0, 0]["stop"] = 0, 1
    for moves in range(1, depth + 1):
        opening = corridor[moves]
        never_jumping = y + moves * v - physics.gravity * (moves * (moves + 1) // 2)
        for jumps in range(moves + 1):
            start, stop = LIFTS, 0
            if jumps < moves:
                fell = rows[moves - 1, jumps]
                if fell["start"] < fell["stop"]:
                    start, stop = fell["start"] + jumps, fell["stop"] + jumps
            if jumps > 0:
                jumped = rows[moves - 1, jumps - 1]
                if jumped["start"] < jumped["stop"]:
                    start, stop = min(start, jumped["start"]), max(stop, jumped["stop"])
            row = rows[moves, jumps]
            if start < stop:
                row["y_at_no_lift"] = base = never_jumping + physics.push * (jumps * (jumps + 1) // 2)
                start = max(start, (opening["floor"] - base) // physics.push + 1)
                stop = min(stop, -((base - opening["roof"]) // physics.push))
            row["start"], row["stop"] = start, stop


@kernel
def appraise(
    lattice: Lattice, v: int, depth: int, physics: Physics, leaves: LeafWorths, points: bool
) -> None:
    """Give each grown node its worth: the sum of its children's, or with `points` the better plus its pay."""
    corridor, rows, worths = lattice
    for moves in range(depth, 0, -1):
        tip = corridor[moves]["paying_tip"]
        for jumps in range(moves + 1):
            row = rows[moves, jumps]
            start, stop = row["start"], row["stop"]
            if start >= stop:
                continue
            own = worths[moves, jumps, start:stop]
            lowest_y = row["y_at_no_lift"] + physics.push * start
            if moves == depth:
                by_height = leaves[len(leaves) // 2 + v // physics.gravity + 2 * jumps - moves]
                lowest = lowest_y // physics.gravity
                for i in range(len(own)):
                    own[i] = by_height[lowest + 2 * i]
            else:
                for i in range(len(own)):
                    own[i] = 0.0
                _take_in(own, start + jumps, rows[moves + 1, jumps], worths[moves + 1, jumps], points)
                _take_in(own, start, rows[moves + 1, jumps + 1], worths[moves + 1, jumps + 1], points)
            if points and tip != NO_BAR_PAYS:
                for i in range(len(own)):
                    own[i] += points_for(abs(lowest_y + physics.push * i - tip), physics)


@kernel
def _take_in(
    own: NDArray[np.float64], first_lift: int, row: np.void, worths: NDArray[np.float64], best: bool
) -> None:
    """Combine a row's worths with those of its children in `row`, whose lifts begin at `first_lift`."""
    start, stop = max(first_lift, row["start"]), min(first_lift + len(own), row["stop"])
    if start >= stop:
        return
    parents, children = own[start - first_lift :], worths[start:stop]
    if best:
        for i in range(len(children)):
            parents[i] = max(parents[i], children[i])
    else:
        for i in range(len(children)):
            parents[i] += children[i]


@kernel
def worth_of(rows: Records, worths: NDArray[np.float64], moves: int, jumps: int, lift: int) -> float:
    row = rows[moves, jumps]
    return float(worths[moves, jumps, lift]) if row["start"] <= lift < row["stop"] else 0.0
