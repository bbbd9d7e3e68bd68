"""Asks for the games that place new entrants, and then for those that the guard needs."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Final, cast

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.results import MatchResult
from matchyard.stats.matchmaking import OPPONENTS, Matchmaker, Pairing, seat_opponents
from matchyard.wire.entrants import PLAYABLE, Status
from matchyard_server.background import isolated
from matchyard_server.context import Server
from matchyard_server.db import after_commit, before_commit, execute_rows
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.statuses import mark_stopped
from matchyard_server.guard.watch import owed_games
from matchyard_server.ladder.pending import Pending
from matchyard_server.ladder.queueing import placing_order
from matchyard_server.leagues.models import League
from matchyard_server.ratings.fitting import Snapshots
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.scheduling.dealer import may_run
from matchyard_server.scheduling.fleet import Fleet
from matchyard_server.scheduling.jobs import MOST_DEATHS
from matchyard_server.scheduling.models import Job
from matchyard_server.scheduling.orders import JobSource, Lineup, Order, Priority, in_turn
from matchyard_server.scheduling.shares import Shares

REST_AFTER_FAILURE_S: Final = 5.0
STRIKES_TO_BENCH: Final = 3
TIE_PATIENCE: Final = 3
ADD_PLAY_TIME: Final = (
    "UPDATE entrants SET play_s = play_s + added.column2 "
    "FROM (VALUES {rows}) AS added WHERE id = added.column1"
)
LEAGUES: Final = select(League).where(League.paused.is_(None))


class LadderState:
    """What the ladder remembers between fits. All of it may be lost."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.pending = Pending(Ladder.kind)
        self.troubles: dict[int, tuple[float, str]] = {}  # By league: when the machines failed it, and how
        self.strikes = Counter[int]()  # By entrant: jobs in a row that killed their workers


class Ladder(JobSource):
    kind = "ladder"
    priority = Priority.LADDER
    fair = True

    def orders(self, server: Server, db: Session) -> Iterator[Order]:
        state, shares = server.part(LadderState), server.part(Shares)
        snapshots = dict(server.part(Snapshots).latest)
        state.pending.catch_up(db, snapshots)
        leagues = (
            league
            for league in db.scalars(LEAGUES)
            if league.id in snapshots and may_run(server, self, league)
        )
        playing = [snapshots[league.id] for league in leagues if _may_play(state, snapshots[league.id])]
        lanes = defaultdict[int | None, list[Iterator[Order]]](list)
        for snapshot in playing:
            with isolated(self.kind, snapshot.league_id):
                for owner_id, entrants in placing_order(snapshot).items():
                    lanes[owner_id].append(_isolate(snapshot, _placing(state, snapshot, owner_id, entrants)))
        # What is owed is the leagues' own work, so it gets a share of its own beside the users'.
        lanes[None] += [_isolate(snapshot, _owed(state, snapshot)) for snapshot in playing]
        yield from in_turn([in_turn(lanes[owner_id]) for owner_id in sorted(lanes, key=shares.used)])

    def accept(self, server: Server, db: Session, job: Job, results: Sequence[MatchResult]) -> None:
        state, revision = server.part(LadderState), db.get_one(League, job.league_id).revision
        state.troubles.pop(job.league_id, None)
        for player in job.players:
            del state.strikes[player]
        if results:
            before_commit(db, _add_play_time, job)
            after_commit(db, lambda: state.pending.note_played(job, revision))

    def give_up(self, server: Server, db: Session, job: Job, reason: str) -> None:
        state, entrants = server.part(LadderState), [db.get_one(Entrant, player) for player in job.players]
        if any(entrant.status not in PLAYABLE for entrant in entrants):
            return  # The cause is known, and out of play.
        if job.deaths < MOST_DEATHS:
            state.troubles[job.league_id] = time.monotonic(), reason
            return
        state.strikes.update(job.players)
        # Between equal suspects, wait longer for one to be cleared; then blame the less proven.
        worst = max(entrants, key=lambda entrant: (state.strikes[entrant.id], -entrant.games, entrant.id))
        tied = sum(state.strikes[entrant.id] == state.strikes[worst.id] for entrant in entrants) > 1
        if state.strikes[worst.id] >= STRIKES_TO_BENCH * (TIE_PATIENCE if tied else 1):
            state.strikes.clear()
            mark_stopped(
                server, db, worst, Status.BENCHED, "Its matches keep killing or hanging the workers."
            )


def _add_play_time(db: Session, jobs: Sequence[Job]) -> None:
    seconds = defaultdict[int, float](float)
    for job in jobs:
        seconds[job.players[0]] += job.seconds
    execute_rows(db, ADD_PLAY_TIME, seconds.items())


def _may_play(state: LadderState, snapshot: Snapshot) -> bool:
    failed_at, _ = state.troubles.get(snapshot.league_id, (-REST_AFTER_FAILURE_S, ""))
    return len(snapshot.playable) > 1 and time.monotonic() >= failed_at + REST_AFTER_FAILURE_S


def _isolate(snapshot: Snapshot, lane: Iterator[Order]) -> Iterator[Order]:
    with isolated(Ladder.kind, snapshot.league_id):
        yield from lane


def _placing(
    state: LadderState, snapshot: Snapshot, owner_id: int | None, entrants: Iterable[int]
) -> Iterator[Order]:
    matchmaker = _matchmaker(state.server, snapshot)
    for entrant_id in entrants:
        under_way = state.pending.games_of(entrant_id)
        if pairings := matchmaker.plan(entrant_id, snapshot.seats, under_way):
            # A job may take only the first few, so the least played opponents go first.
            opponents = [pairing.players[1] for pairing in pairings]
            played = snapshot.pairs.between(entrant_id, np.array(opponents))[0]
            ranking = np.argsort(
                played + [under_way.get(opponent, 0) for opponent in opponents], kind="stable"
            )
            pairings = [pairings[index] for index in ranking]
            yield _order(state, snapshot, owner_id, pairings)


def _matchmaker(server: Server, snapshot: Snapshot) -> Matchmaker:
    """Opponents that no machine can run just now are passed over, if that leaves enough."""
    absent = server.part(Fleet).lacking(snapshot.languages)
    if absent and len(runnable := snapshot.playable_without(absent)) > OPPONENTS:
        return snapshot.matchmaker_among(runnable)
    return snapshot.matchmaker


def _owed(state: LadderState, snapshot: Snapshot) -> Iterator[Order]:
    for entrant_id, games in owed_games(state.server, snapshot):
        if snapshot.entrants[entrant_id].status != Status.PLACED:
            continue  # Its verdict comes first, and so does an opponent's.
        under_way = state.pending.games_of(entrant_id)
        lacking = {
            opponent: count - under_way.get(opponent, 0)
            for opponent, count in games.items()
            if snapshot.entrants[opponent].status == Status.PLACED
            and (min(entrant_id, opponent), max(entrant_id, opponent)) not in snapshot.resting
        }
        if pairings := seat_opponents(entrant_id, lacking, snapshot.seats):
            yield _order(state, snapshot, None, pairings)


def _order(state: LadderState, snapshot: Snapshot, owner_id: int | None, pairings: list[Pairing]) -> Order:
    lineups = [Lineup(pairing.players, pairing.rounds) for pairing in pairings]
    if state.strikes[pairings[0].players[0]]:
        # One opponent at a time, the least suspected first, shows which bot is to blame.
        lineups = [min(lineups, key=lambda lineup: state.strikes[cast(int, lineup.players[1])])]
    state.pending.note_planned(lineups)
    return Order(snapshot.league_id, lineups, str(snapshot.league_id), owner_id, rated=True)
