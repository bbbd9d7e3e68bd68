"""Creates a league with its sparring partners, or with another league's entrants."""

from typing import Final

from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.errors import InvalidInputError
from matchyard.games.interface import Setup
from matchyard.games.libraries.game import OWN_PREFIX
from matchyard.games.registry import library_of
from matchyard.wire.bots import BotKind
from matchyard.wire.entrants import EntrantDraft, Status
from matchyard.wire.leagues import LeagueDraft, LeagueFork
from matchyard_bots.registry import PREFIX, sparring_partners
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import require_owner
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import note_change
from matchyard_server.guard.outsiders import copy_relations
from matchyard_server.leagues.models import League, Member
from matchyard_server.leagues.service import add_league
from matchyard_server.lifecycle.entrants import heirs_of
from matchyard_server.runs.service import copy_runs
from matchyard_server.uploads.service import submit

KEPT_COLUMNS: Final = (
    *("owner_id", "name", "family", "version", "run", "step", "tags", "description", "created_at"),
    *("bot", "kind", "sha256", "filename", "size", "anchor", "held_out", "retired", "retired_by_host"),
    "source_sha256",
)


def create_league(server: Server, db: Session, draft: LeagueDraft, setup: Setup | None, user: User) -> League:
    league = add_league(server, db, draft, setup, user)
    for builtin in sparring_partners(setup) if setup and draft.sparring else ():
        partner = EntrantDraft(builtin=PREFIX + builtin.name, held_out=builtin.held_out)
        submit(server, league, None, partner, None).anchor = True
    for name in draft.referee.command.partners if draft.referee and draft.sparring else ():
        submit(server, league, None, EntrantDraft(builtin=PREFIX + name), None).anchor = True
    return league


def draft_of_fork(old: League, fork: LeagueFork, user: User) -> LeagueDraft:
    require_owner(user, old.owner_id, f"the league {old.name}")
    if not (old.game or old.referee):
        raise InvalidInputError(f"{old.name} holds imported results only, so it has no bots to enter again.")
    if fork.game and not (library_of(fork.game) and library_of(fork.game) == library_of(old.game or "")):
        raise InvalidInputError("A fork can change its game only for another of the same library.")
    game = fork.game or (None if fork.referee else old.game)
    # What was found out about the old environment says nothing of a new one.
    kept = {
        key: value for key, value in old.options.items() if not (fork.game and key.startswith(OWN_PREFIX))
    }
    return LeagueDraft(
        name=fork.name,
        game=game,
        game_files=fork.game_files or (old.game_files if game and not fork.game else None),
        referee=fork.referee or old.referee,
        options=(kept if game else {}) | fork.options,
        seats=fork.seats or old.seats,
        private=old.private,
        settings=old.settings,
    )


def fork_league(
    server: Server, db: Session, old: League, draft: LeagueDraft, setup: Setup | None, user: User
) -> League:
    league = add_league(server, db, draft, setup, user)
    members = db.scalars(select(Member.user_id).filter_by(league_id=old.id)).all()
    db.add_all(Member(league_id=league.id, user_id=member) for member in {*members, old.owner_id})

    entered = select(Entrant).filter_by(league_id=old.id, candidate=False).where(Entrant.bot.is_not(None))
    originals = [
        one for one in db.scalars(entered.order_by(Entrant.id)) if draft.game or one.kind != BotKind.BUILTIN
    ]
    copies = {original.id: _copy(original, league) for original in originals}
    db.add_all(copies.values())
    db.flush()
    sources = {one.id: db.get_one(Entrant, one.packed_from_id) for one in originals if one.packed_from_id}
    heirs = heirs_of(sources.values(), originals)
    for packed, source in sources.items():
        if heir := heirs.get(source.id):
            copies[packed].packed_from_id = copies[heir].id
    copy_runs(db, old.id, league.id)
    copy_relations(db, old.id, copies)
    note_change(server, db, *copies.values())
    return league


def _copy(original: Entrant, league: League) -> Entrant:
    status = Status.PLACING if original.kind == BotKind.BUILTIN else Status.BUILDING
    return Entrant(
        league_id=league.id, status=status, **{name: getattr(original, name) for name in KEPT_COLUMNS}
    )
