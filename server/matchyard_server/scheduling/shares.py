"""Who has had how much of the workers' time: each user, and each league against its CPU budget."""

import time
from collections.abc import Callable
from typing import Final

from matchyard_server.context import Server
from matchyard_server.leagues.models import League

HALF_LIFE_S: Final = 20.0
OWNERLESS_WEIGHT: Final = 4  # Nobody is waiting for the leagues' own work, so it gets a smaller share
BURST_S: Final = 60.0  # A league may save up this long's worth of its budget


class Shares:
    def __init__(self, _server: Server, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        # By owner, and whether it counts only work that was asked for: the seconds, and as of when
        self._used: dict[tuple[int | None, bool], tuple[float, float]] = {}
        # By league and budget, so that a new budget starts afresh: when it will have caught up
        self._spent_until: dict[tuple[int, float], float] = {}

    def used(self, owner_id: int | None, asked: bool = False) -> float:
        """Seconds of workers' time, the older the less."""
        seconds, as_of = self._used.get((owner_id, asked), (0.0, 0.0))
        return float(seconds * 0.5 ** ((self._clock() - as_of) / HALF_LIFE_S))

    def charge(self, owner_id: int | None, seconds: float, asked: bool = False) -> None:
        weight = OWNERLESS_WEIGHT if owner_id is None else 1
        for account in {False, asked}:
            used = self.used(owner_id, account) + weight * seconds
            self._used[owner_id, account] = max(used, 0.0), self._clock()

    def charge_budget(self, league: League, seconds: float) -> None:
        if cores := league.settings["cpu_cores"]:
            earliest = self._clock() - BURST_S
            spent_until = max(self._spent_until.get((league.id, cores), earliest), earliest)
            self._spent_until[league.id, cores] = spent_until + seconds / cores

    def budget_waits_s(self) -> list[float]:
        """Of each league that is waiting."""
        moment = self._clock()
        return [until - moment for until in list(self._spent_until.values()) if until > moment]

    def budget_wait_s(self, league: League) -> float:
        """How long until the league may play again."""
        return max(self._spent_until.get((league.id, league.settings["cpu_cores"]), 0.0) - self._clock(), 0.0)
