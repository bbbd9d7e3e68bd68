"""What routes ask FastAPI for. Those that need no query are coroutines, which saves a trip to a thread."""

from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from typing import Annotated, Any, Final, Protocol, TypeVar

from fastapi import Depends, Path, Query, Request
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session
from starlette.concurrency import run_in_threadpool

from matchyard.wire.common import MAX_ID, MAX_PAGE_SIZE, MAX_WAIT_S, Page
from matchyard_server.context import Server

DEFAULT_PAGE_SIZE: Final = 100


class _Ending(Protocol):
    @property
    def done(self) -> bool: ...


Item = TypeVar("Item")
Task = TypeVar("Task", bound=_Ending)


async def _server(request: Request) -> Server:
    server: Server = request.app.state.server
    return server


async def _open_db(request: Request) -> AsyncIterator[Session]:
    with request.app.state.server.reading() as db:
        yield db


App = Annotated[Server, Depends(_server)]
Db = Annotated[Session, Depends(_open_db, scope="function")]


PathId = Annotated[int, Path(ge=0, le=MAX_ID)]
Cursor = Annotated[int | None, Query(ge=0, le=MAX_ID, description="The `next` of the page before")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)]
WaitSeconds = Annotated[float, Query(ge=0, le=MAX_WAIT_S, description="How long to wait for the end")]


def page_of(
    db: Session,
    query: Select[Any],
    key: InstrumentedAttribute[int],
    view: Callable[[Any], Item],
    cursor: int | None,
    limit: int,
) -> Page[Item]:
    """One page of a query's rows, in the order of their ids."""
    rows: Sequence[Any] = db.scalars(query.where(key > (cursor or 0)).order_by(key).limit(limit + 1)).all()
    following = rows[limit - 1].id if len(rows) > limit else None
    return Page(items=[view(row) for row in rows[:limit]], next=following)


async def view_at_end(
    server: Server,
    topic: Hashable,
    find: Callable[[Session], Task],
    view: Callable[[Session, Task], Item],
    wait_s: float,
) -> Item:
    """Show something once it is done, or as it stands after `wait_s`. Its end is signalled on `topic`."""

    def is_done() -> bool:
        with server.reading() as db:
            return find(db).done

    def show() -> Item:
        with server.reading() as db:
            return view(db, find(db))

    if wait_s:
        await server.signals.until(topic, is_done, bool, wait_s)
    return await run_in_threadpool(show)
