"""The ladder's games that are under way, or played but not yet in a snapshot."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Final, cast

from sqlalchemy import String, bindparam, func, select
from sqlalchemy.orm import Session

from matchyard.stats.matchmaking import Pairing, pairing_games
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.scheduling.jobs import lineups_of
from matchyard_server.scheduling.models import OPEN, Job
from matchyard_server.scheduling.orders import Lineup

# As one row: SQLite gives up the interpreter's lock at each, and meanwhile no report can be written.
OPEN_IDS: Final = select(func.aggregate_strings(Job.id.cast(String), " ")).where(Job.state.in_(OPEN))
JOBS: Final = select(Job).where(Job.id.in_(bindparam("ids")))


class Pending:
    """Kept up job by job, since with many workers there are thousands. Use it only while writing."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._open: dict[int, list[Lineup]] = {}  # By job
        self._unfitted = defaultdict[int, deque[tuple[int, list[Lineup]]]](deque)  # By league, with revisions
        self._planned: list[Lineup] = []
        self._rounds = defaultdict[int, Counter[tuple[int, ...]]](Counter)  # By entrant and players

    def catch_up(self, db: Session, snapshots: Mapping[int, Snapshot]) -> None:
        """Also forgets what was only planned."""
        self._count(self._planned, -1)
        self._planned = []
        open_ids = set(map(int, (db.connection().scalar(OPEN_IDS) or "").split()))
        for job_id in self._open.keys() - open_ids:
            self._count(self._open.pop(job_id), -1)
        if new := open_ids - self._open.keys():
            for job in db.scalars(JOBS, {"ids": list(new)}):
                self._open[job.id] = list(lineups_of(job)) if job.kind == self._kind else []
                self._count(self._open[job.id], 1)
        for league_id in self._unfitted.keys() & snapshots.keys():
            played = self._unfitted[league_id]
            while played and played[0][0] <= snapshots[league_id].revision:
                self._count(played.popleft()[1], -1)

    def note_planned(self, lineups: list[Lineup]) -> None:
        self._planned += lineups
        self._count(lineups, 1)

    def note_played(self, job: Job, revision: int) -> None:
        """Its games count until a snapshot has this revision."""
        if (lineups := self._open.pop(job.id, None)) is None:
            lineups = list(lineups_of(job))
            self._count(lineups, 1)
        self._unfitted[job.league_id].append((revision, lineups))

    def games_of(self, entrant_id: int) -> dict[int, float]:
        """By opponent."""
        games = defaultdict[int, float](float)
        for players, rounds in self._rounds.get(entrant_id, {}).items():
            for opponent, count in pairing_games(Pairing(players, rounds), entrant_id).items():
                games[opponent] += count
        return games

    def _count(self, lineups: Iterable[Lineup], sign: int) -> None:
        for lineup in lineups:
            players = cast(tuple[int, ...], lineup.players)
            for player in set(players):
                self._rounds[player][players] += sign * lineup.rounds
                if not self._rounds[player][players]:
                    del self._rounds[player][players]
