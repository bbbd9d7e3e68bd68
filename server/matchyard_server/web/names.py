"""Finds the entrant that a name typed into a form means."""

from difflib import get_close_matches

from matchyard.errors import NotFoundError
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import find_entrant
from matchyard_server.leagues.models import League
from matchyard_server.web.leaderboard import leaderboard_of
from matchyard_server.web.mistakes import FieldError
from matchyard_server.web.visits import Visit


def entrant_named(visit: Visit, league: League, field: str, typed: str) -> Entrant:
    """A run's name means its top-rated checkpoint, as on the leaderboard."""
    name = typed.strip()
    try:
        return find_entrant(visit.db, league, name)
    except NotFoundError as error:
        leaderboard = leaderboard_of(visit.server, league.id)
        if checkpoints := leaderboard.runs.get(name):
            return visit.db.get_one(Entrant, checkpoints[0]["id"])
        names = {row.name.casefold(): row.name for row in leaderboard.rows}
        near = [f" Did you mean {names[one]!r}?" for one in get_close_matches(name.casefold(), names, 1)]
        raise FieldError(field, NotFoundError(f"{error}{''.join(near)}")) from error
