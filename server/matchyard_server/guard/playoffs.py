"""Settles a pick on fresh, unrated games, by successive halving."""

import secrets
from collections.abc import Iterator, Sequence, Set
from functools import partial

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.errors import ConflictError, InvalidInputError, NotFoundError
from matchyard.results import MatchResult
from matchyard.stats.guard.pick import plan_stages, shortlist, survivors
from matchyard.stats.pairs import PairCounts, count_pairs
from matchyard.wire.entrants import PLAYABLE
from matchyard.wire.guard import PlayoffDraft, PlayoffView
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import require_owner
from matchyard_server.context import Server
from matchyard_server.db import after_commit
from matchyard_server.guard.analysis import analysis_of
from matchyard_server.guard.models import Playoff
from matchyard_server.guard.picks import pick, playoff_contest
from matchyard_server.guard.sentences import listing
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import advance_revision
from matchyard_server.ratings.fitting import current_snapshot
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.scheduling.jobs import cancel_jobs, issued_rounds, open_jobs
from matchyard_server.scheduling.models import Job
from matchyard_server.scheduling.orders import JobSource, Lineup, Order, Priority
from matchyard_server.scheduling.scheduler import wake_scheduler


class Playoffs(JobSource):
    kind = "pick"
    priority = Priority.ASKED

    def orders(self, server: Server, db: Session) -> Iterator[Order]:
        for playoff, league in db.execute(select(Playoff, League).join(League).where(~Playoff.done)):
            # A stream for each candidate keeps batches large, and one key gives them all the same seeds.
            for candidate in playoff.survivors:
                if unissued := _unissued(db, playoff, candidate):
                    lineups = [
                        Lineup((candidate, *[other] * (league.table_size - 1)), n) for other, n in unissued
                    ]
                    stream, seed_key = _stream(playoff, candidate), f"{playoff.seed_key}{playoff.stage}"
                    yield Order(playoff.league_id, lineups, stream, playoff.owner_id, seed_key=seed_key)

    def accept(self, server: Server, db: Session, job: Job, results: Sequence[MatchResult]) -> None:
        playoff = _playoff_of(db, job)
        if playoff.done:
            return
        players = [[job.players[index] for index in result.players] for result in results]
        counts = PairCounts.from_rows(playoff.counts) + count_pairs(
            players, [result.ranks for result in results]
        )
        playoff.counts, playoff.played = counts.rows(), playoff.played + len(results)
        streams = {_stream(playoff, candidate) for candidate in playoff.survivors}
        under_way = any(other.stream in streams and other.id != job.id for other in open_jobs(db, self.kind))
        if not under_way and not any(_unissued(db, playoff, candidate) for candidate in playoff.survivors):
            if playoff.stage + 1 == len(playoff.rounds):
                playoff.done = True
                advance_revision(server, db, db.get_one(League, playoff.league_id))  # The pick may change.
            else:
                playoff.survivors, playoff.stage = (
                    survivors(playoff_contest(playoff, playoff.survivors)),
                    playoff.stage + 1,
                )
        _announce(server, db, playoff)

    def tally(self, db: Session, job: Job) -> str:
        return f"{self.kind} {_playoff_of(db, job).seed_key}"

    def give_up(self, server: Server, db: Session, job: Job, reason: str) -> None:
        stop_playoff(server, db, _playoff_of(db, job), reason)


def start_playoff(server: Server, snapshot: Snapshot, draft: PlayoffDraft, user: User) -> Playoff:
    """Where no fresh games can be had, it is done at once and says why."""
    analysis = analysis_of(server, snapshot)
    contest, entrants = analysis.contest(draft.run), snapshot.entrants
    require_owner(user, entrants[int(contest.checkpoints[0])].owner_id, f"the run {draft.run}")
    eligible = [
        entrants[one].status in PLAYABLE and not entrants[one].retired for one in contest.checkpoints.tolist()
    ]
    can_play = np.array([entrants[opponent].status in PLAYABLE for opponent in contest.opponents.tolist()])
    candidates = contest.checkpoints[shortlist(contest, np.array(eligible))]
    problem, stages = None, []
    if len(candidates) < 2:
        problem = "Fewer than two checkpoints are both as safe as any and able to play."
    elif not can_play.all():
        # Games against the rest would forget the very rival whose results were brought in.
        problem = f"There is no bot to play for {listing(map(analysis.name, contest.opponents[~can_play]))}."
    else:
        per_round = len(contest.opponents) * snapshot.seats
        stages = plan_stages(len(candidates), per_round, draft.budget)
        if not stages:
            raise InvalidInputError(
                f"A budget of {draft.budget} is too small: one round takes {2 * per_round} matches."
            )
        candidates = candidates[: stages[0].candidates]
    playoff = Playoff(
        league_id=snapshot.league_id,
        owner_id=user.id,
        run=draft.run,
        budget=draft.budget,
        seed_key=secrets.token_hex(16),
        candidates=candidates.tolist(),
        survivors=candidates.tolist(),
        opponents=contest.opponents.tolist(),
        weights=contest.weights.tolist(),
        blind=contest.blind,
        rounds=[stage.rounds for stage in stages],
        planned=sum(stage.matches for stage in stages),
        done=problem is not None,
        problem=problem,
    )
    with server.writing() as db:
        league = db.get_one(League, snapshot.league_id)
        if league.paused and not problem:
            raise ConflictError(
                f"The league {league.name} is paused ({league.paused}), so it plays no fresh games."
            )
        db.add(playoff)
        wake_scheduler(server, db)
    return playoff


def find_playoff(db: Session, league: League, playoff_id: int) -> Playoff:
    if playoff := db.scalar(select(Playoff).filter_by(league_id=league.id, id=playoff_id)):
        return playoff
    raise NotFoundError(
        f"The league {league.name} has no playoff with the id {playoff_id}. "
        "A playoff ends when one of its entrants is deleted; ask again."
    )


def stop_playoff(server: Server, db: Session, playoff: Playoff, reason: str) -> None:
    if not playoff.done:
        playoff.done, playoff.problem = True, reason
        for candidate in playoff.survivors:
            cancel_jobs(server, db, Playoffs.kind, _stream(playoff, candidate))
        _announce(server, db, playoff)


def drop_playoffs(server: Server, db: Session, league_id: int, ids: Set[int]) -> None:
    """Those in which any of these entrants played."""
    for playoff in db.scalars(select(Playoff).filter_by(league_id=league_id)).all():
        if not ids.isdisjoint([*playoff.candidates, *playoff.opponents]):
            stop_playoff(server, db, playoff, "One of its entrants was deleted.")
            db.delete(playoff)


def void_playoffs_of(server: Server, db: Session, worker_id: int) -> None:
    """Even one that has ended no longer decides the pick."""
    streams = db.scalars(select(Job.stream).filter_by(kind=Playoffs.kind, worker_id=worker_id).distinct())
    ids = {int(stream.partition(":")[0]) for stream in streams}
    reason = f"The matches of worker {worker_id} were voided."
    for playoff in db.scalars(select(Playoff).where(Playoff.id.in_(ids))).all():
        stop_playoff(server, db, playoff, reason)
        playoff.problem = reason
        advance_revision(server, db, db.get_one(League, playoff.league_id))


def playoff_view(server: Server, playoff: Playoff) -> PlayoffView:
    result = None
    if playoff.done:
        result = pick(server, current_snapshot(server, playoff.league_id), playoff.run, playoff)
    stored = {name: getattr(playoff, name) for name in PlayoffView.model_fields if name != "pick"}
    return PlayoffView(**stored, pick=result)


def topic(playoff_id: int) -> tuple[str, int]:
    return Playoffs.kind, playoff_id


def _announce(server: Server, db: Session, playoff: Playoff) -> None:
    after_commit(db, partial(server.signals.notify, topic(playoff.id)))


def _unissued(db: Session, playoff: Playoff, candidate: int) -> list[tuple[int, int]]:
    """The opponents that it has still to meet in this stage, each with the rounds."""
    rounds, issued = (
        playoff.rounds[playoff.stage],
        issued_rounds(db, Playoffs.kind, _stream(playoff, candidate)),
    )
    opponents = [opponent for opponent in playoff.opponents if opponent != candidate]
    left = [min((turn + 1) * rounds - issued, rounds) for turn in range(len(opponents))]
    return [(opponent, count) for opponent, count in zip(opponents, left, strict=True) if count > 0]


def _stream(playoff: Playoff, candidate: int) -> str:
    return f"{playoff.id}:{playoff.stage}:{candidate}"


def _playoff_of(db: Session, job: Job) -> Playoff:
    return db.get_one(Playoff, int(job.stream.partition(":")[0]))
