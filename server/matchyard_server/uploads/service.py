"""Takes in bots, checkpoints and runtimes. The server stores them unopened: workers unpack and build."""

import re
from contextlib import nullcontext
from typing import IO, Any, Final, TypeAlias

from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError
from matchyard.formats.bundles import CHECKPOINT_SUFFIX
from matchyard.formats.packed import packed_source
from matchyard.wire.accounts import Role
from matchyard.wire.bots import Artifact, BotKind, BotSpec
from matchyard.wire.common import MAX_NAME_LENGTH
from matchyard.wire.entrants import EntrantDraft, Status
from matchyard_bots.registry import PREFIX, format_builtin, parse_builtin
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import owns
from matchyard_server.artifacts import ArtifactStore
from matchyard_server.context import Server
from matchyard_server.entrants import service, statuses
from matchyard_server.entrants.models import Entrant, Runtime
from matchyard_server.entrants.service import bot_identity
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import rules_of
from matchyard_server.scheduling.scheduler import wake_scheduler
from matchyard_server.uploads.quotas import check_quotas

Upload: TypeAlias = tuple[str, IO[bytes]]  # A file's name and its contents

SUFFIX: Final = re.compile(r"(?<=.)(\.tar)?\.[A-Za-z+]\w*$")
WORTH_RETRYING: Final = (Status.FAILED, Status.STALLED)


def submit(
    server: Server, league: League, user: User | None, draft: EntrantDraft, upload: Upload | None
) -> Entrant:
    """Enter a bot. If it is the same as the newest version of its name, that one is returned."""
    if not (league.game or league.referee):
        raise ConflictError(
            f"{league.name} holds imported results only. Create a league with a game for bots."
        )
    if (upload is None) == (draft.builtin is None):
        raise InvalidInputError("Send either a `file` or a `builtin`.")
    receiving = server.part(ArtifactStore).receiving(upload[1]) if upload else nullcontext()
    with receiving as file, server.writing() as db:
        league = db.get_one(League, league.id)
        if upload and file:
            artifact = Artifact(sha256=file.sha256, filename=_plain_filename(upload[0]))
            runtime = _runtime_of(db, draft.runtime, user) if draft.runtime else {}
            spec = BotSpec(upload=artifact, temperature=draft.temperature, **runtime)
            entrant = _describe(db, league, user, draft, spec)
            entrant.source_sha256 = packed_source(upload[1])
            entrant.sha256, entrant.filename, entrant.size = artifact.sha256, artifact.filename, file.size
            entrant.packed_from_id = entrant.packed_from_id or _checkpoint_copied(db, entrant)
        else:
            entrant = _describe(db, league, user, draft, _builtin_spec(league, draft))

        newest = _newest_version(db, entrant, user)
        if newest and newest.bot and bot_identity(newest) == bot_identity(entrant):
            entrant = _resubmit(server, db, newest, entrant)
        else:
            if user:
                check_quotas(db, server.settings, user, entrant.size)
            if file:
                file.keep()
            if newest and newest.status == Status.PRUNED and bot_identity(newest) == bot_identity(entrant):
                entrant = _restore(server, db, newest, entrant)
            else:
                _add(server, db, entrant, newest)
        wake_scheduler(server, db)
        db.flush()
        db.refresh(entrant, ["league", "owner"])
        return entrant


def add_runtime(server: Server, name: str, user: User, upload: Upload, python: str | None) -> Runtime:
    """Add a version of a runtime. Checkpoints keep the version that they were uploaded with."""
    if python is not None:
        if user.role != Role.ADMIN:
            raise ForbiddenError("Only admins may name a Python: workers would run that path.")
        if not (python.startswith("/") and python.isprintable()):
            raise InvalidInputError(f"A runtime's Python is an absolute path, not {python!r}.")
    filename = _plain_filename(upload[0])
    with server.part(ArtifactStore).receiving(upload[1]) as file, server.writing() as db:
        newest = _newest_runtime(db, name)
        if newest and newest.owner_id != user.id:
            raise ConflictError(f"The runtime {name!r} belongs to {newest.owner.name}. Choose another name.")
        if newest and (newest.sha256, newest.filename, newest.python) == (file.sha256, filename, python):
            return newest
        check_quotas(db, server.settings, user, file.size)
        file.keep()
        runtime = Runtime(
            name=name,
            version=newest.version + 1 if newest else 1,
            owner=db.get_one(User, user.id),
            filename=filename,
            sha256=file.sha256,
            size=file.size,
            python=python,
        )
        db.add(runtime)
        return runtime


def _describe(db: Session, league: League, user: User | None, draft: EntrantDraft, bot: BotSpec) -> Entrant:
    name = draft.name or (
        SUFFIX.sub("", bot.upload.filename.replace(CHECKPOINT_SUFFIX, ".tar"))
        if bot.upload
        else str(bot.builtin)[:MAX_NAME_LENGTH]
    )
    family = f"{draft.run}@{draft.step}" if draft.run else name.strip()
    service.check_name(family)
    run, step = service.split_checkpoint_name(family)
    return Entrant(
        league_id=league.id,
        owner_id=user and user.id,
        name=family,
        family=family,
        run=run,
        step=step,
        packed_from_id=service.find_entrant(db, league, draft.packed_from).id if draft.packed_from else None,
        tags=draft.tags,
        bot=bot.model_dump(),
        kind=BotKind.BUILTIN if bot.builtin else None,
        size=0,
        status=Status.BUILDING,
        held_out=draft.held_out,
        candidate=draft.candidate,
    )


def _checkpoint_copied(db: Session, entrant: Entrant) -> int | None:
    """A checkpoint's file, packed or under a name of its own, must not pass for an outsider to the run."""
    if entrant.run is not None:
        return None
    sources = _with_file(db, entrant, sha256=entrant.source_sha256) if entrant.source_sha256 else []
    return next((one.id for one in (*_same_uploads(db, entrant), *sources) if one.run is not None), None)


def _claim_earlier_copies(server: Server, db: Session, checkpoint: Entrant) -> None:
    """Only its owner's: nobody can take another's bot from the outsiders by uploading it again."""
    for one in (*_same_uploads(db, checkpoint), *_with_file(db, checkpoint, source_sha256=checkpoint.sha256)):
        if one.run is None and one.packed_from_id is None and one.owner_id == checkpoint.owner_id:
            one.packed_from_id = checkpoint.id
            service.note_change(server, db, one)


def _same_uploads(db: Session, entrant: Entrant) -> list[Entrant]:
    same_file = _with_file(db, entrant, sha256=entrant.sha256)
    return [one for one in same_file if service.upload_identity(one) == service.upload_identity(entrant)]


def _with_file(db: Session, beside: Entrant, **hashes: str | None) -> list[Entrant]:
    return list(
        db.scalars(select(Entrant).filter_by(league_id=beside.league_id, **hashes).order_by(Entrant.id))
    )


def _builtin_spec(league: League, draft: EntrantDraft) -> BotSpec:
    referee = rules_of(league).referee
    if referee and referee.command.partners:
        return BotSpec(builtin=PREFIX + referee.command.partner(draft.builtin or ""))
    if league.game is None:
        raise InvalidInputError(f"Only programs play under the external referee of {league.name}.")
    if draft.runtime:
        raise InvalidInputError("A runtime plays an uploaded file of weights, not a built-in.")
    if draft.temperature is not None:
        raise InvalidInputError("A temperature is for a network, not a built-in.")
    return BotSpec(builtin=format_builtin(*parse_builtin(league.game, draft.builtin or "")))


def _newest_version(db: Session, entrant: Entrant, user: User | None) -> Entrant | None:
    """Also checks that neither the name nor the run is somebody else's."""
    entrants = select(Entrant).filter_by(league_id=entrant.league_id).limit(1)
    newest = db.scalar(entrants.filter_by(family=entrant.family).order_by(Entrant.version.desc()))
    rival = db.scalar(entrants.filter_by(run=entrant.run)) if entrant.run else newest
    if (
        rival
        and user
        and user.id != rival.owner_id
        and (rival.owner_id or bot_identity(rival) != bot_identity(entrant))
    ):
        taken = f"The run {entrant.run!r}" if entrant.run else f"The name {entrant.family!r}"
        raise ConflictError(f"{taken} belongs to someone else in this league. Choose another.")
    return newest


def _add(server: Server, db: Session, entrant: Entrant, newest: Entrant | None) -> None:
    if newest:
        entrant.version = newest.version + 1
        entrant.name = service.versioned_name(entrant.family, entrant.version)
        entrant.held_out |= newest.held_out
    db.add(entrant)
    db.flush()
    if entrant.run is not None and entrant.sha256:
        _claim_earlier_copies(server, db, entrant)
    if entrant.kind == BotKind.BUILTIN:
        statuses.mark_built(server, db, entrant)
    else:
        service.note_change(server, db, entrant)


def _restore(server: Server, db: Session, pruned: Entrant, again: Entrant) -> Entrant:
    pruned.bot, pruned.size, pruned.filename = again.bot, again.size, again.filename
    statuses.build_again(server, db, pruned)
    return pruned


def _resubmit(server: Server, db: Session, entrant: Entrant, again: Entrant) -> Entrant:
    if entrant.status in WORTH_RETRYING:
        statuses.build_again(server, db, entrant)
    if entrant.owner_id is not None:
        entrant.held_out |= again.held_out
        entrant.packed_from_id = again.packed_from_id or entrant.packed_from_id
        entrant.tags = list(dict.fromkeys([*entrant.tags, *again.tags]))
    if entrant.candidate and not again.candidate:
        statuses.admit(server, db, entrant)
    service.note_change(server, db, entrant)
    return entrant


def _runtime_of(db: Session, name: str, user: User | None) -> dict[str, Any]:
    """Its part of a BotSpec."""
    runtime = _newest_runtime(db, name)
    if runtime is None:
        raise NotFoundError(f"There is no runtime named {name!r}. Add it with `matchyard runtime add`.")
    if runtime.owner.role != Role.ADMIN and not owns(user, runtime.owner_id):
        raise ForbiddenError(f"The runtime {name!r} belongs to {runtime.owner.name}.")
    if runtime.python and not (user and user.role == Role.ADMIN):
        raise ForbiddenError(f"The runtime {name!r} can read its owner's environment, so it is for admins.")
    return {"runtime": Artifact(sha256=runtime.sha256, filename=runtime.filename), "python": runtime.python}


def _newest_runtime(db: Session, name: str) -> Runtime | None:
    return db.scalar(select(Runtime).filter_by(name=name).order_by(Runtime.version.desc()).limit(1))


def _plain_filename(sent: str) -> str:
    name = "".join(filter(str.isprintable, re.split(r"[/\\]", sent)[-1]))[-MAX_NAME_LENGTH:]
    return name if name.strip(". ") else "bot"
