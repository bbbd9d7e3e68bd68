"""Puts the features together as one web application."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from matchyard.wire.common import API_PREFIX, Refusal
from matchyard_server.accounts.service import provide_first_tokens
from matchyard_server.context import Server
from matchyard_server.db import migrate
from matchyard_server.doorkeeper import Doorkeeper
from matchyard_server.features import Feature, discover_features
from matchyard_server.refusals import EXPECTED_ERRORS, refusal
from matchyard_server.settings import ServerSettings


def create_app(settings: ServerSettings | None = None, features: Sequence[Feature] | None = None) -> FastAPI:
    """Also migrates the database and provides the first tokens. The loops run while the app does."""
    settings = settings or ServerSettings()
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    server = Server(settings, discover_features() if features is None else features)
    migrate(server.engine)
    provide_first_tokens(server)

    @asynccontextmanager
    async def running(_app: FastAPI) -> AsyncIterator[None]:
        server.start()
        try:
            yield
        finally:
            server.stop()

    app = FastAPIOffline(  # FastAPI's own pages would load their scripts from a CDN.
        title="Matchyard",
        version=version("matchyard"),
        lifespan=running,
        redoc_url=None,
        exception_handlers=dict.fromkeys(EXPECTED_ERRORS, refusal),
    )
    app.state.server = server
    for feature in server.features:
        for router in feature.routers:
            app.include_router(router, prefix=API_PREFIX, responses={"4XX": {"model": Refusal}})
    app.add_middleware(Doorkeeper, server=server)
    for feature in server.features:
        if feature.install:
            feature.install(app)
    return app
