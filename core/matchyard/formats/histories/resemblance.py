"""Weighs whether a file without seeds is an earlier one, reordered or with a few edits.

Evidence is in bits: how unlikely separate games are to agree so well, less how unlikely the edits are that
would explain the differences. Hashes of matches and of their seatings come in the files' order.
"""

import math
from collections.abc import Iterator
from typing import Final, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

Hashes: TypeAlias = NDArray[np.uint64]

SURE_BITS: Final = 20  # One chance in a million
DOUBT_BITS: Final = 3
WEIGHED: Final = 100_000  # Matches at most
OPENINGS: Final = (200, 50, 20)  # Numbers of matches by which one file's start is sought in the other
MOST_EDITS: Final = 10
MATCHES_PER_EDIT: Final = 10
USUAL_EDITS: Final = 2  # So few are plausible in any file, however little it tells.
FEWEST_MATCHES: Final = 5
PLANNED_SIZES: Final = 3  # A planned schedule gives its seatings only a few different numbers of games.


class Resemblance(NamedTuple):
    here: slice  # Of the new file
    there: slice  # Of the earlier one
    sure: bool


def surely_reordered(matches: Hashes, seatings: Hashes) -> bool:
    """Would other games hardly come to the same totals? If the schedule looks planned, they share it."""
    if len(set(_counts(seatings))) > PLANNED_SIZES:
        seatings = np.zeros_like(seatings)
    orders = gammaln(_counts(seatings) + 1).sum() - gammaln(_counts(matches) + 1).sum()
    return bool(_bits(matches, seatings).sum() - orders / math.log(2) >= SURE_BITS)


def resemblance(new: Hashes, earlier: Hashes, seatings: Hashes) -> Resemblance | None:
    """Where the two agree but for a few edits, until one ends. `seatings` are the earlier file's."""
    for here, there in _starts(new, earlier):
        if (aligned := _align(new[here:], earlier[there:])) is None:
            continue
        edits, ours, theirs = aligned
        cost = edits * math.log2(4 * theirs) + (math.log2(len(new) + len(earlier)) if here or there else 0)
        weighed = slice(max(there + theirs - WEIGHED, 0), there + theirs)
        matches, previous = earlier[weighed], np.roll(seatings[weighed], 1)
        # A schedule may be the same every time, so it can raise a doubt, but only results can settle one.
        sure = _bits(matches, seatings[weighed])[-theirs:].sum() >= cost + SURE_BITS
        likely = _bits(3 * matches + previous, previous)[-theirs:].sum() >= cost + DOUBT_BITS
        if sure or likely or (here == 0 and theirs == len(earlier) and edits <= USUAL_EDITS):
            return Resemblance(slice(here, here + ours), slice(there, there + theirs), bool(sure))
    return None


def sequence_bits(values: Hashes) -> float:
    """How surprising the values are, each after the last. A fixed rota or a long run tells nothing."""
    return float(_bits(3 * values[1:] + values[:-1], values[:-1]).sum())


def common_opening(first: Hashes, second: Hashes) -> int:
    length = min(len(first), len(second))
    for looked_at in (min(length, 1000), length):  # Most differ early.
        if (differs := first[:looked_at] != second[:looked_at]).any():
            return int(differs.argmax())
    return length


def _starts(new: Hashes, earlier: Hashes) -> Iterator[tuple[int, int]]:
    """Both files' tops, then where the earlier was joined on, or where a file that lost its top begins."""
    yield 0, 0
    ours, theirs, size = new.tobytes(), earlier.tobytes(), new.itemsize
    for length in OPENINGS:
        if (here := ours.find(theirs[: length * size])) > 0:
            yield here // size, 0
        if (there := theirs.find(ours[: length * size])) > 0:
            yield 0, there // size


def _align(first: Hashes, second: Hashes) -> tuple[int, int, int] | None:
    """The fewest edits that reach the end of either, and how far they come in each (Ukkonen, 1985)."""
    shorter = min(len(first), len(second))
    if shorter < FEWEST_MATCHES:
        return None
    reached = {0: -1}  # How far into `first`, by how far `second` is ahead of it
    for edits in range(min(MOST_EDITS, max(1, shorter // MATCHES_PER_EDIT)) + 1):
        before, reached = reached, {}
        for lead in sorted(range(-edits, edits + 1), key=abs):
            at = max(before.get(lead, -2) + 1, before.get(lead + 1, -2) + 1, before.get(lead - 1, -2))
            reached[lead] = at = at + common_opening(first[at:], second[at + lead :])
            if at == len(first) or at + lead == len(second):
                return edits, at, at + lead
    return None


def _bits(values: Hashes, given: Hashes) -> NDArray[np.float64]:
    """How surprising each value is among those with the same `given`, which the value must determine."""
    among, alike = (_counts(hashes)[np.unique(hashes, return_inverse=True)[1]] for hashes in (given, values))
    bits: NDArray[np.float64] = np.log2(among / alike)
    return bits


def _counts(values: Hashes) -> NDArray[np.intp]:
    return np.unique(values, return_counts=True)[1]
