"""The leaderboard as a page shows it: runs folded into one row, and ties marked."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from statistics import fmean
from typing import Any, Final, NamedTuple, TypeAlias

from matchyard_server.context import Server
from matchyard_server.entrants.service import VERSIONED_NAME
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.ratings.standings import filtered_snapshot, standing_rows
from matchyard_server.web.digests import digest

Standing: TypeAlias = dict[str, Any]  # The fields of `wire.leagues.Standing`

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
    rank: int = 0
    tied: bool = False

    @property
    def name(self) -> str:
        return str(self.standing["run" if self.checkpoints else "name"])

    @property
    def games(self) -> int:
        return sum(standing["games"] for standing in self.checkpoints or [self.standing])

    @property
    def fault_rate(self) -> float | None:
        faults = sum(standing["faults"] for standing in self.checkpoints or [self.standing])
        return faults / self.games if faults else 0.0 if self.standing["games"] else None


class Leaderboard:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.standings = standing_rows(snapshot)
        self.by_id = {standing["id"]: standing for standing in self.standings}
        self.runs: dict[str, list[Standing]] = {}  # Each run's checkpoints, best first
        folded = []
        for standing in self.standings:
            if standing["run"] is None:
                folded.append(Row(standing, []))
            elif standing["run"] in self.runs:
                self.runs[standing["run"]].append(standing)
            else:
                folded.append(Row(standing, self.runs.setdefault(standing["run"], [standing])))
        self.folded = _ranked(folded)
        self.unfolded = _ranked([Row(one, []) for one in self.standings]) if self.runs else self.folded

    def trend(self, row: Row) -> Trend | None:
        """Along a run's steps, or along the versions of a name up to this one."""
        if row.checkpoints:
            line = sorted(filter(itemgetter("games"), row.checkpoints), key=itemgetter("step"))
        else:
            versions = self._versions.get(_family(row.standing), [])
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
                versions[_family(standing)].append(standing)
        return {family: sorted(line, key=itemgetter("id")) for family, line in versions.items() if line[1:]}


def leaderboard_of(server: Server, league_id: int, conditions: tuple[str, ...] = ()) -> Leaderboard:
    """With conditions on facts, it rates only the matches for which they hold."""
    return digest(server, league_id, _leaderboard, conditions)


def _leaderboard(server: Server, snapshot: Snapshot, conditions: tuple[str, ...]) -> Leaderboard:
    return Leaderboard(filtered_snapshot(server, snapshot, conditions))


def _ranked(rows: list[Row]) -> list[Row]:
    """Number rows that are in order. Those that cannot be told from the first of a tie share its rank."""
    leader = None
    for place, row in enumerate(rows, 1):
        if leader and _cannot_be_told_apart(leader.standing, row.standing):
            row.rank, row.tied, leader.tied = leader.rank, True, True
        else:
            row.rank, leader = place, row
    return rows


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


def _family(standing: Standing) -> str:
    versioned = VERSIONED_NAME.fullmatch(standing["name"])
    return str(versioned[1] if versioned else standing["name"])
