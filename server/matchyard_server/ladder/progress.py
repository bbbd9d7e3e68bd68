"""How far an entrant is from being placed, and what holds it up."""

import time

import numpy as np
from sqlalchemy.orm import Session

from matchyard.errors import NotFoundError
from matchyard.games.registry import find_game
from matchyard.stats.matchmaking import OPPONENTS
from matchyard.wire.entrants import PLAYABLE, Progress, Status
from matchyard_server.accounts.models import User
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import entrant_view, problem_for
from matchyard_server.ladder.source import REST_AFTER_FAILURE_S, LadderState
from matchyard_server.ratings.fitting import latest_snapshot
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.scheduling.fleet import Fleet
from matchyard_server.scheduling.shares import Shares


def progress_of(
    server: Server, db: Session, league_id: int, entrant_id: int, user: User | None = None
) -> Progress:
    entrant = db.get(Entrant, entrant_id)
    if entrant is None or entrant.league_id != league_id:
        raise NotFoundError(f"This league has no entrant with the id {entrant_id}.")
    snapshot = latest_snapshot(server, league_id)
    ratings, pairs = snapshot.ratings, snapshot.pairs
    place = ratings.index(entrant.id) if entrant.id in ratings.ids else None
    finished = entrant.status == Status.PLACED
    return Progress(
        entrant=entrant_view(entrant, user),
        elo=None if place is None else ratings.elo[place],
        elo_margin=None if place is None else ratings.elo_error[place],
        opponents=np.count_nonzero(
            ((pairs.first == entrant.id) | (pairs.second == entrant.id)) & (pairs.matches > 0)
        ),
        waiting_for=None if finished else _waiting_for(server, snapshot, entrant),
        blocked=None if finished else _blocked(server, entrant, user),
        alone=not finished and _is_alone(snapshot, entrant),
    )


def _is_alone(snapshot: Snapshot, entrant: Entrant) -> bool:
    """Not while an opponent is being built."""
    building = (one.status == Status.BUILDING and not one.candidate for one in snapshot.entrants.values())
    return snapshot.playable.tolist() == [entrant.id] and not any(building)


def _blocked(server: Server, entrant: Entrant, user: User | None) -> str | None:
    league = entrant.league
    if entrant.status not in (Status.BUILDING, *PLAYABLE):
        return problem_for(entrant, user) or "It has results, but no file to play."
    if entrant.retired or entrant.candidate or entrant.thinned:
        return "It is out of ladder play: retired, thinned, or a gate's candidate."
    if league.paused:
        return f"The league is paused. {league.paused}"
    if league.game and league.rules_version != find_game(league.game).rules_version:
        return f"The rules of {league.game} have changed. Go on with `matchyard league fork`."
    trouble = server.part(LadderState).troubles.get(league.id)
    if trouble and entrant.status in PLAYABLE and time.monotonic() < trouble[0] + REST_AFTER_FAILURE_S:
        return f"The machine's problem, not the bot's: {trouble[1]}"
    return None


def _waiting_for(server: Server, snapshot: Snapshot, entrant: Entrant) -> str | None:
    languages, machines = [entrant.language] if entrant.language else [], server.part(Fleet).machines
    if not any(machine.can_run(entrant.league, languages) for machine in machines):
        return "a worker that can run it"
    absent = server.part(Fleet).lacking(snapshot.languages)
    if absent and len(snapshot.playable_without(absent)) <= OPPONENTS:
        return f"a worker that can run its opponents in {', '.join(sorted(absent))}"
    if server.part(Shares).budget_wait_s(entrant.league):
        return "the league's CPU budget"
    return None
