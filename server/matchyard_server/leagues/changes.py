"""Tells the rest of the server that a league has changed."""

from sqlalchemy.orm import Session

from matchyard_server.context import Server
from matchyard_server.events import LeagueChanged
from matchyard_server.leagues.models import League


def advance_revision(server: Server, db: Session, league: League) -> int:
    """The revision to put on the rows that this transaction changes."""
    league.revision += 1
    server.emit(db, LeagueChanged(league.id))
    return league.revision
