"""Extra rated rounds between two entrants, at someone's request."""

from collections.abc import Container, Iterator, Sequence
from typing import Final

from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError
from matchyard.results import MatchResult
from matchyard.wire.entrants import Challenge, ChallengeView
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import owns
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import find_entrant, require_playable
from matchyard_server.ladder.models import ChallengeRequest
from matchyard_server.leagues.models import League
from matchyard_server.scheduling.jobs import cancel_jobs, issued_rounds
from matchyard_server.scheduling.models import Job
from matchyard_server.scheduling.orders import JobSource, Lineup, Order, Priority
from matchyard_server.scheduling.scheduler import wake_scheduler

OPEN_CHALLENGES: Final = select(ChallengeRequest).filter_by(open=True).order_by(ChallengeRequest.id)
MOST_OPEN_FOR_A_USER: Final = 32


def challenge(server: Server, db: Session, entrant: Entrant, draft: Challenge, user: User) -> None:
    opponent = find_entrant(db, entrant.league, draft.opponent)
    if opponent is entrant:
        raise InvalidInputError(f"{entrant.name} cannot challenge itself.")
    if not _has_a_say(user, entrant, opponent):
        raise ForbiddenError(
            f"Only their owners or the host may have {entrant.name} and {opponent.name} meet."
        )
    if entrant.league.paused:
        raise ConflictError(f"The league {entrant.league.name} is paused: {entrant.league.paused}")
    if len(db.scalars(OPEN_CHALLENGES.filter_by(owner_id=user.id)).all()) >= MOST_OPEN_FOR_A_USER:
        raise ConflictError(f"{MOST_OPEN_FOR_A_USER} of your challenges are open. Wait, or cancel some.")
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


def open_challenges(db: Session, league: League) -> list[ChallengeView]:
    return [
        ChallengeView(
            id=request.id,
            entrant=db.get_one(Entrant, request.entrant_id).name,
            opponent=db.get_one(Entrant, request.opponent_id).name,
            asked_by=db.get_one(User, request.owner_id).name,
            rounds=request.rounds,
            rounds_begun=issued_rounds(db, Challenges.kind, str(request.id)),
        )
        for request in db.scalars(OPEN_CHALLENGES.filter_by(league_id=league.id)).all()
    ]


def cancel_challenge(server: Server, db: Session, league: League, challenge_id: int, user: User) -> None:
    """The rounds that were played still count."""
    request = db.scalar(OPEN_CHALLENGES.filter_by(league_id=league.id, id=challenge_id))
    if request is None:
        raise NotFoundError(f"The league {league.name} has no open challenge with the id {challenge_id}.")
    players = [db.get_one(Entrant, one) for one in (request.entrant_id, request.opponent_id)]
    if not _has_a_say(user, *players):
        raise ForbiddenError("Only its bots' owners or the host may cancel a challenge.")
    _close(server, db, request)


def close_challenges_of(server: Server, db: Session, entrant_ids: Container[int]) -> None:
    for request in db.scalars(OPEN_CHALLENGES).all():
        if request.entrant_id in entrant_ids or request.opponent_id in entrant_ids:
            _close(server, db, request)


def _close(server: Server, db: Session, request: ChallengeRequest) -> None:
    request.open = False
    cancel_jobs(server, db, Challenges.kind, str(request.id))


def _has_a_say(user: User, *players: Entrant) -> bool:
    return any(owns(user, player.owner_id) or owns(user, player.league.owner_id) for player in players)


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
