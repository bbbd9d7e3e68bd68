"""Finds or adds the entrants that a history names."""

from collections.abc import Container, Iterable

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from matchyard.wire.entrants import Status
from matchyard_server.accounts.models import User
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import (
    VERSIONED_NAME,
    note_change,
    split_checkpoint_name,
    versioned_name,
)
from matchyard_server.leagues.models import League


def import_entrants(
    server: Server, db: Session, league: League, user: User, names: Iterable[str]
) -> dict[str, int]:
    """The id of each name. Those that the league lacks are added, without a bot."""
    rows = db.execute(select(Entrant.name, Entrant.id).filter_by(league_id=league.id)).all()
    # A file's names are trimmed, and a run's name may not be.
    known = {name.strip(): entrant_id for name, entrant_id in rows} | dict(rows)
    wanted = dict.fromkeys(names)
    versions = _vacate_unrated_names(server, db, league, wanted)
    added = []
    for name in (name for name in wanted if name not in known or name in versions):
        superseded = VERSIONED_NAME.fullmatch(name)  # As an export names a checkpoint that was saved again
        run, step = split_checkpoint_name(superseded[1] if superseded else name)
        added.append(
            Entrant(
                league_id=league.id,
                owner_id=user.id,
                name=name,
                family=name,
                version=versions.get(name, 1),
                run=run,
                step=step,
                retired=bool(superseded and run),
                status=Status.IMPORTED,
            )
        )
    note_change(server, db, *added)
    db.add_all(added)
    db.flush()
    known |= {entrant.name: entrant.id for entrant in added}
    return {name: known[name] for name in wanted}


def _vacate_unrated_names(
    server: Server, db: Session, league: League, names: Container[str]
) -> dict[str, int]:
    """Results would be lost on an upload that is not rated. Returns the next version of each name freed."""
    unrated = select(Entrant).filter_by(league_id=league.id, games=0).where(Entrant.name == Entrant.family)
    unrated = unrated.where(Entrant.candidate | Entrant.status.in_([Status.FAILED, Status.STALLED]))
    versions = {}
    for holder in (entrant for entrant in db.scalars(unrated).all() if entrant.name in names):
        newest = select(func.max(Entrant.version)).filter_by(league_id=league.id, family=holder.family)
        versions[holder.family] = db.execute(newest).scalar_one() + 1
        holder.name = versioned_name(holder.family, holder.version)
        note_change(server, db, holder)
    return versions
