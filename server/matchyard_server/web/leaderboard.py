"""The leaderboard as a page shows it: runs folded into one row, and ties marked."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from statistics import fmean
from typing import Any, Final, NamedTuple, TypeAlias

from matchyard_server.context import Server
from matchyard_server.entrants.service import VERSIONED_NAME
from matchyard_server.ratings.leaderboard import standing_rows
from matchyard_server.ratings.snapshot import Snapshot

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
    """One snapshot's standings. What is worked out from them is kept for the next visitor."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.standings = standing_rows(snapshot)

    @cached_property
    def by_id(self) -> dict[int, Standing]:
        return {standing["id"]: standing for standing in self.standings}

    @cached_property
    def runs(self) -> dict[str, list[Standing]]:
        """Each run's checkpoints, best first."""
        runs = defaultdict(list)
        for standing in self.standings:
            if standing["run"] is not None:
                runs[standing["run"]].append(standing)
        return dict(runs)

    @cached_property
    def folded(self) -> list[Row]:
        rows = []
        for standing in self.standings:
            checkpoints = self.runs.get(standing["run"], [])
            if not checkpoints or checkpoints[0] is standing:
                rows.append(Row(standing, checkpoints))
        return ranked(rows)

    @cached_property
    def unfolded(self) -> list[Row]:
        return ranked([Row(standing, []) for standing in self.standings])

    def trend(self, row: Row) -> Trend | None:
        """Along a run's steps, or along the versions of a name up to this one."""
        if row.checkpoints:
            line = sorted(filter(itemgetter("games"), row.checkpoints), key=itemgetter("step"))
            window = max(1, len(line) // TREND_PARTS)
        else:
            versions = self._versions.get(_family(row.standing), [])
            line, window = [version for version in versions if version["id"] <= row.standing["id"]], 1
        if len(line) < 2:
            return None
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


def leaderboard_of(server: Server, snapshot: Snapshot) -> Leaderboard:
    kept = server.part(_Leaderboards).by_league
    board = kept.get(snapshot.league_id)
    if board is None or board.snapshot is not snapshot:
        board = kept[snapshot.league_id] = Leaderboard(snapshot)
    return board


def ranked(rows: list[Row]) -> list[Row]:
    """Number rows that are in order. Those that cannot be told from the first of a tie share its rank."""
    leader = None
    for place, row in enumerate(rows, 1):
        if leader and _cannot_be_told_apart(leader.standing, row.standing):
            row.rank, row.tied, leader.tied = leader.rank, True, True
        else:
            row.rank, leader = place, row
    return rows


def sorted_rows(rows: Sequence[Row], values: Iterable[Any], descending: bool) -> list[Row]:
    """By the value that goes with each row. Rows without one come last, either way."""
    pairs = list(zip(values, rows, strict=True))
    known = sorted((pair for pair in pairs if pair[0] is not None), key=itemgetter(0), reverse=descending)
    return [row for _, row in known] + [row for value, row in pairs if value is None]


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


class _Leaderboards:
    def __init__(self, _server: Server) -> None:
        self.by_league: dict[int, Leaderboard] = {}
