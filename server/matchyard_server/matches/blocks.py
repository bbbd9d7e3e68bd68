"""Keeps rated matches a second time, in large blocks, so that a filter on facts reads millions quickly.

Blocks are written in the background and dropped when their matches change. Whatever they do not cover is
read from the batches.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any, Final, NamedTuple

import numpy as np
import zstandard
from numpy.typing import NDArray
from pydantic_core import from_json, to_json
from sqlalchemy import bindparam, func, insert, select
from sqlalchemy.orm import Session

from matchyard.stats.pairs import EMPTY_SEAT
from matchyard.wire.common import MAX_ID
from matchyard_server.background import isolated
from matchyard_server.context import Server
from matchyard_server.db import after_commit, delete_with_dependents, in_chunks
from matchyard_server.leagues.models import League
from matchyard_server.matches.columns import compress, unpack_seating
from matchyard_server.matches.facts import FactColumn, FactGatherer, code_type
from matchyard_server.matches.models import Batch, Block, BlockFact

BLOCK_MATCHES: Final = 60_000  # With a batch more, a place among them still fits in PLACE
PLACE: Final = "<u2"
BATCHES_AT_A_TIME: Final = 100
IN_RANGE: Final = (
    (Batch.league_id == bindparam("league"))
    & (Batch.id > bindparam("after"))
    & (Batch.id <= bindparam("last"))
    & Batch.rated
    & ~Batch.voided
)
MATCHES: Final = select(func.sum(Batch.size)).where(IN_RANGE)
BATCHES: Final = (
    select(Batch.id, Batch.size, Batch.seating, Batch.facts, Batch.details)
    .where(IN_RANGE)
    .order_by(Batch.id)
    .limit(BATCHES_AT_A_TIME)
)
RANGES: Final = (
    select(Block.id, Block.after_batch, Block.last_batch, Block.fact_names)
    .where(Block.league_id == bindparam("league"), Block.after_batch >= bindparam("after"))
    .order_by(Block.after_batch)
)
CONTENTS: Final = select(Block.outcomes, Block.seating, Block.codes).filter_by(id=bindparam("block"))
FACT: Final = select(BlockFact.__table__).filter_by(block_id=bindparam("block"), place=bindparam("place"))


class Span(NamedTuple):
    """The rated matches of some batches that follow each other."""

    last_batch: int
    seating: NDArray[np.int32]  # Entrants, ranks and faults of each different outcome: (3, outcomes, seats)
    codes: NDArray[np.integer]  # Each match's outcome
    fact_names: Collection[str]
    facts: dict[str, FactColumn]


def read_spans(db: Session, league_id: int, after: int, facts: Collection[str]) -> Iterator[Span]:
    """Every rated match since a batch, with these facts."""
    for block_id, start, last, names in db.execute(RANGES, {"league": league_id, "after": after}).all():
        if after <= start and (span := _read_block(db, block_id, last, names, facts)):
            if after < start:
                yield from _read_batches(db, league_id, after, start, facts)
            yield span
            after = last
    yield from _read_batches(db, league_id, after, MAX_ID, facts)


def write_blocks(server: Server) -> float | None:
    """One block for each large league that lacks any."""
    with server.reading() as db:
        large = db.execute(select(League.id, League.voidings).where(League.matches >= BLOCK_MATCHES)).all()
    pause_s = None
    for league_id, voidings in large:
        with isolated("write_blocks", league_id):
            if _write_missing_block(server, league_id, voidings):
                pause_s = 0.0
    return pause_s


def wake_blocks(server: Server, db: Session) -> None:
    after_commit(db, partial(server.wake, write_blocks))


def drop_blocks(server: Server, db: Session, league_id: int, batch_ids: Collection[int]) -> None:
    """Those that hold any of these batches. The caller raises the league's `voidings`."""
    changed = sorted(batch_ids)
    stale = [
        block.id
        for block in db.execute(RANGES, {"league": league_id, "after": 0})
        if bisect_right(changed, block.after_batch) < bisect_right(changed, block.last_batch)
    ]
    for ids in in_chunks(stale):
        delete_with_dependents(db, Block.__table__, Block.id.in_(ids))
    wake_blocks(server, db)


def join_seatings(seatings: Sequence[NDArray[np.int32]]) -> NDArray[np.int32]:
    """The narrower ones get empty seats."""
    seats = max(seating.shape[2] for seating in seatings)
    joined = np.zeros((3, sum(seating.shape[1] for seating in seatings), seats), "<i4")
    joined[0], start = EMPTY_SEAT, 0
    for seating in seatings:
        joined[:, start : start + seating.shape[1], : seating.shape[2]] = seating
        start += seating.shape[1]
    return joined


def _read_batches(
    db: Session, league_id: int, after: int, last: int, facts: Collection[str] | None
) -> Iterator[Span]:
    gatherer, seatings = FactGatherer(facts), []
    while rows := db.execute(BATCHES, {"league": league_id, "after": after, "last": last}).all():
        for row in rows:
            seatings.append(unpack_seating(row.seating, row.size))
            gatherer.add(seatings[-1][0], row.facts, row.details)
            after = row.id
            if gatherer.matches >= BLOCK_MATCHES:
                yield _span(after, seatings, gatherer)
                gatherer, seatings = FactGatherer(facts), []
    if seatings:
        yield _span(after, seatings, gatherer)


def _span(last_batch: int, seatings: list[NDArray[np.int32]], gatherer: FactGatherer) -> Span:
    seating = join_seatings(seatings)
    # Who sat where makes no difference to any sum.
    seating = np.take_along_axis(seating, seating[:1].argsort(axis=2), axis=2)
    order = np.lexsort(seating.transpose(0, 2, 1).reshape(-1, gatherer.matches))
    seating = seating.take(order, axis=1)
    is_new = np.append(True, (seating[:, 1:] != seating[:, :-1]).any(axis=0).any(axis=1))
    codes = np.empty(len(order), PLACE)
    codes[order] = is_new.cumsum() - 1
    return Span(last_batch, seating.compress(is_new, axis=1), codes, gatherer.names, gatherer.columns())


def _write_missing_block(server: Server, league_id: int, voidings: int) -> bool:
    """Fill the first gap between blocks, or else add a full one at the end. Say whether there was any."""
    with server.reading() as db:
        blocks = db.execute(RANGES, {"league": league_id, "after": 0}).all()
        starts = [0, *(block.last_batch for block in blocks)]
        for after, last in zip(starts, [*(block.after_batch for block in blocks), MAX_ID], strict=True):
            gap = {"league": league_id, "after": after, "last": last}
            if after < last and (db.scalar(MATCHES, gap) or 0) >= (1 if last < MAX_ID else BLOCK_MATCHES):
                break
        else:
            return False
        if (span := next(_read_batches(db, league_id, after, last, None), None)) is None:
            return False
    block = Block(
        league_id=league_id,
        after_batch=after,
        last_batch=span.last_batch,
        fact_names=list(span.facts),
        outcomes=span.seating.shape[1],
        seating=compress(span.seating.tobytes()),
        codes=compress(span.codes.tobytes()),
    )
    facts = [_packed(fact) | {"place": place} for place, fact in enumerate(span.facts.values())]
    with server.writing(durable=False) as db:
        if db.scalar(select(League.voidings).filter_by(id=league_id)) == voidings:
            db.add(block)
            db.flush()
            db.execute(insert(BlockFact).values(block_id=block.id), facts)
    return True


def _packed(fact: FactColumn) -> dict[str, Any]:
    return {
        "is_whole": fact.numbers.dtype.kind == "i",
        "numbers": fact.numbers.tobytes(),
        "others": compress(to_json(fact.others)),
        "codes": compress(fact.codes.tobytes()),
        "rows": None if fact.rows is None else compress(fact.rows.astype(PLACE).tobytes()),
    }


def _read_block(
    db: Session, block_id: int, last_batch: int, names: list[str], facts: Collection[str]
) -> Span | None:
    """None if it has just been dropped. Its contents are read last, and so vouch for its facts."""
    connection, columns = db.connection(), {}
    for name in set(facts).intersection(names):
        if row := connection.execute(FACT, {"block": block_id, "place": names.index(name)}).first():
            numbers = np.frombuffer(row.numbers, "<i8" if row.is_whole else "<f8")
            others = from_json(zstandard.decompress(row.others))
            codes = _array(row.codes, code_type(len(numbers) + len(others)))
            columns[name] = FactColumn(numbers, others, codes, row.rows and _array(row.rows, PLACE))
    if (row := connection.execute(CONTENTS, {"block": block_id}).first()) is None:
        return None
    seating = unpack_seating(row.seating, row.outcomes)
    return Span(last_batch, seating, _array(row.codes, PLACE), names, columns)


def _array(packed: bytes, dtype: Any) -> NDArray[Any]:
    return np.frombuffer(zstandard.decompress(packed), dtype)
