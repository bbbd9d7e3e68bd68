"""Serves the pages and their files."""

from typing import Final

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from matchyard.viewer import page as viewer
from matchyard_server.web.pages import (
    accounts,
    comparisons,
    entrant_forms,
    entrants,
    events,
    gates,
    leaderboards,
    leagues,
    managing,
    matches,
    run_comparisons,
    runs,
    status,
)
from matchyard_server.web.visits import refuse

PAGES: Final = (
    leagues,
    leaderboards,
    runs,
    run_comparisons,
    comparisons,
    entrants,
    entrant_forms,
    matches,
    gates,
    managing,
    status,
    accounts,
    events,
)


def install_pages(app: FastAPI) -> None:
    app.add_exception_handler(HTTPException, refuse)
    for module in PAGES:
        app.include_router(module.router)
    app.mount("/static/plotly", StaticFiles(packages=[("plotly", "package_data")]))
    app.mount("/static/viewer", StaticFiles(directory=viewer.STATIC))
    app.mount("/static", StaticFiles(packages=[("matchyard_server.web", "static")]))
