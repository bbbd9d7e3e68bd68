"""Stores matches, and keeps the sums that ratings read in step with them."""

from collections.abc import Sequence
from typing import Final

import numpy as np
from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from matchyard.stats.pairs import COLUMNS, EMPTY_SEAT, SUMS
from matchyard.wire.entrants import Status
from matchyard_server.context import Server
from matchyard_server.db import execute_many, now
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import note_change
from matchyard_server.leagues.changes import advance_revision
from matchyard_server.leagues.models import League
from matchyard_server.matches.columns import MatchColumns, pack, unpack
from matchyard_server.matches.models import BATCH_SIZE, IDS_PER_BATCH, Batch


def _adding(table: str, keys: Sequence[str], sums: Sequence[str], replaced: Sequence[str] = ()) -> str:
    """SQL that adds a row to the one with the same keys. SQLite and PostgreSQL spell it alike."""
    columns = [*keys, *sums, *replaced]
    updates = [f"{name} = {table}.{name} + excluded.{name}" for name in sums]
    updates += [f"{name} = excluded.{name}" for name in replaced]
    return (
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) "
        f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {', '.join(updates)}"
    )


ADD_BATCH: Final = insert(Batch).returning(Batch.id)
ADD_APPEARANCE: Final = "INSERT INTO appearances (entrant_id, batch_id, faults) VALUES (?, ?, ?)"
ADD_PAIR: Final = _adding("pairs", COLUMNS[:2], SUMS, ("league_id", "revision"))
ADD_BEHAVIOUR: Final = _adding("behaviour_sums", ("entrant_id", "figure"), ("matches", "total", "squares"))
ADD_GAMES: Final = "UPDATE entrants SET games = games + ?, faults = faults + ?, revision = ? WHERE id = ?"


def store_matches(
    server: Server,
    db: Session,
    league: League,
    matches: MatchColumns,
    kind: str,
    *,
    stream: str = "",
    rated: bool = True,
    worker_id: int | None = None,
) -> list[int]:
    """Returns the matches' ids."""
    shared = {"league_id": league.id, "kind": kind, "stream": stream, "rated": rated, "worker_id": worker_id}
    shared |= {"paired": not league.ignores_seed, "voided": False}
    ids: list[int] = []
    appearances: list[tuple[int, int, int]] = []
    for start in range(0, len(matches), BATCH_SIZE):
        part = matches if len(matches) <= BATCH_SIZE else matches[start : start + BATCH_SIZE]
        row = shared | pack(part) | {"size": len(part), "played_at": now()}
        batch_id: int = db.connection().execute(ADD_BATCH, row).scalar_one()
        appearances += [(entrant, batch_id, faults) for entrant, _, faults in _tally(part)]
        ids += range(batch_id * IDS_PER_BATCH, batch_id * IDS_PER_BATCH + len(part))
    execute_many(db, ADD_APPEARANCE, sorted(appearances))
    if rated and ids:
        _count(server, db, league, matches, paired=not league.ignores_seed)
    return ids


def void_matches_of(server: Server, db: Session, worker_id: int) -> int:
    """Take back a worker's rated matches. Whoever played in them is placed again, which replaces them."""
    voided, affected = 0, set[int]()
    for batch_id in db.scalars(
        select(Batch.id).filter_by(worker_id=worker_id, rated=True, voided=False)
    ).all():
        batch = db.get_one(Batch, batch_id)
        batch.voided, matches = True, unpack(batch)
        _count(server, db, db.get_one(League, batch.league_id), matches, batch.paired, sign=-1)
        voided += batch.size
        affected.update(np.unique(matches.entrants).tolist())
    for entrant in (db.get_one(Entrant, entrant_id) for entrant_id in affected):
        if entrant.status in (Status.PLACED, Status.BENCHED):
            entrant.status, entrant.problem, entrant.play_s = Status.PLACING, None, 0.0
        entrant.league.voidings += 1
        note_change(server, db, entrant)
    return voided


def _count(
    server: Server, db: Session, league: League, matches: MatchColumns, paired: bool, sign: int = 1
) -> None:
    revision = advance_revision(server, db, league)
    league.matches += sign * len(matches)
    first, second, *sums = matches.pair_counts(paired).columns()
    columns = [first.tolist(), second.tolist(), *((sign * column).tolist() for column in sums)]
    execute_many(db, ADD_PAIR, ((*row, league.id, revision) for row in zip(*columns, strict=True)))
    games = [(sign * games, sign * faults, revision, entrant) for entrant, games, faults in _tally(matches)]
    execute_many(db, ADD_GAMES, games)
    execute_many(db, ADD_BEHAVIOUR, _behaviour_sums(matches, sign))


def _tally(matches: MatchColumns) -> list[tuple[int, int, int]]:
    """Each entrant, with the seats that it took and the faults that it made there."""
    seated = matches.entrants != EMPTY_SEAT
    entrants, place, games = np.unique(matches.entrants[seated], return_inverse=True, return_counts=True)
    faults = np.bincount(place[matches.faulted[seated]], minlength=len(entrants))
    return list(zip(entrants.tolist(), games.tolist(), faults.tolist(), strict=True))


def _behaviour_sums(matches: MatchColumns, sign: int) -> list[tuple[int, int, int, float, float]]:
    if matches.behaviour is None:
        return []
    # A match that was cut short by a fault says little about how anyone plays.
    whole = ~matches.faulted.any(axis=1) & np.isfinite(matches.behaviour).all(axis=(1, 2))
    entrants, behaviour = matches.entrants[whole], matches.behaviour[whole].astype(np.float64)
    rows = []
    for entrant in set(entrants.ravel().tolist()):
        own = behaviour[entrants == entrant]
        sums = zip(own.sum(axis=0).tolist(), (own**2).sum(axis=0).tolist(), strict=True)
        rows += [
            (entrant, i, sign * len(own), sign * total, sign * squares)
            for i, (total, squares) in enumerate(sums)
        ]
    return rows
