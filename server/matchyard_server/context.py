"""The running server: what its routes, job sources and loops share."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeAlias, TypeVar, cast

from sqlalchemy.orm import Session

from matchyard.errors import NotFoundError
from matchyard_server.background import LeagueLoopThread, LoopThread, Signals
from matchyard_server.db import AFTER_COMMIT, BEFORE_COMMIT, open_engine
from matchyard_server.settings import ServerSettings

Part = TypeVar("Part")
# Each returns the seconds until it should run again by itself, if ever.
Step: TypeAlias = Callable[["Server"], float | None]
LeagueStep: TypeAlias = Callable[["Server", int], float | None]


class DeletedError(NotFoundError):
    """The league is gone, so its background work ends."""


class Server:
    """One process serves a database. It keeps nothing in memory that it cannot read back from there."""

    def __init__(self, settings: ServerSettings) -> None:
        self.settings = settings
        self.engine = open_engine(settings)
        # To end a transaction that only read, psycopg would drop all of the connection's prepared statements.
        is_sqlite = self.engine.dialect.name == "sqlite"
        self.reader = (
            self.engine if is_sqlite else self.engine.execution_options(isolation_level="AUTOCOMMIT")
        )
        self.signals = Signals()
        self._write_lock = threading.RLock()
        self._writer: Session | None = None
        self._parts: dict[object, Any] = {}
        self._parts_lock = threading.RLock()
        self._loops: dict[Step, LoopThread] = {}
        self._league_loops: dict[LeagueStep, LeagueLoopThread] = {}

    def reading(self) -> Session:
        """A session to use in a `with`. Each query sees all that was committed before it."""
        return Session(self.reader, expire_on_commit=False)

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[Session]:
        """A transaction that commits at the end of the block. A nested one joins the outer.

        Writers take turns, so what one reads cannot change before it commits. SQLite allows no more
        than that anyway, and its own way of waiting is to sleep and try again.

        One that is not `durable` does not wait for SQLite's disk, so a power cut may undo it. That suits
        jobs and their results, which are then simply played again.
        """
        with self._write_lock:
            if self._writer is not None:
                yield self._writer
                return
            try:
                with Session(self.engine, expire_on_commit=False) as db:
                    self._writer = db
                    if self.engine.dialect.name == "sqlite":
                        db.connection().exec_driver_sql(
                            f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}"
                        )
                    yield db
                    for write, items in db.info.pop(BEFORE_COMMIT, {}).items():
                        write(db, items)
                    db.commit()
            finally:
                self._writer = None
            for action in db.info.get(AFTER_COMMIT, ()):
                action()

    def part(self, create: Callable[["Server"], Part]) -> Part:
        """This server's one instance of a class, made on first use: the place for a feature's caches."""
        if create not in self._parts:
            with self._parts_lock:
                if create not in self._parts:
                    self._parts[create] = create(self)
        return cast(Part, self._parts[create])

    def add_loop(self, step: Step, share: float = 1.0) -> None:
        self._loops[step] = LoopThread(step.__name__, partial(step, self), share)

    def add_league_loop(self, step: LeagueStep, share: float = 1.0) -> None:
        """It runs for a league after each change to it."""
        self._league_loops[step] = LeagueLoopThread(step.__name__, partial(self._visit, step), share)

    def _visit(self, step: LeagueStep, league_id: int) -> float | None:
        with suppress(DeletedError):
            return step(self, league_id)
        return None

    def wake(self, step: Step) -> None:
        if step in self._loops:  # A server that only fills a database has none.
            self._loops[step].wake()

    def wake_for_league(self, league_id: int, *steps: LeagueStep) -> None:
        """Those named, or else every league loop."""
        for step in steps or self._league_loops:
            self._league_loops[step].wake_for(league_id)

    @contextmanager
    def running_loops(self) -> Iterator[None]:
        threads = [*self._loops.values(), *self._league_loops.values()]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            for thread in threads:
                thread.stop()
            for thread in threads:
                thread.join()
            self.engine.dispose()
