"""Who a candidate is measured against: champions, past and present, and the best rated."""

from typing import Final

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.wire.entrants import PLAYABLE, Status
from matchyard.wire.gates import ChampionView
from matchyard_server.entrants.models import Entrant
from matchyard_server.gates.models import Reign
from matchyard_server.ratings.snapshot import Snapshot

POOL_SIZE: Final = 4
GAMES_TO_RANK: Final = 100  # Enough to tell the strong sparring partners from the weak


def current_champion(db: Session, league_id: int) -> Entrant | None:
    """One that is retired or cannot play gives the title back to the one before."""
    return next(iter(_champions(db, league_id, 1)), None)


def champion_history(db: Session, league_id: int) -> list[ChampionView]:
    """Newest first."""
    reigns = db.scalars(select(Reign).filter_by(league_id=league_id).order_by(Reign.id.desc()))
    return [champion_view(reign) for reign in reigns]


def champion_view(reign: Reign) -> ChampionView:
    return ChampionView(
        entrant_id=reign.entrant_id, name=reign.entrant.name, gate_id=reign.gate_id, since=reign.since
    )


def best_rated(snapshot: Snapshot) -> list[int]:
    """Those who can play, best first by their cautious rating, so that a lucky newcomer does not lead."""
    ratings = snapshot.ratings
    places = ratings.index(snapshot.playable)
    cautious = ratings.mu[places] - 3 * ratings.sigma[places]
    ranked: list[int] = snapshot.playable[np.lexsort((-cautious, ratings.group[places]))].tolist()
    return ranked


def is_ranked(snapshot: Snapshot) -> bool:
    """Whether `best_rated` means anything yet. A backlog of newcomers is not waited for."""
    playable = [snapshot.entrants[entrant] for entrant in snapshot.playable.tolist()]
    known = {entry.id for entry in playable if entry.status == Status.PLACED or entry.games >= GAMES_TO_RANK}
    return not playable or (bool(known) and all(entry.id in known for entry in playable if entry.anchor))


def usual_pool(db: Session, snapshot: Snapshot, left_out: set[int]) -> list[int]:
    """The last former champions, filled up with the best rated."""
    former = [entrant.id for entrant in _champions(db, snapshot.league_id, POOL_SIZE + len(left_out))]
    members = dict.fromkeys([*former, *best_rated(snapshot)])
    return [member for member in members if member not in left_out][:POOL_SIZE]


def _champions(db: Session, league_id: int, most: int) -> list[Entrant]:
    able = (
        select(Entrant)
        .join(Reign)
        .where(Reign.league_id == league_id, Entrant.status.in_(PLAYABLE), ~Entrant.retired)
    )
    return list(db.scalars(able.order_by(Reign.id.desc()).limit(most)))
