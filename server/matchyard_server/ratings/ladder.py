"""Asks for the games that place new entrants, and then for those that other features are owed."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Final, cast

from sqlalchemy.orm import Session

from matchyard.results import MatchResult
from matchyard.stats.matchmaking import Pairing, pairing_games, seat_opponents
from matchyard.wire.entrants import PLAYABLE, Status
from matchyard_server.context import Server
from matchyard_server.db import after_commit, execute_many
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import mark_stopped
from matchyard_server.leagues.models import League
from matchyard_server.ratings.board import Board
from matchyard_server.ratings.queueing import placing_order
from matchyard_server.ratings.snapshot import Owed, Snapshot
from matchyard_server.scheduling.jobs import MOST_DEATHS, lineups_of, open_jobs
from matchyard_server.scheduling.models import Job
from matchyard_server.scheduling.orders import JobSource, Lineup, Order, Priority
from matchyard_server.scheduling.shares import Shares

REST_AFTER_FAILURE_S: Final = 5.0
STRIKES_TO_BENCH: Final = 3


@dataclass
class LadderState:
    """What the ladder remembers between fits. All of it may be lost."""

    server: Server
    # By league: jobs that are accepted but not yet in a snapshot, with the revision that will cover them
    unfitted: defaultdict[int, list[tuple[int, list[Lineup]]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    owed: dict[int, tuple[Snapshot, list[Owed]]] = field(default_factory=dict)
    troubles: dict[int, tuple[float, str]] = field(
        default_factory=dict
    )  # By league: when machines failed, and how
    strikes: Counter[int] = field(
        default_factory=Counter
    )  # By entrant: jobs in a row that killed their workers


class Ladder(JobSource):
    kind = "ladder"
    priority = Priority.LADDER
    fair = True

    def orders(self, server: Server, db: Session) -> Iterator[Order]:
        state, shares = server.part(LadderState), server.part(Shares)
        snapshots = [one for one in list(server.part(Board).snapshots.values()) if _may_play(state, one)]
        pending = _Pending(state, snapshots, open_jobs(db, self.kind))
        lanes = defaultdict[int | None, list[Iterator[Order]]](list)
        for snapshot in snapshots:
            for owner_id, entrants in placing_order(snapshot).items():
                lanes[owner_id].append(_placing(state, snapshot, owner_id, entrants, pending))
        # What is owed is the leagues' own work, so it gets a share of its own beside the users'.
        lanes[None] += [_owed(state, snapshot, pending) for snapshot in snapshots]
        yield from _in_turn([_in_turn(lanes[owner_id]) for owner_id in sorted(lanes, key=shares.used)])

    def accept(self, server: Server, db: Session, job: Job, results: Sequence[MatchResult]) -> None:
        state, revision = server.part(LadderState), db.get_one(League, job.league_id).revision
        state.troubles.pop(job.league_id, None)
        for player in job.players:
            del state.strikes[player]
        if results:
            execute_many(
                db, "UPDATE entrants SET play_s = play_s + ? WHERE id = ?", [(job.seconds, job.players[0])]
            )
            played = revision, list(lineups_of(job))
            after_commit(db, lambda: state.unfitted[job.league_id].append(played))

    def give_up(self, server: Server, db: Session, job: Job, reason: str) -> None:
        state, entrants = server.part(LadderState), [db.get_one(Entrant, player) for player in job.players]
        if any(entrant.status not in PLAYABLE for entrant in entrants):
            return  # The cause is known, and out of play.
        if job.deaths < MOST_DEATHS:
            state.troubles[job.league_id] = time.monotonic(), reason
            return
        state.strikes.update(job.players)
        worst = max(entrants, key=lambda entrant: state.strikes[entrant.id])
        if state.strikes[worst.id] >= STRIKES_TO_BENCH:
            state.strikes.clear()
            mark_stopped(
                server, db, worst, Status.BENCHED, "Its matches keep killing or hanging the workers."
            )


class _Pending:
    """Games that are under way, or played but not yet in the snapshot."""

    def __init__(self, state: LadderState, snapshots: Iterable[Snapshot], jobs: Iterable[Job]) -> None:
        self._lineups = defaultdict[int | str, list[Lineup]](list)
        for job in jobs:
            self.add(lineups_of(job))
        for snapshot in snapshots:
            unfitted = state.unfitted[snapshot.league_id]
            unfitted[:] = [
                (revision, lineups) for revision, lineups in unfitted if revision > snapshot.revision
            ]
            self.add(chain.from_iterable(lineups for _, lineups in unfitted))

    def add(self, lineups: Iterable[Lineup]) -> None:
        for lineup in lineups:
            for player in set(lineup.players):
                self._lineups[player].append(lineup)

    def games_of(self, entrant_id: int) -> dict[int, float]:
        games = defaultdict[int, float](float)
        for lineup in self._lineups.get(entrant_id, ()):
            pairing = Pairing(cast(tuple[int, ...], lineup.players), lineup.rounds)
            for opponent, count in pairing_games(pairing, entrant_id).items():
                games[opponent] += count
        return games


def _may_play(state: LadderState, snapshot: Snapshot) -> bool:
    failed_at, _ = state.troubles.get(snapshot.league_id, (-REST_AFTER_FAILURE_S, ""))
    return len(snapshot.playable) > 1 and time.monotonic() >= failed_at + REST_AFTER_FAILURE_S


def _placing(
    state: LadderState, snapshot: Snapshot, owner_id: int | None, entrants: Iterable[int], pending: _Pending
) -> Iterator[Order]:
    for entrant_id in entrants:
        under_way = pending.games_of(entrant_id)
        if pairings := snapshot.matchmaker.plan(entrant_id, snapshot.seats, under_way):
            # A job may take only the first few, so the least played opponents go first.
            pairings.sort(
                key=lambda one: snapshot.pairs.between(*one.players[:2])[0] + under_way.get(one.players[1], 0)
            )
            yield _order(state, snapshot, owner_id, pairings, pending)


def _owed(state: LadderState, snapshot: Snapshot, pending: _Pending) -> Iterator[Order]:
    server = state.server
    if state.owed.get(snapshot.league_id, (None,))[0] is not snapshot:
        debts = (feature.owed_games(server, snapshot) for feature in server.features if feature.owed_games)
        state.owed[snapshot.league_id] = snapshot, list(chain.from_iterable(debts))
    for entrant_id, games in state.owed[snapshot.league_id][1]:
        if snapshot.entrants[entrant_id].status != Status.PLACED:
            continue  # Its verdict comes first.
        under_way = pending.games_of(entrant_id)
        lacking = {
            opponent: count - under_way.get(opponent, 0)
            for opponent, count in games.items()
            if (min(entrant_id, opponent), max(entrant_id, opponent)) not in snapshot.resting
        }
        if pairings := seat_opponents(entrant_id, lacking, snapshot.seats):
            yield _order(state, snapshot, None, pairings, pending)


def _order(
    state: LadderState, snapshot: Snapshot, owner_id: int | None, pairings: list[Pairing], pending: _Pending
) -> Order:
    lineups = [Lineup(pairing.players, pairing.rounds) for pairing in pairings]
    if state.strikes[pairings[0].players[0]]:
        # One opponent at a time, the least suspected first, shows which bot is to blame.
        lineups = [min(lineups, key=lambda lineup: state.strikes[cast(int, lineup.players[1])])]
    pending.add(lineups)
    return Order(snapshot.league_id, lineups, str(snapshot.league_id), owner_id, rated=True)


def _in_turn(lanes: list[Iterator[Order]]) -> Iterator[Order]:
    """One from each lane, round and round, until all are empty."""
    while lanes:
        lane = lanes.pop(0)
        if order := next(lane, None):
            yield order
            lanes.append(lane)
