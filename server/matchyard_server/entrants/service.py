"""Finding, naming and changing entrants."""

import re
from pathlib import PurePosixPath
from typing import Final

from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError
from matchyard.wire.common import MAX_ID
from matchyard.wire.entrants import PLAYABLE, EntrantChange, EntrantView, Status
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import owns, require_owner
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import advance_revision, visible_to

VERSIONED_NAME: Final = re.compile(r"(.+):v([0-9]{1,9})")
CHECKPOINT_NAME: Final = re.compile(r"(.+)@([0-9]{1,16})")
PUBLIC_PROBLEMS: Final = {
    Status.FAILED: "It does not build, or breaks the game's contract.",
    Status.STALLED: "No machine can build it.",
    Status.BENCHED: "It cannot finish a match.",
}


def find_entrant(db: Session, league: League, name: str) -> Entrant:
    """A bare name means the newest version in play, and NAME:v2 one version for good."""
    entrants = select(Entrant).filter_by(league_id=league.id)
    entrant = db.scalar(entrants.filter_by(name=name))
    if entrant is None and (versioned := VERSIONED_NAME.fullmatch(name)):
        entrant = db.scalar(entrants.filter_by(family=versioned[1], version=int(versioned[2])))
    if entrant is None and name.startswith("builtin:"):
        entrant = db.scalar(entrants.where(Entrant.bot["builtin"].as_string() == name.replace("\0", "")))
    if entrant is None:
        raise NotFoundError(f"The league {league.name} has no entrant named {name!r}.")
    return entrant


def get_entrant(db: Session, entrant_id: int, user: User | None) -> Entrant:
    if entrant := db.scalar(select(Entrant).join(League).where(Entrant.id == entrant_id, visible_to(user))):
        return entrant
    raise NotFoundError(f"There is no entrant with the id {entrant_id}.")


def note_change(server: Server, db: Session, *entrants: Entrant) -> None:
    """Have the next snapshot read these entrants again."""
    league_ids = {entrant.league_id for entrant in entrants}
    revisions = {one: advance_revision(server, db, db.get_one(League, one)) for one in league_ids}
    for entrant in entrants:
        entrant.revision = revisions[entrant.league_id]


def change_entrant(server: Server, db: Session, entrant: Entrant, change: EntrantChange, user: User) -> None:
    require_owner_or_host(user, entrant)
    if change.name is not None:
        _rename(server, db, entrant, change.name.strip())
    if change.retired is not None:
        is_host = owns(user, entrant.league.owner_id)
        if entrant.retired_by_host and not (is_host or change.retired):
            raise ForbiddenError(f"The league's host retired {entrant.name}, so only they can bring it back.")
        entrant.retired_by_host = change.retired and (entrant.retired_by_host or user.id != entrant.owner_id)
    for column, value in change.model_dump(exclude={"name"}, exclude_none=True).items():
        setattr(entrant, column, value)
    note_change(server, db, entrant)


def require_owner_or_host(user: User, entrant: Entrant) -> None:
    if not owns(user, entrant.league.owner_id):
        require_owner(user, entrant.owner_id, entrant.name)


def _rename(server: Server, db: Session, entrant: Entrant, family: str) -> None:
    if family == entrant.family:
        return
    if entrant.run is not None or CHECKPOINT_NAME.fullmatch(family):
        raise InvalidInputError(
            "A checkpoint is named RUN@STEP, so no entrant is renamed from or to that form."
        )
    check_name(family)
    in_league = select(Entrant).filter_by(league_id=entrant.league_id)
    if db.scalar(in_league.filter_by(family=family).limit(1)):
        raise ConflictError(f"The league has an entrant named {family!r}. Choose another name.")
    versions = db.scalars(in_league.filter_by(family=entrant.family)).all()
    for one in versions:
        one.name = family if one.name == one.family else versioned_name(family, one.version)
        one.family = family
    note_change(server, db, *versions)


def check_name(family: str) -> None:
    if not family or VERSIONED_NAME.fullmatch(family):
        raise InvalidInputError(f"{family!r} cannot be a name: it is blank, or ends as a version does.")


def pass_on_name(server: Server, db: Session, league: League, family: str) -> None:
    """Once a name's holder is deleted, the newest version that is left takes it."""
    versions = db.scalars(select(Entrant).filter_by(league_id=league.id, family=family)).all()
    if versions and all(one.name != family for one in versions):
        heir = max(versions, key=lambda one: (one.status in PLAYABLE and not one.candidate, one.version))
        heir.name = family
        note_change(server, db, heir)


def require_playable(entrant: Entrant) -> None:
    if entrant.status not in PLAYABLE:
        raise ConflictError(f"{entrant.name} cannot play: its status is {entrant.status}.")


def split_checkpoint_name(name: str) -> tuple[str, int] | tuple[None, None]:
    found = CHECKPOINT_NAME.fullmatch(name)
    return (found[1], int(found[2])) if found and int(found[2]) <= MAX_ID else (None, None)


def versioned_name(family: str, version: int) -> str:
    return f"{family}:v{version}"


def problem_for(entrant: Entrant, user: User | None) -> str | None:
    """Why it cannot play. What a build says can quote the upload, so that is for those who may read it."""
    if entrant.problem is None or may_read_source(user, entrant):
        return entrant.problem
    return f"{PUBLIC_PROBLEMS.get(entrant.status, 'It cannot play.')} Its owner can see why."


def entrant_view(entrant: Entrant, user: User | None = None) -> EntrantView:
    derived = {
        "problem": problem_for(entrant, user),
        "league": entrant.league.name,
        "owner": entrant.owner and entrant.owner.name,
        "builtin": (entrant.bot or {}).get("builtin"),
        "temperature": (entrant.bot or entrant.pruned_bot or {}).get("temperature"),
    }
    stored = {name: getattr(entrant, name) for name in EntrantView.model_fields if name not in derived}
    return EntrantView.model_validate(stored | derived)


def may_read_source(user: User | None, entrant: Entrant) -> bool:
    """Covers its files, its build log and its stderr. A league's own built-ins hide nothing."""
    return entrant.owner_id is None or owns(user, entrant.owner_id)


def bot_identity(entrant: Entrant) -> tuple[object, ...]:
    """What makes two entrants play alike."""
    temperature = (entrant.bot or {}).get("temperature")
    return *upload_identity(entrant), *([] if temperature is None else [temperature])


def upload_identity(entrant: Entrant) -> tuple[object, ...]:
    """What makes two uploads the same. Of a file's name, only the suffix can matter."""
    bot = entrant.bot or entrant.pruned_bot or {}
    return (
        bot.get("builtin"),
        bot.get("runtime"),
        bot.get("python"),
        entrant.sha256,
        PurePosixPath(entrant.filename or "").suffix,
    )
