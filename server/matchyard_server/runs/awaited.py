"""The runs whose owners wait for every checkpoint to be built."""

import time
from typing import Final

from sqlalchemy import ColumnElement, and_, false, or_

from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant

AWAITED_FOR_S: Final = 60.0


class AwaitedRuns:
    def __init__(self, _server: Server) -> None:
        self._until: dict[tuple[int, str], float] = {}

    def add(self, league_id: int, run: str) -> None:
        self._until = self._current() | {(league_id, run): time.monotonic() + AWAITED_FOR_S}

    def condition(self) -> ColumnElement[bool]:
        """True of their checkpoints."""
        runs = (
            and_(Entrant.league_id == league_id, Entrant.run == run) for league_id, run in self._current()
        )
        return or_(false(), *runs)

    def _current(self) -> dict[tuple[int, str], float]:
        return {run: until for run, until in self._until.items() if until > time.monotonic()}
