"""Lists the server's parts, and puts them together as one web application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Final

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from sqlalchemy import select

from matchyard.wire.common import API_PREFIX, Refusal
from matchyard_server.accounts import routes as accounts
from matchyard_server.accounts.service import provide_first_tokens
from matchyard_server.context import Server
from matchyard_server.db import migrate
from matchyard_server.doorkeeper import Doorkeeper
from matchyard_server.entrants import routes as entrants
from matchyard_server.exploits import routes as exploits
from matchyard_server.exploits.heats import Heats, plan_heats
from matchyard_server.gates import routes as gates
from matchyard_server.gates.machine import advance_gates
from matchyard_server.gates.source import GateBuilds, GateRounds
from matchyard_server.guard import routes as guard
from matchyard_server.guard.attacks import Attacks, HurriedAttacks, deal_attacks
from matchyard_server.guard.playoffs import Playoffs
from matchyard_server.guard.watch import keep_strengths, keep_watch
from matchyard_server.histories import routes as histories
from matchyard_server.ladder import routes as ladder
from matchyard_server.ladder.challenges import Challenges
from matchyard_server.ladder.queueing import AwaitedBuilds, BacklogBuilds
from matchyard_server.ladder.source import Ladder
from matchyard_server.ladder.statuses import rate_league
from matchyard_server.leaderboard import routes as leaderboard
from matchyard_server.leagues import routes as leagues
from matchyard_server.leagues.models import League
from matchyard_server.lifecycle import routes as lifecycle
from matchyard_server.matches import routes as matches
from matchyard_server.matches.blocks import write_blocks
from matchyard_server.matches.reruns import Reruns
from matchyard_server.operations import routes as operations
from matchyard_server.operations.backups import remove_leftovers
from matchyard_server.operations.metrics import TimeRequests
from matchyard_server.refusals import EXPECTED_ERRORS, refusal
from matchyard_server.runs import routes as runs
from matchyard_server.scheduling.orders import JobSources
from matchyard_server.scheduling.scheduler import schedule
from matchyard_server.settings import ServerSettings
from matchyard_server.uploads import routes as uploads
from matchyard_server.uploads.builds import Builds, CheckpointBuilds
from matchyard_server.web.digests import renew_digests
from matchyard_server.web.routes import install_pages
from matchyard_server.webhooks import routes as webhooks
from matchyard_server.webhooks.delivery import deliver_due
from matchyard_server.worker_api import routes as worker_api

ROUTERS: Final = (
    accounts.router,
    leagues.router,
    webhooks.router,
    entrants.router,
    matches.router,
    uploads.router,
    runs.router,
    guard.router,
    ladder.router,
    gates.router,
    exploits.router,
    histories.router,
    leaderboard.router,
    lifecycle.router,
    worker_api.router,
    worker_api.reports,
    operations.router,
)
# Among those of one priority, the earlier is served first.
JOB_SOURCES: Final = (
    Builds(),
    CheckpointBuilds(),
    Heats(),
    GateBuilds(),
    GateRounds(),
    Playoffs(),
    Reruns(),
    Challenges(),
    AwaitedBuilds(),
    Ladder(),
    BacklogBuilds(),
    Attacks(),
    HurriedAttacks(),
)


def create_app(settings: ServerSettings | None = None) -> FastAPI:
    """Also migrates the database and provides the first tokens. The loops run while the app does."""
    settings = settings or ServerSettings()
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    server = Server(settings)
    migrate(server.engine)
    provide_first_tokens(server)
    remove_leftovers(settings.data)
    server.part(JobSources).update({source.kind: source for source in JOB_SOURCES})
    _add_loops(server)

    @asynccontextmanager
    async def running(_app: FastAPI) -> AsyncIterator[None]:
        with server.running_loops():
            yield

    app = FastAPIOffline(  # FastAPI's own pages would load their scripts from a CDN.
        title="Matchyard",
        version=version("matchyard"),
        lifespan=running,
        redoc_url=None,
        exception_handlers=dict.fromkeys(EXPECTED_ERRORS, refusal),
    )
    app.state.server = server
    for router in ROUTERS:
        app.include_router(router, prefix=API_PREFIX, responses={"4XX": {"model": Refusal}})
    app.include_router(operations.probes)
    install_pages(app)
    app.add_middleware(Doorkeeper, server=server)
    app.add_middleware(TimeRequests, server=server)
    return app


def _add_loops(server: Server) -> None:
    """A share is of one core. A loop that would use more is run less often."""
    server.add_loop(schedule, share=0.4)
    server.add_loop(advance_gates)
    server.add_loop(plan_heats)
    server.add_loop(deal_attacks, share=0.1)
    server.add_loop(deliver_due)
    server.add_loop(renew_digests)
    server.add_loop(write_blocks, share=0.3)
    server.add_league_loop(rate_league, share=0.1)
    server.add_league_loop(keep_watch, share=0.05)
    server.add_league_loop(keep_strengths, share=0.05)
    with server.reading() as db:
        for league_id in db.scalars(select(League.id)):
            server.wake_for_league(league_id)
