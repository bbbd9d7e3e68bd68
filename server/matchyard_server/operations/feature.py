from fastapi import FastAPI

from matchyard_server.features import Feature
from matchyard_server.operations.backups import remove_leftovers
from matchyard_server.operations.metrics import TimeRequests
from matchyard_server.operations.routes import probes, router


def install(app: FastAPI) -> None:
    remove_leftovers(app.state.server.settings.data)
    app.include_router(probes)
    app.add_middleware(TimeRequests, server=app.state.server)


FEATURE = Feature(routers=[router], install=install)
