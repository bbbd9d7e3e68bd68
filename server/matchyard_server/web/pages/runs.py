"""A training run: its verdict, the checkpoint to submit, and the curves behind them."""

from typing import Final

from fastapi import Response
from sqlalchemy import select

from matchyard.errors import NotFoundError
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import entrant_view, may_read_source
from matchyard_server.guard.reports import guard_report
from matchyard_server.ratings.fitting import latest_snapshot
from matchyard_server.web.charts import run_charts
from matchyard_server.web.leaderboard import leaderboard_of
from matchyard_server.web.runs import curves_of, picks_of
from matchyard_server.web.visits import Visiting, page_router

STOPPED_SHOWN: Final = 2

router = page_router()


@router.get("/leagues/{league_name}/run")
def run_page(league_name: str, name: str, visit: Visiting) -> Response:
    league = visit.league(league_name)
    checkpoints = select(Entrant).filter_by(league_id=league.id, run=name)
    newest = visit.db.scalar(checkpoints.order_by(Entrant.step.desc()).limit(1))
    if newest is None:
        raise NotFoundError(f"The league {league.name} has no run named {name!r}.")
    snapshot = latest_snapshot(visit.server, league.id)
    report = guard_report(visit.server, snapshot, wait=False)
    findings = [finding for finding in report.findings if finding.run == name]
    run = next((run for run in report.runs if run.name == name), None)
    chosen = picks_of(visit.server, league.id, name).get(name)
    curves = curves_of(visit.server, league.id, name).get(name) if chosen else None
    picked = [chosen.by_mean.id, chosen.by_worst_case.id] if chosen else []
    entrants = visit.db.scalars(checkpoints.where(Entrant.id.in_(picked)))
    stopped = [entry.id for entry in leaderboard_of(visit.server, league.id).stopped if entry.run == name]
    return visit.render(
        "run.html",
        league=league,
        newest=newest,
        run=run,
        has_rivals=len(report.runs) > 1,
        findings=findings,
        suspicions=[suspicion for suspicion in report.suspicions if suspicion.run == name],
        pick=chosen,
        stopped=[
            entrant_view(one, visit.user)
            for one in visit.db.scalars(
                checkpoints.where(Entrant.id.in_(stopped[:STOPPED_SHOWN])).order_by(Entrant.id.desc())
            )
        ],
        stopped_count=len(stopped),
        downloadable={
            entrant.id for entrant in entrants if entrant.sha256 and may_read_source(visit.user, entrant)
        },
        charts=run_charts(curves, run, findings, chosen) if curves and run else {},
    )
