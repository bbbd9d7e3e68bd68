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
    _appraise_leaves(rows, worths, v, depth, physics, leaves)
    # These loops index `worths` whole: slicing out each row made them four times slower.
    for moves in range(depth, 0, -1):
        tip = corridor[moves]["paying_tip"]
        for jumps in range(moves + 1):
            row = rows[moves, jumps]
            start, stop = row["start"], row["stop"]
            if start >= stop:
                continue
            if moves < depth:
                for lift in _lifts(start, stop):
                    worths[moves, jumps, lift] = 0.0
                for child_jumps, shift in ((jumps, jumps), (jumps + 1, 0)):  # Falling, then jumping
                    child = rows[moves + 1, child_jumps]
                    for lift in _lifts(max(start, child["start"] - shift), min(stop, child["stop"] - shift)):
                        own, taken = (
                            worths[moves, jumps, lift],
                            worths[moves + 1, child_jumps, lift + np.uint64(shift)],
                        )
                        worths[moves, jumps, lift] = max(own, taken) if points else own + taken
            if points and tip != NO_BAR_PAYS:
                for lift in range(start, stop):
                    clearance = abs(row["y_at_no_lift"] + physics.push * lift - tip)
                    worths[moves, jumps, lift] += points_for(clearance, physics)


@kernel
def _appraise_leaves(
    rows: Records, worths: NDArray[np.float64], v: int, depth: int, physics: Physics, leaves: LeafWorths
) -> None:
    for jumps in range(depth + 1):
        row, speed = rows[depth, jumps], len(leaves) // 2 + v // physics.gravity + 2 * jumps - depth
        height_at_no_lift = row["y_at_no_lift"] // physics.gravity
        for lift in _lifts(row["start"], row["stop"]):
            worths[depth, jumps, lift] = leaves[speed, height_at_no_lift + 2 * np.int64(lift)]


@kernel
def _lifts(start: int, stop: int) -> range:
    """Unsigned, which spares each access numba's test for a negative index."""
    return range(np.uint64(start), np.uint64(max(start, stop)))


@kernel
def worth_of(rows: Records, worths: NDArray[np.float64], moves: int, jumps: int, lift: int) -> float:
    row = rows[moves, jumps]
    return float(worths[moves, jumps, lift]) if row["start"] <= lift < row["stop"] else 0.0
