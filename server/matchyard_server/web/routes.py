"""Serves the pages and their files."""

from typing import Final

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from matchyard.viewer import page as viewer
from matchyard_server.web.pages import (
    accounts,
    comparisons,
    entrants,
    events,
    gates,
    leagues,
    matches,
    runs,
    status,
)

PAGES: Final = (leagues, runs, comparisons, entrants, matches, gates, status, accounts, events)


def install_pages(app: FastAPI) -> None:
    for module in PAGES:
        app.include_router(module.router)
    app.mount("/static/plotly", StaticFiles(packages=[("plotly", "package_data")]))
    app.mount("/static/viewer", StaticFiles(directory=viewer.STATIC))
    app.mount("/static", StaticFiles(packages=[("matchyard_server.web", "static")]))
