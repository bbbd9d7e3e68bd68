"""Every change of an entrant's status."""

from typing import Final

import structlog
from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.wire.entrants import PLAYABLE, Status
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import note_change, versioned_name

MAX_LOG_CHARACTERS: Final = 200_000

logger = structlog.get_logger()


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
    """The hash and the description stay, so that the same bot is known if it comes again."""
    for entrant in entrants:
        entrant.status, entrant.pruned_bot, entrant.bot, entrant.size = Status.PRUNED, entrant.bot, None, 0
    note_change(server, db, *entrants)


def mark_gated(server: Server, db: Session, entrant: Entrant, *, failed: bool) -> None:
    """A candidate shows whether its latest gate has failed."""
    if entrant.status in (Status.CANDIDATE, Status.REJECTED):
        entrant.status = Status.REJECTED if failed else Status.CANDIDATE
        note_change(server, db, entrant)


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


def shorten_log(log: str) -> str:
    """Keep both ends: a compiler's first error matters most, and a traceback's last line."""
    half = MAX_LOG_CHARACTERS // 2
    return log if len(log) <= MAX_LOG_CHARACTERS else f"{log[:half]}\n[...]\n{log[-half:]}"
