"""A league's leaderboard, and its ratings by tag."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any, Final

import numpy as np
from fastapi import Query, Response
from pydantic import BaseModel, Field
from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session

from matchyard.errors import InvalidInputError
from matchyard.wire.guard import PickView, RunView
from matchyard.wire.matches import MatchQuery
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant
from matchyard_server.gates.champions import current_champion
from matchyard_server.guard.reports import guard_report
from matchyard_server.guard.watch import strengths, watch_on
from matchyard_server.leagues.models import League
from matchyard_server.leagues.referees import notices
from matchyard_server.matches.columns import unpack_json
from matchyard_server.matches.queries import scan
from matchyard_server.ratings.fitting import latest_snapshot
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.ratings.standings import standing_rows
from matchyard_server.web.breakdowns import TagRow, tag_rows
from matchyard_server.web.digests import digest
from matchyard_server.web.leaderboard import Leaderboard, Row, elo_axis, leaderboard_of, sorted_rows
from matchyard_server.web.runs import picks_of
from matchyard_server.web.visits import Visit, Visiting, page_router

ROWS_A_PAGE: Final = 50
OPEN_RUN_ROWS: Final = 10
RUNS_LEADING: Final = 3

router = page_router()


class Column(StrEnum):
    RATING = "rating"
    NAME = "name"
    GAMES = "games"
    FAULTS = "faults"
    OUTSIDERS = "outsiders"
    WORST = "worst"
    TREND = "trend"


class LeaderboardQuery(BaseModel):
    q: str = Field("", max_length=200)
    where: str = Field("", max_length=400)
    sort: Column = Column.RATING
    flip: bool = False
    open: str | None = None  # The run that shows its best checkpoints
    run: str | None = None  # List this run's checkpoints, and nothing else
    page: int = Field(1, ge=1)

    @property
    def descending(self) -> bool:
        return (self.sort == Column.NAME) == self.flip


@router.get("/leagues/{name}")
def leaderboard_page(name: str, query: Annotated[LeaderboardQuery, Query()], visit: Visiting) -> Response:
    league = visit.league(name)
    snapshot = latest_snapshot(visit.server, league.id)
    whole = leaderboard_of(visit.server, league.id)
    try:
        leaderboard, problem = leaderboard_of(visit.server, league.id, query.where), None
    except InvalidInputError as error:
        leaderboard, problem = whole, str(error)
    rows = _chosen_rows(leaderboard, query)
    rows = sorted_rows(rows, _sort_values(visit, snapshot, leaderboard, rows, query.sort), query.descending)
    pages = max(1, math.ceil(len(rows) / ROWS_A_PAGE))
    page = min(query.page, pages)
    rows = rows[(page - 1) * ROWS_A_PAGE :][:ROWS_A_PAGE]
    inner = [Row.of(standing) for standing in leaderboard.runs.get(query.open or "", [])[:OPEN_RUN_ROWS]]
    ids = [row.standing["id"] for row in rows + inner]
    report = guard_report(visit.server, snapshot, wait=False)
    return visit.render(
        "leaderboard.html",
        league=league,
        notices=notices(league),
        has_uploads=not all(entry.anchor for entry in snapshot.entrants.values()),
        entrants=len(whole.standings),
        query=query,
        problem=problem,
        filtered=bool(query.where.strip()) and not problem,
        examples=_example_conditions(visit.db, league),
        rows=rows,
        inner=inner,
        page=page,
        pages=pages,
        trend=leaderboard.trend,
        axis=elo_axis([row.standing for row in rows + inner]),
        strengths=dict(zip(ids, strengths(visit.server, snapshot, ids, wait=False), strict=True)),
        report=report,
        leading=_leading_runs(visit.server, whole, report.runs),
        champion=current_champion(visit.db, league.id),
        stopped=whole.stopped,
        building=whole.building,
        most_mb=visit.server.settings.max_upload_mb,
    )


@router.get("/leagues/{name}/tags")
def tags_page(name: str, visit: Visiting) -> Response:
    league = visit.league(name)
    return visit.render("tags.html", league=league, tags=digest(visit.server, league.id, _league_tags))


def _league_tags(server: Server, snapshot: Snapshot) -> list[TagRow]:
    entrants = select(Entrant.id, Entrant.tags).filter_by(league_id=snapshot.league_id)
    with server.reading() as db:
        tagged = db.connection().execute(entrants.where(cast(Entrant.tags, Text) != "[]"))
        return tag_rows(tagged, {standing["id"]: standing for standing in standing_rows(snapshot)})


def _leading_runs(
    server: Server, leaderboard: Leaderboard, runs: Sequence[RunView]
) -> list[tuple[RunView, PickView | None]]:
    """Those that had a checkpoint last, each with its pick."""
    newest = {run: max(one["id"] for one in checkpoints) for run, checkpoints in leaderboard.runs.items()}
    leading = sorted((run for run in runs if run.name in newest), key=lambda run: -newest[run.name])[
        :RUNS_LEADING
    ]
    picks = picks_of(server, leaderboard.snapshot.league_id, *(run.name for run in leading))
    return [(run, picks.get(run.name)) for run in leading]


def _chosen_rows(leaderboard: Leaderboard, query: LeaderboardQuery) -> list[Row]:
    rows = leaderboard.rows if query.run is None else list(map(Row.of, leaderboard.runs.get(query.run, [])))
    if not (text := query.q.strip().casefold()):
        return rows
    found = [row for row in rows if text in row.name.casefold()]
    # A search for a step looks inside the runs.
    return found or [
        Row.of(one) for one in leaderboard.standings if query.run is None and text in one["name"].casefold()
    ]


def _sort_values(
    visit: Visit, snapshot: Snapshot, leaderboard: Leaderboard, rows: Sequence[Row], column: Column
) -> list[Any]:
    if column in (Column.OUTSIDERS, Column.WORST):
        # A `Strength` for each of thousands of rows would take longer than the rest of the page.
        measured = watch_on(visit.server, snapshot).strengths(snapshot, wait=False)
        figures = (
            measured.strengths.outsider_score
            if column == Column.OUTSIDERS
            else measured.strengths.worst_score
        )
        known = ~np.isnan(figures)
        by_id = dict(zip(measured.snapshot.ratings.ids[known].tolist(), figures[known].tolist(), strict=True))
        return [by_id.get(row.standing["id"]) for row in rows]
    value = {
        Column.RATING: lambda row: -row.standing["rank"],
        Column.NAME: lambda row: row.name.casefold(),
        Column.GAMES: lambda row: row.games,
        Column.FAULTS: lambda row: row.fault_rate,
        Column.TREND: lambda row: (trend := leaderboard.trend(row)) and trend.change,
    }[column]
    return list(map(value, rows))


def _example_conditions(db: Session, league: League) -> list[str]:
    """From the facts of the newest matches."""
    for batch, _ in scan(db, league, MatchQuery()):
        return [
            f"{name}={column[-1]}"
            for name, column in unpack_json(batch.facts).items()
            if column[-1] is not None
        ]
    return []
