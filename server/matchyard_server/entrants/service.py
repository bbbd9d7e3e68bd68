"""Finding, naming and changing entrants."""

import re
from collections.abc import Container, Iterable
from pathlib import PurePosixPath
from typing import Final

import structlog
from sqlalchemy import func, select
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
MAX_LOG_CHARACTERS: Final = 200_000
PUBLIC_PROBLEMS: Final = {
    Status.FAILED: "It does not build, or breaks the game's contract.",
    Status.STALLED: "No machine can build it.",
    Status.BENCHED: "It cannot finish a match.",
}

logger = structlog.get_logger()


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


def mark_built(server: Server, db: Session, entrant: Entrant) -> None:
    entrant.status, entrant.problem = Status.CANDIDATE if entrant.candidate else Status.PLACING, None
    if not entrant.candidate:
        _take_bare_name(server, db, entrant)
    note_change(server, db, entrant)


def mark_stopped(
    server: Server, db: Session, entrant: Entrant, status: Status, problem: str, log: str = ""
) -> None:
    entrant.status, entrant.problem = status, problem
    if log:
        entrant.log = shorten_log(log)
    note_change(server, db, entrant)
    logger.warning("entrant stopped", league=entrant.league.name, entrant=entrant.id, status=status.value)


def mark_placed(server: Server, db: Session, entrant: Entrant) -> None:
    entrant.status = Status.PLACED
    note_change(server, db, entrant)
    logger.info("entrant placed", league=entrant.league.name, entrant=entrant.name, games=entrant.games)


def place_again(server: Server, db: Session, *entrants: Entrant) -> None:
    """After they have lost matches."""
    for entrant in entrants:
        entrant.status, entrant.problem, entrant.play_s = Status.PLACING, None, 0.0
        entrant.thinned = False
    note_change(server, db, *entrants)


def build_again(server: Server, db: Session, *entrants: Entrant) -> None:
    for entrant in entrants:
        entrant.status, entrant.problem = Status.BUILDING, None
        entrant.thinned = False  # Or it would never be placed
    note_change(server, db, *entrants)


def mark_pruned(server: Server, db: Session, *entrants: Entrant) -> None:
    """The hash stays, so that the same file is known if it comes again."""
    for entrant in entrants:
        entrant.status, entrant.bot, entrant.size = Status.PRUNED, None, 0
    note_change(server, db, *entrants)


def admit(server: Server, db: Session, entrant: Entrant) -> None:
    """Put a gate's candidate on the leaderboard."""
    entrant.candidate = False
    if entrant.status in PLAYABLE:
        entrant.status = Status.PLACING
        _take_bare_name(server, db, entrant)
    note_change(server, db, entrant)


def _take_bare_name(server: Server, db: Session, entrant: Entrant) -> None:
    holder = db.scalar(select(Entrant).filter_by(league_id=entrant.league_id, name=entrant.family))
    if holder and holder.family == entrant.family and (holder.version < entrant.version or holder.candidate):
        holder.name, entrant.name = versioned_name(holder.family, holder.version), entrant.family
        note_change(server, db, holder)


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


def require_playable(entrant: Entrant) -> None:
    if entrant.status not in PLAYABLE:
        raise ConflictError(f"{entrant.name} cannot play: its status is {entrant.status}.")


def split_checkpoint_name(name: str) -> tuple[str, int] | tuple[None, None]:
    found = CHECKPOINT_NAME.fullmatch(name)
    return (found[1], int(found[2])) if found and int(found[2]) <= MAX_ID else (None, None)


def versioned_name(family: str, version: int) -> str:
    return f"{family}:v{version}"


def shorten_log(log: str) -> str:
    """Keep both ends: a compiler's first error matters most, and a traceback's last line."""
    half = MAX_LOG_CHARACTERS // 2
    return log if len(log) <= MAX_LOG_CHARACTERS else f"{log[:half]}\n[...]\n{log[-half:]}"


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
        "temperature": (entrant.bot or {}).get("temperature"),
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
    bot = entrant.bot or {}
    return (
        bot.get("builtin"),
        bot.get("runtime"),
        bot.get("python"),
        entrant.sha256,
        PurePosixPath(entrant.filename or "").suffix,
    )
