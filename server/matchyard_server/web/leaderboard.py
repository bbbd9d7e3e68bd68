"""The leaderboard as a page shows it: runs folded into one row, and ties marked."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from statistics import fmean
from typing import Any, Final, NamedTuple, Self, TypeAlias

from matchyard.wire.entrants import Status
from matchyard_server.context import Server
from matchyard_server.entrants.service import VERSIONED_NAME
from matchyard_server.ratings.snapshot import Entry, Snapshot
from matchyard_server.ratings.standings import filtered_snapshot, matches_by_run, standing_rows
from matchyard_server.web.digests import digest

Standing: TypeAlias = dict[str, Any]  # The fields of `wire.leagues.Standing`

STOPPED: Final = (Status.FAILED, Status.STALLED, Status.BENCHED)
TREND_POINTS: Final = 24
TREND_PARTS: Final = 5  # A run's trend is its last fifth against the fifth before.


class Trend(NamedTuple):
    elos: list[float]
    change: float
    margin: float


@dataclass(slots=True)
class Row:
    standing: Standing  # Of a folded run: that of its best-rated checkpoint
    checkpoints: list[Standing]  # Of a folded run, best first
    games: int  # A match among a run's own checkpoints counts once.
    rank: int = 0  # 0 for a checkpoint, whose run has the rank
    tied: bool = False

    @classmethod
    def of(cls, standing: Standing) -> Self:
        return cls(standing, [], standing["games"])

    @property
    def name(self) -> str:
        return str(self.standing["run" if self.checkpoints else "name"])

    @property
    def fault_rate(self) -> float | None:
        standings = self.checkpoints or [self.standing]
        seats = sum(standing["games"] for standing in standings)
        return sum(standing["faults"] for standing in standings) / seats if seats else None


class Leaderboard:
    def __init__(self, snapshot: Snapshot, run_matches: Counter[str]) -> None:
        self.snapshot = snapshot
        self.standings = standing_rows(snapshot)
        self.by_id = {standing["id"]: standing for standing in self.standings}
        self.runs: dict[str, list[Standing]] = {}  # Each run's checkpoints, best first
        self.rows: list[Row] = []
        for standing in self.standings:
            run = standing["run"]
            if run is None:
                self.rows.append(Row.of(standing))
            elif run in self.runs:
                self.runs[run].append(standing)
            else:
                self.rows.append(Row(standing, self.runs.setdefault(run, [standing]), run_matches[run]))
        _rank(self.rows)

    def row_of(self, entrant: int) -> Row | None:
        """Its own, or its run's."""
        standing = self.by_id.get(entrant)
        key = "id" if standing and standing["run"] is None else "run"
        return next(row for row in self.rows if row.standing[key] == standing[key]) if standing else None

    @cached_property
    def stopped(self) -> list[Entry]:
        """Those that cannot play, newest first, unless retired or followed by a version that can."""
        entries = [entry for entry in self.snapshot.entrants.values() if not entry.candidate]
        stopped = [entry for entry in entries if entry.status in STOPPED and not entry.retired]
        if not stopped:
            return []
        newest: dict[str, int] = defaultdict(int)
        for entry in (entry for entry in entries if entry.status != Status.BUILDING):
            newest[_family(entry.name)] = max(newest[_family(entry.name)], entry.id)
        return sorted((entry for entry in stopped if newest[_family(entry.name)] == entry.id), reverse=True)

    @cached_property
    def building(self) -> list[Entry]:
        """Newest first."""
        entries = self.snapshot.entrants.values()
        building = (entry for entry in entries if entry.status == Status.BUILDING)
        return sorted((entry for entry in building if not (entry.candidate or entry.retired)), reverse=True)

    def trend(self, row: Row) -> Trend | None:
        """Along a run's steps, or along the versions of a name up to this one."""
        if row.checkpoints:
            line = sorted(filter(itemgetter("games"), row.checkpoints), key=itemgetter("step"))
        else:
            versions = self._versions.get(_family(row.standing["name"]), [])
            line = [version for version in versions if version["id"] <= row.standing["id"]]
        # Ratings of different groups do not compare.
        line = [standing for standing in line if standing["group"] == row.standing["group"]]
        if len(line) < 2:
            return None
        window = max(1, len(line) // TREND_PARTS) if row.checkpoints else 1
        late, early = line[-window:], line[-2 * window : -window]
        change = fmean(map(itemgetter("elo"), late)) - fmean(map(itemgetter("elo"), early))
        margin = math.hypot(*map(itemgetter("elo_margin"), late + early)) / window
        shown = line[:: -math.ceil(len(line) / TREND_POINTS)][::-1]
        return Trend([standing["elo"] for standing in shown], change, margin)

    @cached_property
    def _versions(self) -> dict[str, list[Standing]]:
        versions = defaultdict(list)
        for standing in self.standings:
            if standing["games"] and standing["run"] is None:
                versions[_family(standing["name"])].append(standing)
        return {family: sorted(line, key=itemgetter("id")) for family, line in versions.items() if line[1:]}


def leaderboard_of(server: Server, league_id: int, where: str = "") -> Leaderboard:
    """With conditions on facts, it rates only the matches for which they hold."""
    return digest(server, league_id, _leaderboard, where.strip())


def _leaderboard(server: Server, snapshot: Snapshot, where: str) -> Leaderboard:
    filtered = filtered_snapshot(server, snapshot, [where])
    return Leaderboard(filtered, matches_by_run(server, filtered, [where]))


def _rank(rows: list[Row]) -> None:
    """Number rows that are in order. Those that cannot be told from the first of a tie share its rank."""
    leader = None
    for place, row in enumerate(rows, 1):
        if leader and _cannot_be_told_apart(leader.standing, row.standing):
            row.rank, row.tied, leader.tied = leader.rank, True, True
        else:
            row.rank, leader = place, row


def sorted_rows(rows: Sequence[Row], values: Sequence[Any], descending: bool) -> list[Row]:
    """By the value that goes with each row. Rows without one come last, either way."""
    known = [place for place, value in enumerate(values) if value is not None]
    known.sort(key=values.__getitem__, reverse=descending)
    return [rows[place] for place in known] + [
        rows[place] for place, value in enumerate(values) if value is None
    ]


def elo_axis(standings: Sequence[Standing]) -> Callable[[float], float]:
    """Places an Elo on a bar, in percent, so that every one of these intervals fits."""
    played = [standing for standing in standings if standing["games"]]
    low = min((standing["elo"] - standing["elo_margin"] for standing in played), default=0)
    high = max((standing["elo"] + standing["elo_margin"] for standing in played), default=1)
    return lambda elo: round(100 * (elo - low) / (high - low), 1)


def _cannot_be_told_apart(one: Standing, other: Standing) -> bool:
    comparable = one["group"] == other["group"] and one["games"] and other["games"]
    return bool(
        comparable and one["elo"] - other["elo"] <= math.hypot(one["elo_margin"], other["elo_margin"])
    )


def _family(name: str) -> str:
    versioned = VERSIONED_NAME.fullmatch(name)
    return versioned[1] if versioned else name
