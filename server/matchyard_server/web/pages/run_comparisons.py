"""Runs side by side: their curves on one chart, and the hyperparameters that differ."""

from typing import Annotated, Final

from fastapi import Query, Response
from sqlalchemy import func, select

from matchyard.errors import InvalidInputError
from matchyard.wire.guard import RunCurves
from matchyard.wire.runs import choose_runs, differing_hyperparameters
from matchyard_server.entrants.models import Entrant
from matchyard_server.guard.reports import guard_report
from matchyard_server.ratings.fitting import latest_snapshot
from matchyard_server.runs.service import list_runs
from matchyard_server.web.charts import Chart, Line
from matchyard_server.web.leaderboard import STOPPED
from matchyard_server.web.runs import curves_of, picks_of
from matchyard_server.web.visits import Visiting, page_router

SHOWN_AT_FIRST: Final = 8  # As many as there are colours
MOST_SHOWN: Final = 48

router = page_router()


@router.get("/leagues/{league_name}/runs")
def runs_page(
    league_name: str, visit: Visiting, run: Annotated[list[str] | None, Query()] = None
) -> Response:
    league = visit.league(league_name)
    runs = list_runs(visit.db, league, visit.user)
    newest_first = (
        select(Entrant.run)
        .where(Entrant.league_id == league.id, Entrant.run.in_([one.name for one in runs]))
        .group_by(Entrant.run)
        .order_by(func.max(Entrant.id).desc())
    )
    chosen = choose_runs(runs, run or sorted(map(str, visit.db.scalars(newest_first.limit(SHOWN_AT_FIRST)))))
    if run and len(chosen) > MOST_SHOWN:
        raise InvalidInputError(f"Choose at most {MOST_SHOWN} runs to compare.")
    names = tuple(one.name for one in chosen)
    picks = picks_of(visit.server, league.id, *names)
    curves = list(curves_of(visit.server, league.id, *picks).values())
    snapshot = latest_snapshot(visit.server, league.id)
    report = guard_report(visit.server, snapshot, wait=False)
    playing = {entry.run for entry in snapshot.entrants.values() if entry.status not in STOPPED}
    return visit.render(
        "runs.html",
        league=league,
        runs=runs,
        chosen=chosen,
        names=names,
        picks=picks,
        verdicts={one.name: one.verdict for one in report.runs},
        stopped={entry.run for entry in snapshot.entrants.values()} - playing,
        differing=differing_hyperparameters(chosen),
        rating=_chart(curves, "elo", "Elo", ",.0f"),
        outsiders=_chart(curves, "outsider_score", "Score", ".1~%"),
    )


def _chart(runs: list[RunCurves], figure: str, y_title: str, y_format: str) -> Chart | None:
    """Every run has a line, even an empty one, so that it has the same colour on each chart."""
    steps = sorted({step for run in runs for step in run.steps})
    by_step = [dict(zip(run.steps, getattr(run, figure), strict=True)) for run in runs]
    if all(value is None for values in by_step for value in values.values()):
        return None
    lines = [Line(run.run, list(map(values.get, steps))) for run, values in zip(runs, by_step, strict=True)]
    return Chart(steps, lines, "Step", y_title, y_format)
