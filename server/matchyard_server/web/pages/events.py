"""Server-sent events that tell a page when to load itself again. They carry nothing else."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from enum import StrEnum
from typing import Final

from fastapi import Request, Response
from sse_starlette import EventSourceResponse
from starlette.concurrency import run_in_threadpool

from matchyard.errors import NotFoundError
from matchyard_server.accounts.dependencies import identify
from matchyard_server.accounts.models import User
from matchyard_server.context import Server
from matchyard_server.dependencies import App
from matchyard_server.leagues.service import find_league
from matchyard_server.web.visits import page_router

LEAST_PAUSE_S: Final = 1.0
CLOCK_S: Final = 1.0  # After that pause

router = page_router()


class Follow(StrEnum):
    RESULTS = "results"
    CLOCK = "clock"  # For work that moves no rating, such as a gate or the queue


@router.get("/events")
async def events(
    request: Request,
    server: App,
    follow: Follow | None = None,
    league: str | None = None,
    user: str | None = None,
) -> Response:
    """For a page of this `league` that was shown to this `user`. "gone" says that it may be shown no more."""
    return EventSourceResponse(_events(request, server, follow, league, user))


async def _events(
    request: Request, server: Server, follow: Follow | None, league: str | None, user: str | None
) -> AsyncIterator[str]:
    async def check() -> int | None:
        visitor = await identify(server, request)
        if (visitor and visitor.name) != user:
            raise NotFoundError("The sign-in has ended.")
        return await run_in_threadpool(_league_id, server, league, visitor) if league else None

    with suppress(NotFoundError), server.signals.subscribe(await check()) as changed:
        changed.set()  # Covers whatever changed between rendering the page and subscribing.
        while True:
            await asyncio.sleep(LEAST_PAUSE_S)
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), CLOCK_S)
            await check()
            is_due = follow == Follow.CLOCK or (follow == Follow.RESULTS and changed.is_set())
            changed.clear()
            if is_due:
                yield "changed"
    yield "gone"


def _league_id(server: Server, name: str, visitor: User | None) -> int:
    with server.reading() as db:
        return find_league(db, name, visitor).id
