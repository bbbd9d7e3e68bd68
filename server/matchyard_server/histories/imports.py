"""Adds a history to a league, all of its new matches or none, and takes one out again."""

import threading
from collections.abc import Sequence
from typing import IO, NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session, undefer

from matchyard.errors import ConflictError, InvalidInputError, NotFoundError
from matchyard.formats.histories.reading import read_history
from matchyard.wire.entrants import Removed, Status
from matchyard.wire.histories import ImportOptions, ImportReport, ImportView
from matchyard.wire.leagues import LeagueDraft
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import require_owner
from matchyard_server.context import Server
from matchyard_server.db import now
from matchyard_server.entrants.models import Entrant
from matchyard_server.histories import overlap
from matchyard_server.histories.entrants import import_entrants
from matchyard_server.histories.models import Import
from matchyard_server.histories.overlap import Opening
from matchyard_server.histories.spool import FINGERPRINT_BYTES, Spool
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import add_league, find_league
from matchyard_server.lifecycle.removal import delete_entrants, forget_results
from matchyard_server.matches.models import IMPORT_KIND, Batch
from matchyard_server.matches.removal import remove_stream
from matchyard_server.matches.storage import store_matches
from matchyard_server.uploads.quotas import IMPORTED_MATCH_BYTES, check_disk, user_view

_one_at_a_time = threading.Lock()  # Comparing is slow, so it is done outside the transaction.


class _Plan(NamedTuple):
    known: Opening = Opening()
    replaced: Sequence[int] = ()  # Imports' ids


def import_history(
    server: Server, name: str, user: User, source: str, file: IO[bytes], options: ImportOptions
) -> ImportReport:
    if options.separate and (options.revised or options.replaces):
        raise InvalidInputError("A file is either --separate or a revision of an import. Choose one.")
    with server.reading() as db:
        _owned_league(db, name, user)
    matches = Spool(read_history(file, options.games_per_pair))
    with _one_at_a_time:
        plan = _plan(server, name, user, matches, options)
        with server.writing() as db:
            existing = _owned_league(db, name, user)
            league = existing or add_league(server, db, LeagueDraft(name=name), None, user)
            replaced = [_find_import(db, league, import_id) for import_id in plan.replaced]
            entrants = {name: one for record in replaced for name, one in record.entrants.items()}
            before, affected = league.matches, _remove(server, db, league, replaced)
            removed = before - league.matches
            if new := len(matches) - plan.known.matches:
                check_disk(user_view(db, server.settings, user), new * IMPORTED_MATCH_BYTES)
                record = _record(db, league, matches, plan.known, source)
                _store(server, db, league, user, record, matches, plan.known.matches, entrants)
            if replaced:
                _tidy(server, db, league, affected, staying=set(record.entrants.values()))
    return ImportReport(
        league=name,
        created=existing is None,
        imported=new,
        known=plan.known.matches,
        replaced=removed,
        entrants=len(matches.players),
    )


def undo_import(server: Server, league: League, import_id: int, user: User) -> Removed:
    """Entrants that have no bot and no other match go with it."""
    require_owner(user, league.owner_id, f"the league {league.name}")
    with _one_at_a_time, server.writing() as db:
        league = db.get_one(League, league.id)
        before, affected = league.matches, _remove(server, db, league, [_find_import(db, league, import_id)])
        entrants = _tidy(server, db, league, affected, staying=set())
        return Removed(entrants=entrants, matches=before - league.matches, freed_mb=0)


def list_imports(db: Session, league: League) -> list[ImportView]:
    """Oldest first."""
    sizes = select(Batch.stream, func.sum(Batch.size - Batch.removed)).group_by(Batch.stream)
    matches = dict(db.execute(sizes.filter_by(league_id=league.id, kind=IMPORT_KIND)).all())
    return [
        ImportView(
            id=one.id, source=one.source, imported_at=one.imported_at, matches=matches.get(one.stream, 0)
        )
        for one in db.scalars(select(Import).filter_by(league_id=league.id).order_by(Import.id))
    ]


def _plan(server: Server, name: str, user: User, file: Spool, options: ImportOptions) -> _Plan:
    """What the league has of the file already, and what the file replaces. Doubt is an error."""
    with server.reading() as db:
        league = _owned_league(db, name, user)
        if league is None or options.separate or options.replaces:
            return _Plan(replaced=list(dict.fromkeys(options.replaces)))
        recorded = select(Import).filter_by(league_id=league.id).options(undefer(Import.fingerprints))
        imports = db.scalars(recorded.order_by(Import.id)).all()
    known = overlap.known_opening(server, league, imports, file)
    if overlap.may_hold_played_matches(server, league, file, known):
        raise ConflictError(
            f"The file may hold matches that were played in {name}, as a sorted or cut export does. "
            "Take those lines out, or give --separate if they are other games. Nothing was imported."
        )
    if known.matches:
        others = (one for one in imports if one is not known.earlier)
        if joined := [one for one in others if overlap.repeats_in_tail(file, known.matches, one)]:
            raise _doubt([*filter(None, [known.earlier]), *joined], options)
        if known.earlier and options.revised and known.earlier.is_one_file:
            return _Plan(replaced=[known.earlier.id])
        if known.earlier and overlap.may_revise_tail(server, league, file, known):
            raise _doubt([known.earlier], options)
        return _Plan(known)
    doubtful = [one for one in imports if overlap.may_overlap(server, league, file, one)]
    if options.revised and imports and not doubtful:  # As when every bot was renamed
        raise ConflictError(
            "The file shares no bot or no seed with any import, so --revised cannot tell which it replaces. "
            "Give --replaces ID, from `matchyard imports list`, or no flag to add it. Nothing was imported."
        )
    if doubtful and not (options.revised and len(doubtful) == 1 and doubtful[0].is_one_file):
        raise _doubt(doubtful, options)
    return _Plan(replaced=[one.id for one in doubtful])


def _doubt(imports: Sequence[Import], options: ImportOptions) -> ConflictError:
    listed = ", ".join(f"import {one.id} ({one.source})" for one in imports)
    is_clear = len(imports) == 1 and imports[0].is_one_file and not options.revised
    replacing = (
        "--revised if it replaces that import"
        if is_clear
        else "--replaces ID for each import that it replaces"
    )
    return ConflictError(
        f"The file may hold games of {listed}. Give {replacing}, or --separate if they are other games. "
        "Nothing was imported."
    )


def _record(db: Session, league: League, file: Spool, known: Opening, source: str) -> Import:
    """The import that gets the new matches: the one that the file continues, or else a new one."""
    if known.earlier:
        record = _find_import(db, league, known.earlier.id)
    else:
        record = Import(league_id=league.id, fingerprints=b"", files=[], entrants={})
        db.add(record)
    exported = 0 if known.earlier else known.matches  # Those are no part of this import.
    start, fingerprints = known.start, file.fingerprints[exported * FINGERPRINT_BYTES :]
    if not fingerprints.startswith(record.fingerprints[start:]):
        start = len(record.fingerprints)  # An older state of the file went on otherwise.
    record.fingerprints = record.fingerprints[:start] + fingerprints
    record.files = [*record.files, [start, len(record.fingerprints)]]
    record.source, record.imported_at = source if record.is_one_file else record.source, now()
    db.flush()
    return record


def _store(
    server: Server,
    db: Session,
    league: League,
    user: User,
    record: Import,
    file: Spool,
    start: int,
    earlier_entrants: dict[str, int],
) -> None:
    # A name keeps the entrant that got its earlier matches, even if that has since been given another.
    present = set(db.scalars(select(Entrant.id).filter_by(league_id=league.id)))
    earlier = (earlier_entrants | record.entrants).items()
    ids = {name: one for name, one in earlier if name in file.players and one in present}
    ids |= import_entrants(
        server, db, league, user, [one for one in file.players_from(start) if one not in ids]
    )
    record.entrants = record.entrants | ids
    for columns in file.columns(start, ids):
        store_matches(server, db, league, columns, IMPORT_KIND, stream=record.stream)


def _remove(server: Server, db: Session, league: League, records: Sequence[Import]) -> set[int]:
    """Returns the entrants that lose matches."""
    affected = set[int]()
    for record in records:
        affected |= remove_stream(server, db, league, IMPORT_KIND, record.stream)
        db.delete(record)
    return affected


def _tidy(server: Server, db: Session, league: League, affected: set[int], staying: set[int]) -> int:
    """After matches were removed. Returns how many entrants are left with nothing, and deleted."""
    idle = db.scalars(select(Entrant).filter_by(league_id=league.id, status=Status.IMPORTED, games=0)).all()
    orphans = [one for one in idle if one.id not in staying]
    forget_results(server, db, league, set(), affected)
    return delete_entrants(server, db, league, orphans).entrants if orphans else 0


def _find_import(db: Session, league: League, import_id: int) -> Import:
    if record := db.scalar(select(Import).filter_by(league_id=league.id, id=import_id)):
        return record
    raise NotFoundError(f"The league {league.name} has no import {import_id}. See `matchyard imports list`.")


def _owned_league(db: Session, name: str, user: User) -> League | None:
    """Imported results move everybody's ratings, and nothing can check them."""
    if db.scalar(select(League.id).filter_by(name=name)) is None:
        return None
    league = find_league(db, name, user)
    require_owner(user, league.owner_id, f"the league {name}")
    return league
