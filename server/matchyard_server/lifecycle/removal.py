"""Deletes entrants, runs, runtimes and leagues, and frees their files."""

from collections.abc import Sequence
from functools import partial
from typing import Final

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from matchyard.errors import ConflictError, NotFoundError
from matchyard.wire.entrants import Removed, Status
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import require_owner
from matchyard_server.artifacts import ArtifactStore
from matchyard_server.context import Server
from matchyard_server.db import after_commit, delete_with_dependents, in_chunks
from matchyard_server.entrants import service as entrants
from matchyard_server.entrants import statuses
from matchyard_server.entrants.models import IS_GATES_RUNTIME, Entrant, Runtime
from matchyard_server.gates import service as gates
from matchyard_server.gates.champions import champion_ids
from matchyard_server.guard import watch as guard
from matchyard_server.guard.attacks import drop_attacks_of, exploiters_of
from matchyard_server.guard.models import Exploiter, Served
from matchyard_server.guard.outsiders import load_relations
from matchyard_server.guard.picks import ids_to_keep
from matchyard_server.ladder.challenges import close_challenges_of
from matchyard_server.leagues.models import League
from matchyard_server.leagues.repeats import rated_tally, resting_tables
from matchyard_server.leagues.service import visible_to
from matchyard_server.lifecycle.entrants import heirs_of
from matchyard_server.matches.removal import remove_league_sums, remove_matches_of
from matchyard_server.ratings.fitting import Snapshots, current_snapshot
from matchyard_server.runs.models import RunDetails
from matchyard_server.scheduling.jobs import OPEN_JOBS, cancel_jobs_where
from matchyard_server.settings import MB

NAMES_SHOWN: Final = 3
RUNTIME_FILE: Final = Entrant.bot["runtime"]["sha256"].as_string()


def delete_entrant(server: Server, db: Session, entrant: Entrant, user: User) -> Removed:
    entrants.require_owner_or_host(user, entrant)
    return delete_entrants(server, db, entrant.league, [entrant])


def delete_run(server: Server, db: Session, league: League, run: str, user: User) -> Removed:
    checkpoints = _checkpoints(db, league, run, user)
    # The name is free for a new run, which has trained against nobody.
    owned = {"league_id": league.id, "owner_id": checkpoints[0].owner_id}
    db.execute(delete(RunDetails).filter_by(name=run, **owned))
    db.execute(delete(Served).filter_by(run=run, **owned))
    return delete_entrants(server, db, league, checkpoints)


def prune_run(server: Server, league: League, run: str, user: User) -> Removed:
    """Drop the files of the run's thinned checkpoints, but for picks and champions. Their results stay."""
    with server.reading() as db:
        _checkpoints(db, league, run, user)
    kept = ids_to_keep(server, current_snapshot(server, league.id), run)
    with server.writing() as db:
        kept |= champion_ids(db, league.id)
        kept |= {player for job in db.scalars(OPEN_JOBS) for player in job.players}
        thinned = (one for one in _checkpoints(db, league, run, user) if one.thinned and one.id not in kept)
        pruned = [one for one in thinned if one.status == Status.PLACED]
        files = {one.sha256: one.size for one in pruned if one.sha256}
        close_challenges_of(server, db, {one.id for one in pruned})
        statuses.mark_pruned(server, db, *pruned)
        return Removed(entrants=len(pruned), matches=0, freed_mb=_free_files(server, db, files))


def delete_entrants(server: Server, db: Session, league: League, doomed: Sequence[Entrant]) -> Removed:
    """With every match that they played, and the exploiters that were trained against them."""
    asked = len(doomed)
    doomed = [*doomed, *(db.get_one(Entrant, one) for one in exploiters_of(db, [one.id for one in doomed]))]
    ids, families = {one.id for one in doomed}, {one.family for one in doomed}
    files = {one.sha256: one.size for one in doomed if one.sha256}
    runtimes = {one.bot["runtime"]["sha256"] for one in doomed if one.bot and one.bot.get("runtime")}
    gates.forget_entrants(server, db, league, ids)
    cancel_jobs_where(db, lambda job: not ids.isdisjoint(job.players))
    _pass_on_relations(server, db, league, doomed)
    before = league.matches
    affected = remove_matches_of(server, db, league, ids) - ids
    forget_results(server, db, league, ids, affected)
    db.flush()
    for chunk in in_chunks(ids):
        delete_with_dependents(db, Entrant.__table__, Entrant.id.in_(chunk))
    league.has_repeats = bool(resting_tables(db, rated_tally(league.id)))
    for family in families:
        entrants.pass_on_name(server, db, league, family)
    files |= _delete_gates_runtimes(db, runtimes)
    return Removed(entrants=asked, matches=before - league.matches, freed_mb=_free_files(server, db, files))


def void_attacks_of(server: Server, db: Session, worker_id: int) -> None:
    """With the exploiters that they left."""
    dropped = drop_attacks_of(server, db, worker_id)
    for league_id in {attack.league_id for attack in dropped}:
        ids = [one.exploiter_id for one in dropped if one.league_id == league_id and one.exploiter_id]
        delete_entrants(server, db, db.get_one(League, league_id), [db.get_one(Entrant, one) for one in ids])


def forget_results(server: Server, db: Session, league: League, gone: set[int], affected: set[int]) -> None:
    """Drop what was worked out from matches that are removed. The `affected` entrants have lost some."""
    after_commit(db, partial(server.part(Snapshots).forget, league.id))
    guard.forget_entrants(server, db, league, gone)
    placed = select(Entrant).filter_by(status=Status.PLACED, retired=False)
    losers = [one for ids in in_chunks(affected) for one in db.scalars(placed.where(Entrant.id.in_(ids)))]
    statuses.place_again(server, db, *(one for one in losers if not (one.thinned and one.games)))


def delete_league(server: Server, db: Session, league: League, user: User) -> Removed:
    require_owner(user, league.owner_id, f"the league {league.name}")
    rows = db.execute(select(Entrant.id, Entrant.sha256, Entrant.size).filter_by(league_id=league.id)).all()
    files = dict.fromkeys(_league_files(league), 0) | {row.sha256: row.size for row in rows if row.sha256}
    runtimes = set(db.scalars(select(RUNTIME_FILE).where(Entrant.league_id == league.id).distinct()))
    forget_results(server, db, league, {row.id for row in rows}, set())
    remove_league_sums(server, db, league)
    db.flush()
    delete_with_dependents(db, League.__table__, League.id == league.id)
    files |= _delete_gates_runtimes(db, runtimes)
    after_commit(db, partial(server.signals.notify, league.id))
    return Removed(entrants=len(rows), matches=league.matches, freed_mb=_free_files(server, db, files))


def delete_runtime(server: Server, db: Session, name: str, user: User) -> Removed:
    """Every version of it."""
    versions = db.scalars(select(Runtime).filter_by(name=name)).all()
    if not versions:
        raise NotFoundError(f"There is no runtime named {name!r}.")
    require_owner(user, versions[0].owner_id, f"the runtime {name}")
    files = {one.sha256: one.size for one in versions}
    # Entrants know a runtime by its file, which may also be there under another name.
    needed = files.keys() - set(db.scalars(select(Runtime.sha256).where(Runtime.name != name)))
    playing = select(Entrant).where(RUNTIME_FILE.in_(needed))
    if db.scalar(playing.limit(1)):
        seen = db.scalars(playing.join(League).where(visible_to(user)).limit(NAMES_SHOWN))
        names = ", ".join(f"{one.name} in {one.league.name}" for one in seen)
        which = f"such as {names}" if names else "in a private league"
        raise ConflictError(f"The runtime {name} plays entrants {which}. Delete those first.")
    db.execute(delete(Runtime).filter_by(name=name))
    return Removed(entrants=0, matches=0, freed_mb=_free_files(server, db, files))


def _delete_gates_runtimes(db: Session, files: set[str]) -> dict[str, int]:
    """Those with these files that no entrant is played by any more. Returns their files' sizes."""
    theirs = [one for one in db.scalars(select(Runtime).where(IS_GATES_RUNTIME)) if one.sha256 in files]
    needed = set(db.scalars(select(RUNTIME_FILE).distinct())) if theirs else set()
    unused = [one for one in theirs if one.sha256 not in needed]
    for runtime in unused:
        db.delete(runtime)
    return {one.sha256: one.size for one in unused}


def _checkpoints(db: Session, league: League, run: str, user: User) -> Sequence[Entrant]:
    checkpoints = db.scalars(select(Entrant).filter_by(league_id=league.id, run=run)).all()
    if not checkpoints:
        raise NotFoundError(f"The league {league.name} has no run named {run!r}.")
    for checkpoint in checkpoints:
        entrants.require_owner_or_host(user, checkpoint)
    return checkpoints


def _pass_on_relations(server: Server, db: Session, league: League, doomed: Sequence[Entrant]) -> None:
    """Nothing may become an outsider to a run because the checkpoint that it was tied to is deleted."""
    in_league, ids = select(Entrant).filter_by(league_id=league.id), {one.id for one in doomed}
    newest, enough = in_league.order_by(Entrant.step.desc(), Entrant.id.desc()), len(doomed) + 1
    runs = {one.run for one in doomed if one.run}
    ends = (one for run in runs for one in db.scalars(newest.filter_by(run=run).limit(enough)))
    heirs = heirs_of(doomed, [one for one in ends if one.id not in ids])
    copies = db.scalars(in_league.where(Entrant.packed_from_id.is_not(None))).all()
    for copy in (one for one in copies if one.packed_from_id in ids):
        copy.packed_from_id = heirs.get(copy.packed_from_id or 0)
        entrants.note_change(server, db, copy)
    relations = load_relations(db, league.id)
    for (owner_id, run), met in relations.trained_against.items():
        for heir in {heirs[one] for one in met & heirs.keys()}:
            db.merge(Served(league_id=league.id, owner_id=owner_id, run=run, entrant_id=heir))
    for exploiter, heir in {(one, heirs[target]) for one, target in relations.exploiters if target in heirs}:
        db.merge(Exploiter(league_id=league.id, entrant_id=exploiter, target_id=heir))


def _free_files(server: Server, db: Session, sizes: dict[str, int]) -> float:
    """Delete those of the files that nothing uses any more, and return their size in MB."""
    db.flush()
    unused = sizes.keys() - set(db.scalars(select(Runtime.sha256)))
    unused -= {sha256 for league in db.scalars(select(League)) for sha256 in _league_files(league)}
    for chunk in in_chunks(list(unused)):
        used = select(Entrant.sha256).where(Entrant.sha256.in_(chunk), Entrant.status != Status.PRUNED)
        unused -= set(db.scalars(used))
    after_commit(db, partial(server.part(ArtifactStore).discard, unused))
    return sum(map(sizes.__getitem__, unused)) / MB


def _league_files(league: League) -> list[str]:
    return list(filter(None, [league.game_files, (league.referee or {}).get("files")]))
