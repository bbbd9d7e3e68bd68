"""Creating, finding and describing leagues."""

from collections.abc import Sequence
from functools import partial
from typing import Final

from sqlalchemy import ColumnElement, or_, select, true
from sqlalchemy.orm import Session

from matchyard.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError
from matchyard.games.interface import Setup
from matchyard.validation import validate
from matchyard.wire.accounts import Role
from matchyard.wire.leagues import LeagueChange, LeagueDraft, LeagueSettings, LeagueView
from matchyard.wire.referees import RefereeStyle
from matchyard.wire.work import Rules
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import require_owner
from matchyard_server.artifacts import ArtifactStore
from matchyard_server.context import Server
from matchyard_server.db import after_commit
from matchyard_server.leagues.models import League, Member
from matchyard_server.leagues.referees import notices

DEFAULT_SEATS: Final = 2


def add_league(server: Server, db: Session, draft: LeagueDraft, setup: Setup | None, user: User) -> League:
    """An empty one, with its `games.setup_of_draft`. `lifecycle.leagues` also enters its first bots."""
    if db.scalar(select(League.id).filter_by(name=draft.name)):
        raise ConflictError(f"A league named {draft.name!r} exists. Choose another name.")
    league = League(
        name=draft.name,
        owner_id=user.id,
        private=draft.private,
        options={},
        seats=draft.seats or DEFAULT_SEATS,
        settings=draft.settings.model_dump(),
    )
    if draft.game and draft.referee:
        raise InvalidInputError("A league has a game or a referee, not both.")
    if setup:
        league.game_files = draft.game_files
        league.game, league.rules_version = setup.game.name, setup.game.rules_version
        league.options, league.seats = setup.options.model_dump(mode="json"), setup.seats
    elif draft.options:
        raise InvalidInputError("Options belong to a game, and this league has none.")
    elif draft.referee:
        if user.role != Role.ADMIN:
            raise ForbiddenError("Only an admin may set a referee's command.")
        server.part(ArtifactStore).path(draft.referee.files)
        league.referee = draft.referee.model_dump(mode="json")
        league.ignores_seed = not draft.referee.command.takes_seed
    db.add(league)
    db.flush()
    advance_revision(server, db, league)
    return league


def change_league(server: Server, db: Session, league: League, change: LeagueChange, user: User) -> None:
    require_owner(user, league.owner_id, f"the league {league.name}")
    if change.paused is not None:
        league.paused = f"Paused by {user.name}." if change.paused else None
        league.referee_failures = 0
    if change.private is not None:
        league.private = change.private
    settings = validate(LeagueSettings, league.settings | change.settings, "The league's settings")
    league.settings = settings.model_dump()
    advance_revision(server, db, league)


def set_member(db: Session, league: League, user: User, is_member: bool) -> None:
    member = db.get(Member, (league.id, user.id))
    if is_member and not member:
        db.add(Member(league_id=league.id, user_id=user.id))
    elif member and not is_member:
        db.delete(member)


def find_league(db: Session, name: str, user: User | None) -> League:
    if league := db.scalar(select(League).where(League.name == name, visible_to(user))):
        return league
    raise NotFoundError(f"There is no league named {name!r}. `matchyard league list` shows those there are.")


def visible_leagues(db: Session, user: User | None) -> Sequence[League]:
    return db.scalars(select(League).where(visible_to(user)).order_by(League.name)).all()


def visible_to(user: User | None) -> ColumnElement[bool]:
    """A condition on `League`."""
    if user is None:
        return ~League.private
    if user.role == Role.ADMIN:
        return true()
    joined = select(Member.league_id).filter_by(user_id=user.id)
    return or_(~League.private, League.owner_id == user.id, League.id.in_(joined))


def rules_of(league: League) -> Rules:
    return Rules.model_validate(league)


def league_view(league: League) -> LeagueView:
    derived = {
        "external": league.referee is not None,
        "kaggle": league.referee is not None and league.referee["command"]["style"] == RefereeStyle.KAGGLE,
        "bot_build": league.referee and league.referee["command"]["bot_build"],
        "notices": notices(league),
    }
    stored = {name: getattr(league, name) for name in LeagueView.model_fields if name not in derived}
    return LeagueView.model_validate(stored | derived)


def advance_revision(server: Server, db: Session, league: League) -> int:
    """The revision to put on the rows that this transaction changes."""
    league.revision += 1
    after_commit(db, partial(server.wake_for_league, league.id))
    return league.revision
