"""Learns how long matches take, and cuts orders into jobs of the right length."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Final

from sqlalchemy.orm import Session

from matchyard.wire.bots import BotKind
from matchyard_server.context import Server
from matchyard_server.scheduling.orders import Lineup, Order
from matchyard_server.scheduling.traits import Traits

MOST_MATCHES: Final = 20_000
FIRST_BATCH_SEATS: Final = 128  # What a job is taken to hold of batched bots that nobody has timed
LEAST_SEAT_S: Final = 1e-6
SMALLEST_SHARE: Final = 0.1  # Of a job's time. A shorter one costs more to start than splitting saves.


class Costs:
    """The seconds that each player adds to a match. A few jobs teach them again after a restart."""

    def __init__(self, server: Server) -> None:
        self._job_s = server.settings.job_s
        self._seat_s: dict[tuple[int, int | str], float] = {}  # By league and player
        self._traits = server.part(Traits)

    def cut(self, db: Session, order: Order, idle_workers: int) -> tuple[Order, Order | None, float]:
        """The next job's part of an order, what is left, and the seconds that the part should take."""
        if not any(lineup.rounds for lineup in order.lineups):
            return order, None, self._job_s
        self._traits.read(db, order.players)
        round_s = [self._round_s(order.league_id, lineup.players) for lineup in order.lineups]
        total_s = sum(lineup.rounds * seconds for lineup, seconds in zip(order.lineups, round_s, strict=True))
        # Equal parts, and one for each idle worker, so that they all finish together.
        jobs = total_s / self._job_s
        parts = max(math.ceil(jobs), min(idle_workers, int(jobs / SMALLEST_SHARE)), 1)
        taken = _take(order, round_s, total_s / parts)
        pairs = list(zip(order.lineups, taken, strict=True))
        part = [replace(lineup, rounds=count) for lineup, count in pairs if count]
        rest = [
            replace(lineup, rounds=lineup.rounds - count) for lineup, count in pairs if count < lineup.rounds
        ]
        seconds = sum(count * seconds for count, seconds in zip(taken, round_s, strict=True))
        return replace(order, lineups=part), replace(order, lineups=rest) if rest else None, seconds

    def learn(self, league_id: int, lineups: Iterable[Lineup], seconds: float) -> None:
        """Correct each player's cost by as much as it was expected to weigh in the job."""
        seats = Counter[int | str]()
        for lineup in lineups:
            for player in lineup.players:
                seats[_timed_as(player)] += lineup.rounds * len(lineup.players)
        expected = {player: count * self._guess(league_id, player) for player, count in seats.items()}
        ratio, heaviest = seconds / sum(expected.values()), max(expected.values())
        for player, weight in expected.items():
            cost = max(weight / seats[player] * ratio ** (weight / heaviest), LEAST_SEAT_S)
            self._seat_s[league_id, player] = cost
            if self._traits.kind(player) == BotKind.ONNX_POLICY:
                self._seat_s[league_id, BotKind.ONNX_POLICY] = cost  # The next checkpoint is much the same.

    def _round_s(self, league_id: int, players: tuple[int | str, ...]) -> float:
        return len(players) * sum(self._guess(league_id, _timed_as(player)) for player in players)

    def _guess(self, league_id: int, player: int | str) -> float:
        kind = self._traits.kind(player)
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
    for lineup, seconds in zip(order.lineups, round_s, strict=True):
        count = min(max(round(budget_s / seconds), int(not any(taken))), lineup.rounds, room)
        taken.append(count)
        budget_s, room = budget_s - count * seconds, room - count
        if count < lineup.rounds:
            budget_s = 0.0  # Rounds are numbered in the order of the lineups.
    return taken
