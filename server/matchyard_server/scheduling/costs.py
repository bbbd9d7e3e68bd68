"""Learns how long matches take, and cuts orders into jobs of the right length."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Final

from sqlalchemy.orm import Session

from matchyard.games.registry import find_game
from matchyard.wire.bots import BotKind
from matchyard_server.context import Server
from matchyard_server.leagues.models import League
from matchyard_server.scheduling.built_bots import BuiltBots
from matchyard_server.scheduling.fleet import Fleet
from matchyard_server.scheduling.orders import Lineup, Order

MOST_MATCHES: Final = 20_000
JOBS_PER_SECOND: Final = 20  # With many workers jobs get longer, so that the server has no more than this
FIRST_BATCH_SEATS: Final = 128  # What a job is taken to hold of batched bots that nobody has timed
LEAST_SEAT_S: Final = 1e-6
SMALLEST_SHARE: Final = 0.1  # Of a job's time. A shorter one costs more to start than splitting saves.
# A small batch takes nearly as long as a large one. Timed per match, it would make the next smaller still.
SMALLEST_BATCH_SHARE: Final = 0.25
NETWORK_CALL_ROUNDS: Final = 4  # Calling a network each turn costs as much as this many rounds in its batch
SLIVER: Final = 0.1  # Of a job's time. It runs over or under by this much rather than split a lineup.
LONG_ORDER_JOBS: Final = 8  # An order of more jobs than this is played in batches of twice the size
# A Python policy may take seconds to start, so its jobs may be this many times as long as its shortest.
START_UPS_PER_JOB: Final = 3


class Costs:
    """The seconds that each player adds to a match. A few jobs teach them again after a restart."""

    def __init__(self, server: Server) -> None:
        self._job_s = server.settings.job_s
        self._bots, self._fleet = server.part(BuiltBots), server.part(Fleet)
        self._seat_s: dict[tuple[int, int | str], float] = {}  # By league and player
        self._shortest_job_s: dict[int | str, float] = {}  # By Python policy

    def cut(
        self, db: Session, league: League, order: Order, idle_workers: int
    ) -> tuple[Order, Order | None, float]:
        """The next job's part of an order, what is left, and the seconds that the part should take."""
        if not any(lineup.rounds for lineup in order.lineups):
            return order, None, self._job_s
        self._bots.read(db, order.players)
        round_s = [self._round_s(league.id, lineup) for lineup in order.lineups]
        total_s = sum(lineup.rounds * seconds for lineup, seconds in zip(order.lineups, round_s, strict=True))
        jobs = total_s / self._length_s(league, order, round_s[0], total_s)
        parts = order.parts or self._parts(jobs, idle_workers)
        taken = _take(order, round_s, total_s / parts)

        counted = list(zip(order.lineups, taken, strict=True))
        part = [replace(lineup, rounds=count) for lineup, count in counted if count]
        rest = [
            replace(lineup, rounds=lineup.rounds - count)
            for lineup, count in counted
            if count < lineup.rounds
        ]
        seconds = sum(count * seconds for count, seconds in zip(taken, round_s, strict=True))
        left = replace(order, lineups=rest, parts=parts - 1) if rest else None
        return replace(order, lineups=part), left, seconds

    def learn(self, league_id: int, lineups: Iterable[Lineup], seconds: float) -> None:
        """Correct each player's cost by as much as it was expected to weigh in the job."""
        seats = defaultdict[int | str, float](float)
        for lineup in lineups:
            for player in lineup.players:
                seats[_timed_as(player)] += lineup.rounds * len(lineup.players) * self._dearness(lineup)
        expected = {player: count * self._guess(league_id, player) for player, count in seats.items()}
        ratio, heaviest = seconds / sum(expected.values()), max(expected.values())
        for player, weight in expected.items():
            cost = max(weight / seats[player] * ratio ** (weight / heaviest), LEAST_SEAT_S)
            self._seat_s[league_id, player] = cost
            kind = self._bots.kind(player)
            if kind == BotKind.ONNX_POLICY and weight == heaviest:
                self._seat_s[league_id, kind] = cost  # The next checkpoint will be much the same.
            if kind == BotKind.PYTHON_POLICY:
                self._shortest_job_s[player] = min(self._shortest_job_s.get(player, seconds), seconds)

    def _parts(self, jobs: float, idle_workers: int) -> int:
        """Equal parts, and one for each idle worker, so that they all finish together."""
        parts = max(math.ceil(jobs), min(idle_workers, int(jobs / SMALLEST_SHARE)), 1)
        short = -parts % self._workers()  # Two workers take as long over three parts as over four.
        return parts + short if short <= parts // 2 else parts

    def _length_s(self, league: League, order: Order, round_s: float, total_s: float) -> float:
        """How long the jobs of this order should take."""
        players = order.lineups[0].players
        start_up_s = max(self._shortest_job_s.get(player, 0.0) for player in players)
        lengths = [self._job_s, self._workers() / JOBS_PER_SECOND, START_UPS_PER_JOB * start_up_s]
        if league.game and all(self._bots.kind(player).batched for player in players):
            lengths.append(SMALLEST_BATCH_SHARE * find_game(league.game).batch_size / len(players) * round_s)
            if total_s > LONG_ORDER_JOBS * self._job_s:
                lengths.append(2 * self._job_s)
        return max(lengths)

    def _workers(self) -> int:
        return sum(machine.workers for machine in self._fleet.machines) or 1

    def _round_s(self, league_id: int, lineup: Lineup) -> float:
        match_s = sum(self._guess(league_id, _timed_as(player)) for player in lineup.players)
        return len(lineup.players) * match_s * self._dearness(lineup)

    def _dearness(self, lineup: Lineup) -> float:
        """What each of its rounds costs, as a multiple of a round among very many."""
        is_network = self._bots.kind(lineup.players[0]) == BotKind.ONNX_POLICY
        return 1 + is_network * NETWORK_CALL_ROUNDS / max(lineup.rounds, 1)

    def _guess(self, league_id: int, player: int | str) -> float:
        kind = self._bots.kind(player)
        unknown = self._job_s / FIRST_BATCH_SEATS if kind.batched else self._job_s
        return self._seat_s.get((league_id, player)) or self._seat_s.get((league_id, kind), unknown)


def _timed_as(player: int | str) -> int | str:
    """A search tries a built-in with hundreds of parameters, which all cost about the same."""
    return player if isinstance(player, int) else ":".join(player.split(":")[:2])


def _take(order: Order, round_s: list[float], budget_s: float) -> list[int]:
    """How many rounds of each lineup fit the budget. At least one does."""
    room = MOST_MATCHES // len(order.lineups[0].players)
    if order.side_by_side:
        count = max(min(round(budget_s / sum(round_s)), room // len(round_s)), 1)
        return [min(count, lineup.rounds) for lineup in order.lineups]
    taken: list[int] = []
    sliver_s = SLIVER * budget_s
    for lineup, seconds in zip(order.lineups, round_s, strict=True):
        count = round(budget_s / seconds) if budget_s > sliver_s else 0
        if count and lineup.rounds * seconds <= budget_s + sliver_s:
            count = lineup.rounds
        count = min(max(count, int(not any(taken))), lineup.rounds, room)
        taken.append(count)
        # Rounds are numbered in the order of the lineups, so none may be passed over.
        budget_s, room = (budget_s - count * seconds) * (count == lineup.rounds), room - count
    return taken
