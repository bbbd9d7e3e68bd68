"""Stores matches."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert
from sqlalchemy.orm import Session

from matchyard.stats.pairs import EMPTY_SEAT, Flags
from matchyard_server.context import Server
from matchyard_server.db import before_commit, execute_rows, now
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import advance_revision
from matchyard_server.matches.blocks import BLOCK_MATCHES, wake_blocks
from matchyard_server.matches.columns import MatchColumns, pack
from matchyard_server.matches.models import BATCH_SIZE, IDS_PER_BATCH, Batch
from matchyard_server.matches.sums import Rated, add_to_sums, rows_of, tally

ADD_BATCH: Final = insert(Batch).returning(Batch.id)
ADD_APPEARANCES: Final = "INSERT INTO appearances (entrant_id, batch_id, faults) VALUES {rows}"


class Seating(NamedTuple):
    batch_id: int
    entrants: NDArray[np.integer]
    faulted: Flags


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
    """Returns the matches' ids. They reach the sums as the transaction ends."""
    shared = {"league_id": league.id, "kind": kind, "stream": stream, "rated": rated, "worker_id": worker_id}
    shared |= {"paired": not league.ignores_seed, "voided": False}
    ids: list[int] = []
    for start in range(0, len(matches), BATCH_SIZE):
        part = matches if len(matches) <= BATCH_SIZE else matches[start : start + BATCH_SIZE]
        row = shared | pack(part) | {"size": len(part), "played_at": now()}
        batch_id: int = db.connection().execute(ADD_BATCH, row).scalar_one()
        before_commit(db, note_appearances, Seating(batch_id, part.entrants, part.faulted))
        ids += range(batch_id * IDS_PER_BATCH, batch_id * IDS_PER_BATCH + len(part))
    if rated and ids:
        league.matches += len(matches)
        if league.matches % BLOCK_MATCHES < len(matches):
            wake_blocks(server, db)
        revision = advance_revision(server, db, league)
        before_commit(
            db, add_to_sums, Rated.of(matches, league.id, revision, (kind, stream), not league.ignores_seed)
        )
    return ids


def note_appearances(db: Session, batches: Sequence[Seating]) -> None:
    batch_ids = np.array([part.batch_id for part in batches])
    entrants = np.concatenate([part.entrants for part in batches], axis=None).astype(np.int64)
    faulted = np.concatenate([part.faulted for part in batches], axis=None)
    batch = np.arange(len(batches)).repeat([part.entrants.size for part in batches])
    seated = entrants != EMPTY_SEAT
    keys, _, faults = tally((entrants * len(batches) + batch)[seated], faulted[seated])
    ids, batch = np.divmod(keys, len(batches))
    execute_rows(db, ADD_APPEARANCES, rows_of(ids, batch_ids[batch], faults))
