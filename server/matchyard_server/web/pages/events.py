"""Server-sent events that tell a page when to load itself again. They carry nothing else."""

import asyncio
from collections.abc import AsyncIterator
from typing import Final

from fastapi import Response
from sse_starlette import EventSourceResponse

from matchyard_server.background import Signals
from matchyard_server.web.visits import Visiting, page_router

LEAST_PAUSE_S: Final = 1.0
CLOCK_S: Final = 2.0

router = page_router()


@router.get("/leagues/{league}/events")
def league_events(league: str, visit: Visiting) -> Response:
    return EventSourceResponse(_changes(visit.server.signals, visit.league(league).id))


@router.get("/events")
async def clock_events() -> Response:
    """For pages about work that moves no rating, such as a gate or the queue."""
    return EventSourceResponse(_ticks())


async def _changes(signals: Signals, league_id: int) -> AsyncIterator[str]:
    with signals.subscribe(league_id) as changed:
        # The first event covers whatever changed between rendering the page and subscribing.
        while True:
            await asyncio.sleep(LEAST_PAUSE_S)
            changed.clear()
            yield "changed"
            await changed.wait()


async def _ticks() -> AsyncIterator[str]:
    while True:
        await asyncio.sleep(CLOCK_S)
        yield "tick"
