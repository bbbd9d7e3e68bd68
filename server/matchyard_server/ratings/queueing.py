"""In which order waiting entrants are placed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Final
from weakref import WeakKeyDictionary

import numpy as np

from matchyard.wire.entrants import Status
from matchyard_server.ratings.snapshot import Entry, Snapshot

# A checkpoint that has had this much play is finished before a newer one is begun. Otherwise a run
# that saves faster than the league places would never have one placed.
WORTH_FINISHING_S: Final = 10.0
SPREAD_APART: Final = 8  # Of the next to be placed, this many also keep away from each other

_ORDERS: Final = WeakKeyDictionary[Snapshot, dict[int | None, list[int]]]()


def placing_order(snapshot: Snapshot) -> dict[int | None, list[int]]:
    """By owner. Single bots and each run's next checkpoint go side by side; the rest of a run follows."""
    if snapshot not in _ORDERS:
        runs = defaultdict[str | None, list[Entry]](list)
        for entry in snapshot.unplaced:
            runs[entry.run].append(entry)
        ranked = [(0, entry.play_s, entry) for entry in runs.pop(None, ())]
        for waiting in runs.values():
            ranked += [
                (turn, entry.play_s, entry) for turn, entry in enumerate(_run_order(snapshot, waiting))
            ]
        by_owner = defaultdict[int | None, list[int]](list)
        for _, _, entry in sorted(ranked):
            by_owner[entry.owner_id].append(entry.id)
        _ORDERS[snapshot] = by_owner
    return _ORDERS[snapshot]


def _run_order(snapshot: Snapshot, waiting: Sequence[Entry]) -> list[Entry]:
    """The newest, then whichever is farthest from a placed one: a league that is behind samples the run."""
    run = (entry for entry in snapshot.entrants.values() if entry.run == waiting[0].run)
    placed = np.sort([-np.inf, np.inf, *(entry.step or 0 for entry in run if entry.status == Status.PLACED)])
    steps = np.array([entry.step or 0 for entry in waiting])
    after = np.searchsorted(placed, steps)
    gaps = np.minimum(steps - placed[after - 1], placed[after] - steps)
    chosen = [index for index, entry in enumerate(waiting) if entry.play_s >= WORTH_FINISHING_S]
    if steps.max() >= placed[-2] and (newest := int(steps.argmax())) not in chosen:
        chosen.append(newest)
    for turn in range(min(len(waiting), len(chosen) + SPREAD_APART)):
        if turn == len(chosen):
            chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.abs(steps - steps[chosen[turn]]))
        gaps[chosen] = -1
    rest = np.argsort(-gaps, kind="stable")[: len(waiting) - len(chosen)]
    return [waiting[index] for index in (*chosen, *rest)]
