"""The league that a route's path names."""

from typing import Annotated

from fastapi import Depends

from matchyard_server.accounts.dependencies import Caller
from matchyard_server.dependencies import Db
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import find_league


def _visible_league(league: str, db: Db, user: Caller) -> League:
    found = find_league(db, league, user)
    db.commit()  # Hands the connection back, in case the route goes on to wait for something.
    return found


VisibleLeague = Annotated[League, Depends(_visible_league)]
