"""The matches that are most worth watching after a gate."""

from typing import Final

from sqlalchemy.orm import Session

from matchyard.wire.gates import CheckState
from matchyard.wire.matches import MatchQuery, MatchView, Outcome
from matchyard_server.gates.checks import JOB_KIND
from matchyard_server.gates.models import Gate
from matchyard_server.matches.queries import list_matches

SHOWN: Final = 5
SEARCHED: Final = 500


def worst_losses(db: Session, gate: Gate) -> list[MatchView]:
    """Faults and then the widest margins, among the latest losses to the opponent that it failed against."""
    if not gate.checks:
        return []
    check = next((check for check in gate.checks if check.state == CheckState.FAILED), gate.checks[0])
    query = MatchQuery(
        entrant=gate.entrant_id, opponent=check.opponent_id, outcome=Outcome.LOST, kind=JOB_KIND
    )
    losses = list_matches(db, gate.league, query, limit=SEARCHED).items
    return sorted(losses, key=lambda match: _severity(match, gate.entrant_id), reverse=True)[:SHOWN]


def _severity(match: MatchView, entrant_id: int) -> tuple[bool, float]:
    seat = match.entrants.index(entrant_id)
    margin = max(match.scores) - match.scores[seat] if match.scores else match.ranks[seat]
    return match.faults[seat] is not None, margin
