"""Takes matches back, so that the ratings are as if they had never been played."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import Final

import numpy as np
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from matchyard.stats.pairs import EMPTY_SEAT, Flags
from matchyard.wire.entrants import Status
from matchyard_server.context import Server
from matchyard_server.db import execute_rows, in_chunks
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.statuses import place_again
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import advance_revision
from matchyard_server.matches.blocks import drop_blocks
from matchyard_server.matches.columns import MatchColumns, empty_rows, unpack
from matchyard_server.matches.models import IDS_PER_BATCH, Appearance, Batch, BehaviourSum, Pair, Replay
from matchyard_server.matches.replays import ReplayShelf
from matchyard_server.matches.storage import Seating, note_appearances
from matchyard_server.matches.sums import Rated, add_to_sums

DELETE_APPEARANCES: Final = (
    "DELETE FROM appearances "
    "WHERE (entrant_id, batch_id) IN (SELECT column1, column2 FROM (VALUES {rows}) AS gone)"
)


def void_matches_of(server: Server, db: Session, worker_id: int) -> int:
    """Take back a worker's rated matches. Whoever played in them is placed again, which replaces them."""
    played = select(Batch.league_id, Batch.id).filter_by(worker_id=worker_id, rated=True, voided=False)
    rows, voided = db.execute(played).all(), 0
    for league_id in {row.league_id for row in rows}:
        league, parts = db.get_one(League, league_id), []
        revision = advance_revision(server, db, league)
        batch_ids = [row.id for row in rows if row.league_id == league_id]
        drop_blocks(server, db, league_id, batch_ids)
        for batch in (db.get_one(Batch, batch_id) for batch_id in batch_ids):
            batch.voided, matches = True, unpack(batch, facts=False)
            parts.append(_rated(batch, matches, matches.present, revision))
        voided += sum(len(part.entrants) for part in parts)
        affected = [db.get_one(Entrant, one) for one in _take_off_sums(db, league, parts)]
        place_again(server, db, *(one for one in affected if one.status in (Status.PLACED, Status.BENCHED)))
    return voided


def remove_matches_of(server: Server, db: Session, league: League, entrant_ids: Collection[int]) -> set[int]:
    """Remove every match in which one of them sat. Returns all who lose a rated match."""
    appearances = select(Appearance.batch_id).distinct()
    chunks = (db.scalars(appearances.where(Appearance.entrant_id.in_(ids))) for ids in in_chunks(entrant_ids))
    affected = _remove(server, db, league, sorted(set(chain.from_iterable(chunks))), list(entrant_ids))
    for ids in in_chunks(entrant_ids):
        db.execute(delete(BehaviourSum).where(BehaviourSum.entrant_id.in_(ids)))
    return affected


def remove_stream(server: Server, db: Session, league: League, kind: str, stream: str) -> set[int]:
    """Returns all who lose a rated match."""
    batch_ids = db.scalars(select(Batch.id).filter_by(league_id=league.id, kind=kind, stream=stream)).all()
    return _remove(server, db, league, batch_ids, None)


def remove_league_sums(server: Server, db: Session, league: League) -> None:
    """All that belongs to its matches and that no foreign key leads to."""
    entrants = select(Entrant.id).filter_by(league_id=league.id)
    db.execute(delete(Appearance).where(Appearance.entrant_id.in_(entrants)))
    db.execute(delete(BehaviourSum).where(BehaviourSum.entrant_id.in_(entrants)))
    db.execute(delete(Pair).filter_by(league_id=league.id))
    batches = select(Batch.id).filter_by(league_id=league.id)
    server.part(ReplayShelf).drop(db, (Replay.match_id // IDS_PER_BATCH).in_(batches))


def _remove(
    server: Server, db: Session, league: League, batch_ids: Sequence[int], entrant_ids: list[int] | None
) -> set[int]:
    """The matches of these batches in which one of the entrants sat, or else all."""
    revision, parts = advance_revision(server, db, league), []
    drop_blocks(server, db, league.id, batch_ids)
    for ids in in_chunks(batch_ids):
        batches = db.scalars(select(Batch).where(Batch.id.in_(ids)).order_by(Batch.id)).all()
        gone: dict[int, Flags] = {}
        seated: list[tuple[int, int]] = []
        for batch in batches:
            matches = unpack(batch, facts=False)
            gone[batch.id] = matches.present
            seated += ((one, batch.id) for one in np.unique(matches.entrants).tolist())
            if entrant_ids is not None:
                gone[batch.id] &= np.isin(matches.entrants, entrant_ids).any(axis=1)
            if batch.rated and not batch.voided:
                parts.append(_rated(batch, matches, gone[batch.id], revision))
        execute_rows(db, DELETE_APPEARANCES, seated)
        _empty_rows(db, batches, gone)
        _drop_replays(server, db, gone)
    return _take_off_sums(db, league, parts)


def _empty_rows(db: Session, batches: Sequence[Batch], gone: dict[int, Flags]) -> None:
    left = []
    for batch in batches:
        batch.removed += int(gone[batch.id].sum())
        if batch.removed == batch.size:
            db.delete(batch)
        else:
            entrants, _, faulted = empty_rows(batch, gone[batch.id])
            left.append(Seating(batch.id, entrants, faulted > 0))
    db.flush()
    if left:
        note_appearances(db, left)


def _drop_replays(server: Server, db: Session, gone: dict[int, Flags]) -> None:
    in_range = Replay.match_id.between(min(gone) * IDS_PER_BATCH, (max(gone) + 1) * IDS_PER_BATCH)
    places = {one: divmod(one, IDS_PER_BATCH) for one in db.scalars(select(Replay.match_id).where(in_range))}
    for ids in in_chunks(one for one, (batch, row) in places.items() if batch in gone and gone[batch][row]):
        server.part(ReplayShelf).drop(db, Replay.match_id.in_(ids))


def _rated(batch: Batch, matches: MatchColumns, rows: Flags, revision: int) -> Rated:
    return Rated.of(matches, batch.league_id, revision, (batch.kind, batch.stream), batch.paired).only(rows)


def _take_off_sums(db: Session, league: League, parts: list[Rated]) -> set[int]:
    db.flush()
    add_to_sums(db, parts, -1)
    db.execute(delete(Pair).filter_by(league_id=league.id, matches=0))
    db.expire_all()  # The sums were changed behind the session's back.
    league.matches -= sum(len(part.entrants) for part in parts)
    league.voidings += 1
    return set(chain.from_iterable(np.unique(part.entrants).tolist() for part in parts)) - {EMPTY_SEAT}
