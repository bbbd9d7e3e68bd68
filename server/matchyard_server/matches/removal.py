"""Takes matches back, so that the ratings are as if they had never been played."""

from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from matchyard.stats.pairs import EMPTY_SEAT, Flags
from matchyard.wire.entrants import Status
from matchyard_server.context import Server
from matchyard_server.db import in_chunks
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.statuses import place_again
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import advance_revision
from matchyard_server.matches.blocks import drop_blocks
from matchyard_server.matches.columns import MatchColumns, pack, unpack
from matchyard_server.matches.models import IDS_PER_BATCH, Appearance, Batch, BehaviourSum, Pair, Replay
from matchyard_server.matches.replays import ReplayShelf
from matchyard_server.matches.storage import Seating, note_appearances
from matchyard_server.matches.sums import Rated, add_to_sums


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
            batch.voided, matches = True, unpack(batch)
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
        for batch in db.scalars(select(Batch).where(Batch.id.in_(ids)).order_by(Batch.id)).all():
            matches = unpack(batch)
            gone = matches.present
            if entrant_ids is not None:
                gone &= np.isin(matches.entrants, entrant_ids).any(axis=1)
            if batch.rated and not batch.voided:
                parts.append(_rated(batch, matches, gone, revision))
            _empty_rows(server, db, batch, matches, gone)
        db.flush()
    return _take_off_sums(db, league, parts)


def _empty_rows(server: Server, db: Session, batch: Batch, matches: MatchColumns, gone: Flags) -> None:
    seated = np.unique(matches.entrants).tolist()
    db.execute(delete(Appearance).where(Appearance.batch_id == batch.id, Appearance.entrant_id.in_(seated)))
    first_id = batch.id * IDS_PER_BATCH
    batch.removed += int(gone.sum())
    if batch.removed == batch.size:
        replays: ColumnElement[bool] = Replay.match_id.between(first_id, first_id + batch.size - 1)
        db.delete(batch)
    else:
        replays = Replay.match_id.in_((first_id + np.flatnonzero(gone)).tolist())
        left = matches.emptied(gone)
        for column, packed in pack(left).items():
            setattr(batch, column, packed)
        note_appearances(db, [Seating(batch.id, left.entrants, left.faulted)])
    server.part(ReplayShelf).drop(db, replays)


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
