"""Records what owners say of their runs."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Final, TypeAlias

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from matchyard.errors import InvalidInputError, NotFoundError, TooLargeError
from matchyard.wire.runs import RunDraft, RunRecord
from matchyard_bots.registry import PREFIX, format_builtin, parse_builtin
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import owns, require_owner
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import find_entrant, split_checkpoint_name
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import advance_revision
from matchyard_server.runs.awaited import AwaitedRuns
from matchyard_server.runs.models import RunDetails
from matchyard_server.scheduling.scheduler import wake_scheduler

RunKey: TypeAlias = tuple[int | None, str]  # Its owner's id, and its name

FILE_HASH: Final = re.compile(r"sha256:[0-9a-f]{64}")
MOST_OF_EACH: Final = 1000  # A user's runs in a league, and a run's hyperparameters and opponents


def describe_run(server: Server, db: Session, league: League, user: User, draft: RunDraft) -> RunRecord:
    first = _first_checkpoint(db, league, draft.name)
    owner_id = (first and first.owner_id) or user.id
    require_owner(user, owner_id, f"the run {draft.name}")
    key = {"league_id": league.id, "owner_id": owner_id}
    run = db.get(RunDetails, key | {"name": draft.name})
    if run is None:
        db.add(run := RunDetails(**key, name=draft.name, hyperparameters={}, opponents={}))
    opponents: dict[str, str | None] = {_identify(db, league, name): name for name in draft.trained_against}
    if draft.parent:
        if _run_of(draft.parent) == draft.name:
            raise InvalidInputError(f"The run {draft.name} cannot be its own parent.")
        opponents[_identify(db, league, draft.parent)] = None  # No outsider either
    if opponents.keys() - run.opponents.keys() or draft.parent not in (None, run.parent):
        advance_revision(server, db, db.get_one(League, league.id))
    run.parent = draft.parent or run.parent
    run.opponents, run.hyperparameters = (
        opponents | run.opponents,
        run.hyperparameters | draft.hyperparameters,
    )
    count = db.execute(select(func.count()).select_from(RunDetails).filter_by(**key)).scalar_one()
    if max(count, len(run.opponents), len(run.hyperparameters)) > MOST_OF_EACH:
        raise TooLargeError(
            f"A user may describe {MOST_OF_EACH:,} runs, each with as many hyperparameters and opponents."
        )
    return next(one for one in list_runs(db, league, user) if one.name == draft.name)


def await_builds(server: Server, db: Session, league: League, user: User, run: str) -> None:
    if (first := _first_checkpoint(db, league, run)) is None:
        raise NotFoundError(f"The league {league.name} has no run named {run!r}.")
    require_owner(user, first.owner_id, f"the run {run}")
    server.part(AwaitedRuns).add(league.id, run)
    wake_scheduler(server, db)


def list_runs(db: Session, league: League, user: User | None) -> list[RunRecord]:
    """Those with checkpoints, and the user's own that have none yet."""
    details: dict[RunKey, RunDetails] = {(one.owner_id, one.name): one for one in _details(db, league.id)}
    rows = (
        select(
            Entrant.run,
            func.min(Entrant.owner_id),
            func.count(Entrant.step.distinct()),
            func.max(Entrant.step),
        )
        .where(Entrant.league_id == league.id, Entrant.run.is_not(None), ~Entrant.candidate)
        .group_by(Entrant.run)
    )
    runs: dict[str, tuple[int | None, int, int | None]]
    runs = {name: (owner_id, 0, None) for owner_id, name in details if user and owner_id == user.id}
    runs |= {str(name): (owner_id, count, last_step) for name, owner_id, count, last_step in db.execute(rows)}
    records = []
    for name, (owner_id, count, last_step) in sorted(runs.items()):
        told = details.get((owner_id, name)) or RunDetails(hyperparameters={}, opponents={})
        records.append(
            RunRecord(
                name=name,
                owner=db.get_one(User, owner_id).name if owner_id else None,
                checkpoints=count,
                last_step=last_step,
                parent=told.parent,
                hyperparameters=told.hyperparameters if owns(user, owner_id) else {},
                trained_against=sorted(set(filter(None, told.opponents.values()))),
            )
        )
    return records


def with_named_opponents(
    db: Session, league_id: int, sampled: Mapping[RunKey, set[int]]
) -> dict[RunKey, set[int]]:
    """The entrants that each run has trained against: sampled, named, or met by a run that it came from."""
    details: dict[RunKey, RunDetails] = {(one.owner_id, one.name): one for one in _details(db, league_id)}
    named = defaultdict(set)
    if any(run.opponents for run in details.values()):
        columns = (Entrant.id, Entrant.bot["builtin"].as_string(), Entrant.sha256, Entrant.family)
        for entrant_id, builtin, sha256, family in db.execute(
            select(*columns).filter_by(league_id=league_id)
        ):
            named[_identity(builtin, sha256, family)].add(entrant_id)
    met = dict(sampled)
    for key in details:
        line = [key]
        while (run := details.get(line[-1])) and run.parent and (key[0], _run_of(run.parent)) not in line:
            line.append((key[0], _run_of(run.parent)))
        identities = (one for forebear in line if forebear in details for one in details[forebear].opponents)
        met[key] = set().union(*(sampled.get(one, ()) for one in line), *(named[one] for one in identities))
    return met


def copy_runs(db: Session, league_id: int, fork_id: int) -> None:
    for run in _details(db, league_id):
        columns = {column.name: getattr(run, column.name) for column in RunDetails.__table__.columns}
        db.add(RunDetails(**columns | {"league_id": fork_id}))


def _identify(db: Session, league: League, name: str) -> str:
    """One checkpoint stands for a run, since to train against it uses up the whole run."""
    if FILE_HASH.fullmatch(name):
        return name
    if name.startswith(PREFIX) and league.game:
        return format_builtin(*parse_builtin(league.game, name))
    entrant = _first_checkpoint(db, league, name) or find_entrant(db, league, name)
    return _identity((entrant.bot or {}).get("builtin"), entrant.sha256, entrant.family)


def _identity(builtin: str | None, sha256: str | None, family: str) -> str:
    return builtin or (f"sha256:{sha256}" if sha256 else f"imported:{family}")


def _run_of(parent: str) -> str:
    return split_checkpoint_name(parent)[0] or parent


def _first_checkpoint(db: Session, league: League, run: str) -> Entrant | None:
    return db.scalar(select(Entrant).filter_by(league_id=league.id, run=run).order_by(Entrant.id).limit(1))


def _details(db: Session, league_id: int) -> list[RunDetails]:
    return list(db.scalars(select(RunDetails).filter_by(league_id=league_id)))
