"""Finds stored matches."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from matchyard.errors import InvalidInputError, NotFoundError
from matchyard.stats.pairs import EMPTY_SEAT
from matchyard.wire.common import Page
from matchyard.wire.matches import MatchQuery, MatchView, Outcome
from matchyard_server.accounts.models import User
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import may_read_source
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import visible_to
from matchyard_server.matches.columns import MatchColumns, unpack
from matchyard_server.matches.models import IDS_PER_BATCH, Appearance, Batch, Replay
from matchyard_server.matches.replays import without_stderr
from matchyard_server.scheduling.models import Worker

BATCHES_AT_A_TIME: Final = 32


def list_matches(
    db: Session, league: League, query: MatchQuery, cursor: int | None = None, limit: int = 100
) -> Page[MatchView]:
    """Newest first, from the match before `cursor`."""
    hits = (
        (batch, row)
        for batch, matches in scan(db, league, query, up_to=cursor and cursor // IDS_PER_BATCH)
        for row in np.flatnonzero(matching(matches, query))[::-1].tolist()
        if cursor is None or batch.id * IDS_PER_BATCH + row < cursor
    )
    found = list(islice(hits, limit + 1))
    views = _views(db, league, found[:limit])
    return Page(items=views, next=views[-1].id if len(found) > limit else None)


def scan(
    db: Session, league: League, query: MatchQuery, details: bool = False, up_to: int | None = None
) -> Iterator[tuple[Batch, MatchColumns]]:
    """The batches that may hold such matches, newest first. `matching` tells which rows do."""
    if query.entrant is None and (query.opponent is not None or query.outcome):
        raise InvalidInputError("An opponent or an outcome needs an entrant, from whose side it is seen.")
    named = query.model_dump(include={"kind", "stream", "rated"}, exclude_none=True)
    batches, key = select(Batch).filter_by(league_id=league.id, voided=False, **named), Batch.id
    if query.entrant is not None:
        batches = batches.join(Appearance, Appearance.batch_id == Batch.id).filter_by(
            entrant_id=query.entrant
        )
        key = Appearance.batch_id
    if query.outcome == Outcome.FAULTED:
        batches = batches.where(Appearance.faults > 0)
    if query.opponent is not None:
        other = aliased(Appearance)
        batches = batches.join(other, (other.batch_id == key) & (other.entrant_id == query.opponent))
    while True:
        remaining = batches if up_to is None else batches.where(key <= up_to)
        found = db.scalars(remaining.order_by(key.desc()).limit(BATCHES_AT_A_TIME)).all()
        yield from ((batch, unpack(batch, details)) for batch in found)
        if len(found) < BATCHES_AT_A_TIME:
            return
        up_to = found[-1].id - 1


def matching(matches: MatchColumns, query: MatchQuery) -> NDArray[np.bool_]:
    if query.entrant is None:
        return matches.present
    own = matches.entrants == query.entrant
    others = (
        ~own & (matches.entrants != EMPTY_SEAT)
        if query.opponent is None
        else matches.entrants == query.opponent
    )
    wanted: NDArray[np.bool_] = own.any(axis=1) & others.any(axis=1)
    if query.outcome == Outcome.FAULTED:
        wanted &= (own & matches.faulted).any(axis=1)
    elif query.outcome:
        best_own, best_other = (np.where(seats, matches.ranks, np.inf).min(axis=1) for seats in (own, others))
        compare = {Outcome.WON: np.less, Outcome.DRAWN: np.equal, Outcome.LOST: np.greater}[query.outcome]
        wanted &= compare(best_own, best_other)
    return wanted


def get_match(db: Session, match_id: int, user: User | None) -> MatchView:
    batch_id, row = divmod(match_id, IDS_PER_BATCH)
    visible = select(Batch, League).join(League).where(Batch.id == batch_id, visible_to(user))
    for batch, league in db.execute(visible.where(~Batch.voided, Batch.size > row)):
        if not batch.removed or unpack(batch, details=False).present[row]:
            return _views(db, league, [(batch, row)])[0]
    raise NotFoundError(f"There is no match with the id {match_id}.")


def replay_text(db: Session, match_id: int) -> str | None:
    """With every seat's stderr."""
    return db.scalar(select(Replay.text).filter_by(match_id=match_id))


def replay_for(db: Session, match: MatchView, user: User | None) -> str:
    """With only the stderr that the user may read."""
    text = replay_text(db, match.id)
    if text is None:
        raise NotFoundError(f"The replay of match {match.id} was not kept. It can be played again.")
    return without_stderr(
        text, [not may_read_source(user, db.get_one(Entrant, one)) for one in match.entrants]
    )


def _views(db: Session, league: League, found: Sequence[tuple[Batch, int]]) -> list[MatchView]:
    unpacked = {batch: unpack(batch) for batch in dict(found)}
    ids = [batch.id * IDS_PER_BATCH + row for batch, row in found]
    seated = {entrant for batch, row in found for entrant in unpacked[batch].entrants[row].tolist()}
    names = dict(db.execute(select(Entrant.id, Entrant.name).where(Entrant.id.in_(seated))).all())
    kept = set(db.scalars(select(Replay.match_id).where(Replay.match_id.in_(ids))))
    workers = db.scalars(select(Worker).where(Worker.id.in_({batch.worker_id for batch in unpacked})))
    labels: dict[int | None, str] = {worker.id: f"{worker.machine}/{worker.name}" for worker in workers}
    views = []
    for match_id, (batch, row) in zip(ids, found, strict=True):
        values = _row(unpacked[batch], row)
        views.append(
            MatchView(
                id=match_id,
                league=league.name,
                players=[names[entrant] for entrant in values["entrants"]],
                rated=batch.rated,
                kind=batch.kind,
                worker=labels.get(batch.worker_id),
                has_replay=match_id in kept,
                played_at=batch.played_at,
                **values,
            )
        )
    return views


def _row(matches: MatchColumns, row: int) -> dict[str, Any]:
    def cell(column: Any) -> Any:
        return None if column is None else column[row]

    seats = matches.seats(row)
    return {
        "entrants": matches.entrants[row, :seats].tolist(),
        "ranks": matches.ranks[row, :seats].tolist(),
        "scores": cell(matches.scores),
        "faults": cell(matches.faults) or [None] * seats,
        "seed": cell(matches.seeds),
        "round": cell(matches.rounds),
        "turns": cell(matches.turns),
        "facts": cell(matches.facts) or {},
        "seat_facts": cell(matches.seat_facts),
        "behaviour": None if matches.behaviour is None else matches.behaviour[row].tolist(),
    }
