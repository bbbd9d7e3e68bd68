"""In which order waiting entrants are built and placed."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Final, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy.orm import Session

from matchyard.wire.entrants import PLAYABLE, Status
from matchyard_server.context import Server
from matchyard_server.ratings.fitting import Snapshots
from matchyard_server.ratings.snapshot import Entry, Snapshot
from matchyard_server.runs.awaited import AwaitedRuns
from matchyard_server.scheduling.orders import Priority, in_turn
from matchyard_server.scheduling.shares import Shares
from matchyard_server.uploads.builds import OLDER_CHECKPOINTS, Builds, Unbuilt, read_unbuilt

# A checkpoint that has had this much play is finished before a newer one is begun. Otherwise a run
# that saves faster than the league places would never have one placed.
WORTH_FINISHING_S: Final = 10.0
SPREAD_APART: Final = 8  # Of the next to be placed, this many also keep away from each other

Queues: TypeAlias = dict[int | None, list[int]]  # Entrants' ids, by owner

_PLACING: Final = WeakKeyDictionary[Snapshot, Queues]()
_BUILDING: Final = WeakKeyDictionary[Snapshot, Queues]()


def placing_order(snapshot: Snapshot) -> Queues:
    if snapshot not in _PLACING:
        _PLACING[snapshot] = _queues(snapshot, snapshot.unplaced, [Status.PLACED])
    return _PLACING[snapshot]


def building_order(snapshot: Snapshot) -> Queues:
    """Of checkpoints."""
    if snapshot not in _BUILDING:
        entries = snapshot.entrants.values()
        unbuilt = [entry for entry in entries if entry.status == Status.BUILDING and entry.run is not None]
        _BUILDING[snapshot] = _queues(snapshot, unbuilt, PLAYABLE)
    return _BUILDING[snapshot]


def _queues(snapshot: Snapshot, entries: Sequence[Entry], served: Collection[Status]) -> Queues:
    """Single bots and each run's next checkpoint go side by side; the rest of a run follows."""
    runs = defaultdict[str | None, list[Entry]](list)
    for entry in entries:
        runs[entry.run].append(entry)
    ranked = [(0, entry.play_s, entry) for entry in runs.pop(None, ())]
    for waiting in runs.values():
        ranked += [
            (turn, entry.play_s, entry) for turn, entry in enumerate(_run_order(snapshot, waiting, served))
        ]
    by_owner = defaultdict[int | None, list[int]](list)
    for _, _, entry in sorted(ranked):
        by_owner[entry.owner_id].append(entry.id)
    return by_owner


def _run_order(snapshot: Snapshot, waiting: Sequence[Entry], served: Collection[Status]) -> list[Entry]:
    """The newest, then whichever is farthest from a served one: a league that is behind samples the run."""
    run = (entry for entry in snapshot.entrants.values() if entry.run == waiting[0].run)
    done = np.sort([-np.inf, np.inf, *(entry.step or 0 for entry in run if entry.status in served)])
    steps = np.array([entry.step or 0 for entry in waiting])
    after = np.searchsorted(done, steps)
    gaps = np.minimum(steps - done[after - 1], done[after] - steps)
    chosen = [index for index, entry in enumerate(waiting) if entry.play_s >= WORTH_FINISHING_S]
    if steps.max() >= done[-2] and (newest := int(steps.argmax())) not in chosen:
        chosen.append(newest)
    for turn in range(min(len(waiting), len(chosen) + SPREAD_APART)):
        if turn == len(chosen):
            chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.abs(steps - steps[chosen[turn]]))
        gaps[chosen] = -1
    rest = np.argsort(-gaps, kind="stable")[: len(waiting) - len(chosen)]
    return [waiting[index] for index in (*chosen, *rest)]


class AwaitedBuilds(Builds):
    """Of the older checkpoints of a run whose owner waits to hear that all of them build."""

    kind = "awaited build"
    priority = Priority.LADDER

    def waiting(self, server: Server, db: Session) -> Iterator[Unbuilt]:
        return iter(read_unbuilt(db, OLDER_CHECKPOINTS.where(server.part(AwaitedRuns).condition())))


class BacklogBuilds(Builds):
    """Were they all built first, a folder of 600 would keep the newest from its verdict for a minute."""

    kind = "backlog build"
    priority = Priority.LADDER
    fair = patient = True

    def waiting(self, server: Server, db: Session) -> Iterator[Unbuilt]:
        query = OLDER_CHECKPOINTS.where(~server.part(AwaitedRuns).condition())
        unbuilt = {one.id: one for one in read_unbuilt(db, query)}
        snapshots, shares = server.part(Snapshots).latest, server.part(Shares)
        lanes = [
            (owner_id, filter(None, map(unbuilt.get, entrants)))
            for league_id in {one.league_id for one in unbuilt.values()} & snapshots.keys()
            for owner_id, entrants in building_order(snapshots[league_id]).items()
        ]
        return in_turn([lane for _, lane in sorted(lanes, key=lambda item: shares.used(item[0]))])
