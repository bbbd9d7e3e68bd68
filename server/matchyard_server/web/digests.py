"""Keeps what pages work out from a league's snapshot, and renews the dear ones in the background.

In a large league that is playing, every visit would meet a new snapshot. It gets the digest of one a
moment older instead, and the page loads itself again when the next is ready.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Final, TypeAlias, TypeVar, cast

from matchyard_server.context import Server
from matchyard_server.ratings.fitting import latest_snapshot
from matchyard_server.ratings.snapshot import Snapshot

CHEAP_S: Final = 0.01  # Of CPU. A digest that costs less is never served stale.
OLDEST_S: Final = 30.0
REST_PER_WORK: Final = 19  # Renewing takes a twentieth of a core at most.
KEPT: Final = 32

Value = TypeVar("Value")
Key: TypeAlias = tuple[int, Callable[..., Any], tuple[Hashable, ...]]


def digest(server: Server, league_id: int, work_out: Callable[..., Value], *arguments: Hashable) -> Value:
    """`work_out(server, snapshot, *arguments)` for the league's latest snapshot, or for a recent one."""
    return cast(Value, server.part(Digests).get((league_id, work_out, arguments)))


def renew_digests(server: Server) -> float | None:
    return server.part(Digests).renew_one()


@dataclass(frozen=True)
class _Digest:
    value: object
    revision: int
    voidings: int
    cost_s: float
    made_at: float


class Digests:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._lock = threading.Lock()
        self._kept = OrderedDict[Key, _Digest]()
        self._due = OrderedDict[Key, None]()
        self._rest_until = 0.0

    def get(self, key: Key) -> object:
        snapshot, kept = latest_snapshot(self._server, key[0]), self._kept.get(key)
        if kept and kept.voidings != snapshot.voidings:  # It may name what has been deleted.
            kept = None
        if kept and kept.revision >= snapshot.revision:
            return kept.value
        if kept is None or kept.cost_s < CHEAP_S or time.monotonic() - kept.made_at > OLDEST_S:
            return self._make(key, snapshot).value
        with self._lock:
            self._due[key] = None
        self._server.wake(renew_digests)
        return kept.value

    def renew_one(self) -> float | None:
        """Returns the seconds until the next is due."""
        if not self._due:
            return None
        if (rest_s := self._rest_until - time.monotonic()) > 0:
            return rest_s
        with self._lock:
            key, _ = self._due.popitem(last=False)
        renewed = self._make(key, latest_snapshot(self._server, key[0]))
        self._server.signals.notify(key[0])
        self._rest_until = time.monotonic() + REST_PER_WORK * renewed.cost_s
        return 0.0

    def _make(self, key: Key, snapshot: Snapshot) -> _Digest:
        _, work_out, arguments = key
        cpu_before = time.thread_time()
        value = work_out(self._server, snapshot, *arguments)
        made = _Digest(
            value, snapshot.revision, snapshot.voidings, time.thread_time() - cpu_before, time.monotonic()
        )
        with self._lock:
            self._kept[key] = made
            self._kept.move_to_end(key)
            if len(self._kept) > KEPT:
                self._kept.popitem(last=False)
        return made
