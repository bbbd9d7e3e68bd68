"""Sorts a league's entrants into runs, and decides who is an outsider to each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.stats.guard.crosstable import Run
from matchyard.wire.entrants import Status
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import note_change
from matchyard_server.guard.models import Exploiter, Served
from matchyard_server.ratings.snapshot import Entry, Snapshot


@dataclass(frozen=True)
class Ties:
    """What the guard has been told about a league's entrants."""

    served: Mapping[tuple[int | None, str], set[int]]  # By a run's owner and name
    exploiters: list[tuple[int, int]]  # Each with its target


def load_ties(db: Session, league_id: int) -> Ties:
    served: dict[tuple[int | None, str], set[int]] = defaultdict(set)
    rows = select(Served.owner_id, Served.run, Served.entrant_id).filter_by(league_id=league_id)
    for owner_id, run, entrant_id in db.execute(rows):
        served[owner_id, run].add(entrant_id)
    exploiters = db.execute(select(Exploiter.entrant_id, Exploiter.target_id).filter_by(league_id=league_id))
    return Ties(dict(served), [(exploiter, target) for exploiter, target in exploiters])


def copy_ties(db: Session, league_id: int, copies: Mapping[int, Entrant]) -> None:
    """Tell a fork what its runs trained against, and whom exploiters target. `copies` is by original id."""
    for row in db.scalars(select(Served).filter_by(league_id=league_id)).all():
        if copy := copies.get(row.entrant_id):
            db.add(Served(league_id=copy.league_id, owner_id=row.owner_id, run=row.run, entrant_id=copy.id))
    for link in db.scalars(select(Exploiter).filter_by(league_id=league_id)).all():
        if (copy := copies.get(link.entrant_id)) and (target := copies.get(link.target_id)):
            db.add(Exploiter(entrant_id=copy.id, target_id=target.id, league_id=copy.league_id))


def note_exploiter(server: Server, db: Session, exploiter: Entrant, target: Entrant) -> None:
    """Have the two play rated games, and report it if the exploiter does better than it should."""
    db.merge(Exploiter(entrant_id=exploiter.id, target_id=target.id, league_id=exploiter.league_id))
    note_change(server, db, exploiter)


def find_runs(snapshot: Snapshot, ties: Ties) -> dict[str, Run]:
    """An outsider says something new about a run.

    So it is none of the owner's checkpoints, no packed copy of one, and nothing that the run has trained
    against. Training against one checkpoint of a rival's run uses up that whole run.
    """
    # A bot that faults in every match is broken, and says nothing about anybody's play.
    entries = [
        entry for entry in snapshot.entrants.values() if entry.listed and entry.status != Status.BENCHED
    ]
    members: dict[str, list[Entry]] = defaultdict(list)
    lone: list[tuple[Entry, Entry | None]] = []
    for entry in entries:
        if entry.run is not None:
            members[entry.run].append(entry)
        else:
            lone.append((entry, snapshot.entrants.get(entry.packed_from_id or -1)))
    checkpoints = {
        name: _ids(sorted(group, key=lambda entry: (entry.step, entry.id))) for name, group in members.items()
    }

    runs = {}
    for name, (first, *_) in sorted(members.items()):
        served = ties.served.get((first.owner_id, name), set())
        met = [snapshot.entrants[entrant] for entrant in served if entrant in snapshot.entrants]
        used_runs = {snapshot.entrants.get(entry.packed_from_id or -1, entry).run for entry in met}
        rivals = {
            other for other, group in members.items() if group[0].owner_id != first.owner_id
        } - used_runs
        others = _ids(
            entry
            for entry, source in lone
            if entry.id not in served and (source is None or source.run is None or source.run in rivals)
        )
        outsiders = np.sort(np.concatenate([others, *(checkpoints[rival] for rival in rivals)]))
        runs[name] = Run(name, checkpoints[name], outsiders, any(entry.playable for entry in members[name]))
    return runs


def _ids(entries: Iterable[Entry]) -> np.typing.NDArray[np.int64]:
    return np.array([entry.id for entry in entries], dtype=np.int64)
