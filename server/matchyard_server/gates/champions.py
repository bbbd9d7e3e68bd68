"""Who a candidate is measured against: champions, past and present, and the best rated."""

from typing import Final

import numpy as np
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from matchyard.wire.entrants import PLAYABLE, Status
from matchyard.wire.gates import BEST, CHOSEN_RIVALS
from matchyard_server.entrants.models import Entrant
from matchyard_server.gates.models import Gate, Reign
from matchyard_server.ratings.snapshot import Snapshot

POOL_SIZE: Final = 4
GAMES_TO_RANK: Final = 100  # Enough to tell the strong sparring partners from the weak


def current_champion(db: Session, league_id: int) -> Entrant | None:
    reign = current_reign(db, league_id)
    return reign.entrant if reign else None


def current_reign(db: Session, league_id: int) -> Reign | None:
    return db.scalar(_able_reigns(league_id).limit(1))


def champion_ids(db: Session, league_id: int) -> set[int]:
    """Of all who have ever reigned."""
    return set(db.scalars(select(Reign.entrant_id).filter_by(league_id=league_id)))


def title_holder(db: Session, snapshot: Snapshot) -> Entrant | None:
    """The champion, or the best rated in a league that has none."""
    return current_champion(db, snapshot.league_id) or _best(db, snapshot)


def rivals_now(db: Session, gate: Gate, snapshot: Snapshot) -> dict[str, Entrant]:
    """The entrant that each of the gate's `against` means at this moment, if any."""
    named, rivals = iter(gate.named_rival_ids), {}
    for text in gate.rules.rivals:
        if text not in CHOSEN_RIVALS:
            rivals[text] = db.get_one(Entrant, next(named))
        elif chosen := _best(db, snapshot) if text == BEST else title_holder(db, snapshot):
            rivals[text] = chosen
    return rivals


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
    return len(playable) < 2 or (bool(known) and all(entry.id in known for entry in playable if entry.anchor))


def usual_pool(db: Session, snapshot: Snapshot, left_out: set[int]) -> list[int]:
    """The last former champions, filled up with the best rated."""
    reigns = db.scalars(_able_reigns(snapshot.league_id).limit(POOL_SIZE + len(left_out)))
    members = dict.fromkeys([*(reign.entrant_id for reign in reigns), *best_rated(snapshot)])
    return [member for member in members if member not in left_out][:POOL_SIZE]


def _best(db: Session, snapshot: Snapshot) -> Entrant | None:
    ranked = best_rated(snapshot)
    return db.get_one(Entrant, ranked[0]) if ranked else None


def _able_reigns(league_id: int) -> Select[Reign]:
    """Newest first. One that is retired or cannot play gives the title back to the one before."""
    able = Reign.league_id == league_id, Entrant.status.in_(PLAYABLE), ~Entrant.retired
    return select(Reign).join(Entrant).where(*able).order_by(Reign.id.desc())
