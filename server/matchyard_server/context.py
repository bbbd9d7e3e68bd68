"""The running server: what its routes, job sources and loops share."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from sqlalchemy.orm import Session

from matchyard_server.background import LoopThread, Signals
from matchyard_server.db import AFTER_COMMIT, BEFORE_COMMIT, open_engine
from matchyard_server.features import Feature, Loop
from matchyard_server.settings import ServerSettings

Part = TypeVar("Part")


class Server:
    """One process serves a database. It keeps nothing in memory that it cannot read back from there."""

    def __init__(self, settings: ServerSettings, features: Sequence[Feature]) -> None:
        self.settings = settings
        self.features = features
        self.sources = {source.kind: source for feature in features for source in feature.sources}
        self.engine = open_engine(settings)
        self.signals = Signals()
        self._write_lock = threading.RLock()
        self._writer: Session | None = None
        self._parts: dict[object, Any] = {}
        self._parts_lock = threading.RLock()
        self._loops = {
            step: LoopThread(step, self, feature.loop_share) for feature in features for step in feature.loops
        }

    def reading(self) -> Session:
        """A session to use in a `with`. Each query sees all that was committed before it."""
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that commits at the end of the block. A nested one joins the outer.

        Writers take turns, so what one reads cannot change before it commits. SQLite allows no more
        than that anyway, and its own way of waiting is to sleep and try again.
        """
        with self._write_lock:
            if self._writer is not None:
                yield self._writer
                return
            try:
                with self.reading() as db:
                    self._writer = db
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

    def emit(self, db: Session, event: object) -> None:
        """Call the event's listeners inside this transaction."""
        for feature in self.features:
            if listener := feature.listeners.get(type(event)):
                listener(self, db, event)

    def wake(self, loop: Loop) -> None:
        self._loops[loop].wake()

    def start(self) -> None:
        for thread in self._loops.values():
            thread.start()

    def stop(self) -> None:
        for thread in self._loops.values():
            thread.stop()
        for thread in self._loops.values():
            thread.join()
        self.engine.dispose()
