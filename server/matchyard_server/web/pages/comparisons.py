"""The head-to-head table, and two entrants side by side."""

import math
from typing import Annotated, Final, NamedTuple

import numpy as np
from fastapi import Query, Response

from matchyard.errors import InvalidInputError, NotFoundError
from matchyard.stats.matchmaking import spread
from matchyard.stats.ratings import Z_95
from matchyard.wire.common import MAX_ID
from matchyard.wire.guard import HeadToHead
from matchyard.wire.matches import MatchQuery
from matchyard_server.entrants.service import get_entrant
from matchyard_server.leaderboard.head_to_head import head_to_head
from matchyard_server.ratings.fitting import latest_snapshot
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.web.breakdowns import Record, Tally, opponents_of, records_of, splits_of
from matchyard_server.web.leaderboard import leaderboard_of
from matchyard_server.web.mistakes import FieldError
from matchyard_server.web.names import entrant_named
from matchyard_server.web.templating import url
from matchyard_server.web.visits import Visiting, page_router, see_other

TABLE_SIZE: Final = 24
SHADES: Final = 4  # On each side of an even score, as in pages.css
UPSET_POINTS: Final = 0.1
COMMON_OPPONENTS: Final = 30
OPPONENTS_WEIGHED: Final = 300

router = page_router()


class Cell(NamedTuple):
    tally: Tally
    expected: float

    @property
    def lead(self) -> int:
        return round((self.tally.score - 0.5) * 2 * SHADES)

    @property
    def upset(self) -> bool:
        """Far from what the ratings predict, and not by chance."""
        return abs(self.tally.score - self.expected) > max(UPSET_POINTS, 1.5 * self.tally.margin)


@router.get("/leagues/{name}/head-to-head")
def head_to_head_page(name: str, visit: Visiting, run: str | None = None) -> Response:
    league = visit.league(name)
    leaderboard = leaderboard_of(visit.server, league.id)
    ids = None
    if run is not None:
        if run not in leaderboard.runs:
            raise NotFoundError(f"The league {league.name} has no rated run named {run!r}.")
        steps = sorted(leaderboard.runs[run], key=lambda standing: standing["step"], reverse=True)
        ids = [standing["id"] for standing in steps[:: math.ceil(len(steps) / TABLE_SIZE)]]
    table = head_to_head(leaderboard.snapshot, ids, TABLE_SIZE)
    return visit.render(
        "head_to_head.html", league=league, table=table, cells=_cells(table), run=run, leaderboard=leaderboard
    )


@router.get("/leagues/{name}/compare")
def find_pair(name: str, first: str, second: str, visit: Visiting) -> Response:
    """A name passes to each new version, so the page that people share has ids."""
    league = visit.league(name)
    one, other = entrant_named(visit, league, "first", first), entrant_named(visit, league, "second", second)
    if one is other:
        raise FieldError("second", f"That is {one.name} again. Choose another.")
    return see_other(url("/compare", a=one.id, b=other.id))


@router.get("/compare")
def compare_page(
    a: Annotated[int, Query(ge=0, le=MAX_ID)],
    b: Annotated[int, Query(ge=0, le=MAX_ID)],
    visit: Visiting,
    everything: bool = False,
) -> Response:
    one, other = (get_entrant(visit.db, entrant, visit.user) for entrant in (a, b))
    if one is other or one.league_id != other.league_id:
        raise InvalidInputError("Choose two different entrants of one league.")
    snapshot = latest_snapshot(visit.server, one.league_id)
    met = opponents_of(snapshot, a)
    shared = np.intersect1d(met, opponents_of(snapshot, b))
    # Two outsiders of a long run share thousands of opponents: a spread of them stands for all.
    sample = shared[spread(len(shared), OPPONENTS_WEIGHED)]
    ours, theirs = (sorted(records_of(snapshot, side, sample)) for side in (a, b))
    surest = sorted(zip(ours, theirs, strict=True), key=_sureness, reverse=True)[:COMMON_OPPONENTS]
    return visit.render(
        "compare.html",
        league=one.league,
        one=one,
        other=other,
        leaderboard=leaderboard_of(visit.server, one.league_id),
        lead=_lead(snapshot, a, b),
        direct=next(iter(records_of(snapshot, a, met[met == b])), None),
        common=sorted(surest, key=lambda pair: pair[0].tally.score - pair[1].tally.score),
        common_count=len(shared),
        is_sure=lambda pair: _sureness(pair) > 1,
        splits=splits_of(visit.db, one.league, MatchQuery(entrant=a, opponent=b), everything),
    )


def _cells(table: HeadToHead) -> list[list[Cell | None]]:
    return [
        [
            None if score is None or not games else Cell(Tally(name, games, score), expected)
            for name, games, score, expected in zip(table.names, *row, strict=True)
        ]
        for row in zip(table.games, table.scores, table.expected, strict=True)
    ]


def _lead(snapshot: Snapshot, one: int, other: int) -> tuple[float, float] | None:
    """In Elo, with half of its 95% interval. None if no chain of games links the two."""
    ratings = snapshot.ratings
    if one not in ratings.ids or other not in ratings.ids:
        return None
    lead, error = ratings.contrast([one], [other])
    return (lead * ratings.elo_per_mu, Z_95 * error * ratings.elo_per_mu) if math.isfinite(error) else None


def _sureness(pair: tuple[Record, Record]) -> float:
    """The gap between two scores against one opponent, in units of its margin."""
    ours, theirs = (record.tally for record in pair)
    return abs(ours.score - theirs.score) / math.hypot(ours.margin, theirs.margin)
