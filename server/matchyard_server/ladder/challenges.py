"""Extra rated rounds between two entrants, at someone's request."""

from collections.abc import Iterator, Sequence
from typing import Final

from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.errors import ConflictError, InvalidInputError
from matchyard.results import MatchResult
from matchyard.wire.entrants import Challenge
from matchyard_server.accounts.models import User
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import find_entrant, require_playable
from matchyard_server.ladder.models import ChallengeRequest
from matchyard_server.leagues.models import League
from matchyard_server.scheduling.jobs import issued_rounds
from matchyard_server.scheduling.models import Job
from matchyard_server.scheduling.orders import JobSource, Lineup, Order, Priority
from matchyard_server.scheduling.scheduler import wake_scheduler

OPEN_CHALLENGES: Final = select(ChallengeRequest).filter_by(open=True)


def challenge(server: Server, db: Session, entrant: Entrant, draft: Challenge, user: User) -> None:
    opponent = find_entrant(db, entrant.league, draft.opponent)
    if opponent is entrant:
        raise InvalidInputError(f"{entrant.name} cannot challenge itself.")
    for player in (entrant, opponent):
        require_playable(player)
        if player.retired:
            raise ConflictError(f"{player.name} is retired, so it plays no rated matches.")
        if player.candidate:
            raise ConflictError(f"{player.name} is a gate's candidate, so it plays no rated matches.")
    ids = {
        "league_id": entrant.league_id,
        "owner_id": user.id,
        "entrant_id": entrant.id,
        "opponent_id": opponent.id,
    }
    db.add(ChallengeRequest(rounds=draft.rounds, **ids))
    wake_scheduler(server, db)


class Challenges(JobSource):
    kind = "challenge"
    priority = Priority.LADDER

    def orders(self, server: Server, db: Session) -> Iterator[Order]:
        for request in db.scalars(OPEN_CHALLENGES).all():
            if (rounds := request.rounds - issued_rounds(db, self.kind, str(request.id))) > 0:
                others = db.get_one(League, request.league_id).table_size - 1
                lineup = Lineup((request.entrant_id, *[request.opponent_id] * others), rounds)
                yield Order(request.league_id, [lineup], str(request.id), request.owner_id, rated=True)

    def accept(self, server: Server, db: Session, job: Job, results: Sequence[MatchResult]) -> None:
        request = db.get_one(ChallengeRequest, int(job.stream))
        request.open &= job.next_round < request.rounds

    def give_up(self, server: Server, db: Session, job: Job, reason: str) -> None:
        db.get_one(ChallengeRequest, int(job.stream)).open = False
