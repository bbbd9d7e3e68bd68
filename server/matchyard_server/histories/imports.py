"""Adds a history to a league: all of its new matches, or none."""

from collections import Counter
from typing import IO

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.formats.histories import overlap
from matchyard.formats.histories.reading import read_history
from matchyard.formats.histories.records import PastMatch
from matchyard.formats.histories.renames import refuse_renamed
from matchyard.wire.histories import ImportOptions, ImportReport
from matchyard.wire.leagues import LeagueDraft
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import require_owner
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import import_entrants, versioned_name
from matchyard_server.histories.exports import (
    batches_so_far,
    entrant_names,
    past_matches,
    rated_batches,
    rated_matches,
)
from matchyard_server.histories.models import Import
from matchyard_server.histories.spool import Spool
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import add_league, find_league
from matchyard_server.matches.columns import unpack
from matchyard_server.matches.models import IMPORT_KIND, Batch
from matchyard_server.matches.storage import store_matches
from matchyard_server.uploads.quotas import IMPORTED_MATCH_BYTES, check_disk, user_view


def import_history(
    server: Server, name: str, user: User, file: IO[bytes], options: ImportOptions
) -> ImportReport:
    with server.reading() as db:
        league = _owned_league(db, name, user)
    # The slow part comes before the transaction, which holds up workers' results.
    matches = Spool(read_history(file, options.games_per_pair))
    prints, held = matches.prints, []
    if league and not options.separate:
        exported = prints[: _exported_opening(server, league, matches)]
        held = [exported if len(exported) else overlap.fingerprint(_played_here(server, league, matches))]

    with server.writing() as db:
        existing = _owned_league(db, name, user)
        league = existing or add_league(server, db, LeagueDraft(name=name), user)
        imports = {
            row: np.frombuffer(row.fingerprints, overlap.FINGERPRINT)
            for row in db.scalars(select(Import).filter_by(league_id=league.id))
        }
        compared = [] if options.separate else [*imports.values(), *held]
        known = overlap.known_matches(prints, compared, revised=options.revised)
        if not options.separate:
            names = set(db.scalars(select(Entrant.family).filter_by(league_id=league.id)))
            gone = names - matches.players.keys()
            refuse_renamed(prints, known, list(imports.values()), matches.players_of, names, gone)
        if new := int((~known).sum()):
            check_disk(user_view(db, server.settings, user), new * IMPORTED_MATCH_BYTES)
            ids = _earlier_holders(db, league, matches, known)
            ids |= import_entrants(
                server, db, league, user, [one for one in matches.players if one not in ids]
            )
            for columns in matches.columns(~known, ids):
                store_matches(server, db, league, columns, IMPORT_KIND)
            for row, earlier in imports.items():
                if overlap.supersedes(prints, earlier):
                    db.delete(row)
            db.add(Import(league_id=league.id, fingerprints=prints.tobytes()))
    return ImportReport(
        league=name,
        created=existing is None,
        imported=new,
        known=len(matches) - new,
        entrants=len(matches.players),
    )


def _owned_league(db: Session, name: str, user: User) -> League | None:
    """Imported results move everybody's ratings, and nothing can check them."""
    if db.scalar(select(League.id).filter_by(name=name)) is None:
        return None
    league = find_league(db, name, user)
    require_owner(user, league.owner_id, f"the league {name}")
    return league


def _earlier_holders(db: Session, league: League, matches: Spool, known: overlap.Marks) -> dict[str, int]:
    """The entrants that got the known matches, where an upload may since have taken their names."""
    seats = matches.seats_taken(known)
    entrants = select(Entrant.id, Entrant.family, Entrant.name).filter_by(league_id=league.id)
    rows = db.execute(entrants.order_by(Entrant.version)).all()
    # A file that names an older version, as an export does, tells the versions apart itself.
    shared = {family for _, family, name in rows if name != family and name not in matches.players}
    if not (doubtful := shared & seats.keys()):
        return {}
    imported = Counter[int]()
    for batch in db.scalars(select(Batch).filter_by(league_id=league.id, kind=IMPORT_KIND)):
        imported.update(unpack(batch, details=False).entrants.ravel().tolist())
    versions: dict[str, list[int]] = {}
    for entrant, family, name in rows:
        if family in doubtful and imported[entrant] and (name == family or name not in matches.players):
            versions.setdefault(family, []).append(entrant)
    # Imports do not record their entrants. If several versions have had one, its size tells which.
    return {
        name: min(ids, key=lambda one: abs(imported[one] - seats[name])) for name, ids in versions.items()
    }


def _exported_opening(server: Server, league: League, matches: Spool) -> int:
    """How many of the file's first matches are an export: 0 unless it or the league starts with the other."""
    count, names = 0, dict(enumerate(matches.players))
    outlines = (match for chunk in matches.outlines() for match in past_matches(chunk, names))
    for given, stored in zip(outlines, rated_matches(server, league, batches_so_far(server)), strict=False):
        if (given.ranks, given.seed) != (stored.ranks, stored.seed):
            return 0
        if given.players != stored.players and not all(map(_was_called, stored.players, given.players)):
            return 0
        count += 1
    return count


def _was_called(name: str, earlier_name: str) -> bool:
    """An entrant gives up its bare name to a newer version."""
    version = name.rpartition("v")[2]
    return name == earlier_name or (
        version.isdecimal() and name == versioned_name(earlier_name, int(version))
    )


def _played_here(server: Server, league: League, matches: Spool) -> list[PastMatch]:
    """The league's own matches that the file may hold, as a part of an export does."""
    if not (league.game or league.referee) or not (seeds := matches.seeds()):
        return []
    played = batches_so_far(server) & (Batch.kind != IMPORT_KIND)
    names = entrant_names(server, league)
    named = np.array([entrant for entrant, name in names.items() if name in matches.players])
    return [
        match
        for batch in rated_batches(server, league, played)
        if np.isin(unpack(batch, details=False).entrants, named).all(axis=1).any()
        for match in past_matches(unpack(batch), names)
        if match.seed in seeds
    ]
