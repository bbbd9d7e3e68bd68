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
from matchyard_server.runs.service import with_named_opponents


@dataclass(frozen=True)
class Relations:
    """What the guard has been told about a league's entrants."""

    trained_against: Mapping[tuple[int | None, str], set[int]]  # By a run's owner and name
    exploiters: list[tuple[int, int]]  # Rated ones, each with its target


def load_relations(db: Session, league_id: int) -> Relations:
    served: dict[tuple[int | None, str], set[int]] = defaultdict(set)
    rows = select(Served.owner_id, Served.run, Served.entrant_id).filter_by(league_id=league_id)
    for owner_id, run, entrant_id in db.execute(rows):
        served[owner_id, run].add(entrant_id)
    exploiters = db.execute(select(Exploiter.entrant_id, Exploiter.target_id).filter_by(league_id=league_id))
    return Relations(
        with_named_opponents(db, league_id, served), [(one, target) for one, target in exploiters]
    )


def copy_relations(db: Session, league_id: int, copies: Mapping[int, Entrant]) -> None:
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


def find_runs(snapshot: Snapshot, relations: Relations) -> dict[str, Run]:
    """An outsider says something new about a run.

    So it is nothing that the run descends from or trained against, and one checkpoint stands for its whole
    run. Between two runs of one owner that holds both ways.
    """
    entrants = snapshot.entrants
    # A bot that faults in every match is broken, and says nothing about anybody's play.
    entries = [entry for entry in entrants.values() if entry.listed and entry.status != Status.BENCHED]
    members: dict[str, list[Entry]] = defaultdict(list)
    for entry in sorted((entry for entry in entries if entry.run), key=lambda entry: (entry.step, entry.id)):
        members[str(entry.run)].append(entry)
    # An opponent that an owner made to beat one checkpoint is a specialist, and would sway every mean.
    specialists = {
        one
        for one, target in relations.exploiters
        if one in entrants and target in entrants and entrants[one].owner_id == entrants[target].owner_id
    }
    lone = [entry for entry in entries if entry.run is None and entry.id not in specialists]

    def run_of(entry: Entry) -> str | None:
        return entrants.get(entry.packed_from_id or -1, entry).run

    owners = {name: group[0].owner_id for name, group in members.items()}
    met = {name: relations.trained_against.get((owners[name], name), set()) for name in members}
    met_runs = {name: {run_of(entrants[one]) for one in ids if one in entrants} for name, ids in met.items()}
    checkpoints, runs = {name: _ids(group) for name, group in members.items()}, {}
    for name, group in sorted(members.items()):
        offspring = {other for other in members if owners[other] == owners[name] and name in met_runs[other]}
        rivals = members.keys() - met_runs[name] - offspring - {name}
        independent = rivals | {None}
        others = _ids(one for one in lone if one.id not in met[name] and run_of(one) in independent)
        runs[name] = Run(
            name,
            checkpoints[name],
            np.sort(np.concatenate([others, *(checkpoints[rival] for rival in rivals)])),
            in_play=any(entry.playable for entry in group),
            retired=[entry.id for entry in group if entry.retired],
        )
    return runs


def _ids(entries: Iterable[Entry]) -> np.typing.NDArray[np.int64]:
    return np.array([entry.id for entry in entries], dtype=np.int64)
