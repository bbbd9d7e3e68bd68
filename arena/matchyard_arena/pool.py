"""Spreads fixtures over several cores, in long-lived processes that each have an arena of their own."""

import atexit
import math
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Final, Self, TypeAlias

from matchyard.errors import MachineError
from matchyard.results import Fixture, MatchResult
from matchyard_arena.arena import Arena
from matchyard_arena.bots import Bot, Referee
from matchyard_arena.progress import Progress
from matchyard_arena.sandbox.messages import MEBIBYTE

# It is sent to other processes, so it must pickle: for example `partial(Arena.referee, setup=setup)`.
OpenReferee: TypeAlias = Callable[[Arena], Referee]

CHUNK_S: Final = 0.25
MAX_BATCHED_CHUNK: Final = 4096
CHUNKS_IN_FLIGHT_PER_JOB: Final = 4

_worker_referee: Referee


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def sensible_jobs(bots: Sequence[Bot], games: int, batch_size: int) -> int:
    """As many cores as are worth the second that each takes to start."""
    worth_a_core = 1  # A program that uses its time takes ten seconds a match.
    if all(bot.kind.batched for bot in bots):
        # A network's time follows its size, and two batches of one under a MiB take about that second.
        mebibytes = max(bot.batched_weights_bytes for bot in bots) // MEBIBYTE
        worth_a_core = max(2 * batch_size // max(mebibytes, 1), 2)
    return max(1, min(usable_cores(), games // worth_a_core))


class RefereePool:
    """A referee that plays on `jobs` cores. With one job, or one match, it plays in this process."""

    def __init__(self, arena: Arena, open_referee: OpenReferee, jobs: int) -> None:
        self._arena, self._open_referee, self._jobs = arena, open_referee, jobs
        self._own_referee: Referee | None = None
        self._executor: ProcessPoolExecutor | None = None
        self._lifeline: Connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self.close(abandon=error_type is not None)

    def close(self, *, abandon: bool = False) -> None:
        """With `abandon`, matches under way are cut short."""
        if self._executor:
            if abandon:
                self._lifeline.close()
            self._executor.shutdown(cancel_futures=True)
            self._lifeline.close()
            self._executor = None

    def play(
        self, bots: Sequence[Bot], fixtures: Sequence[Fixture], progress: Progress | None = None
    ) -> list[MatchResult]:
        results: list[MatchResult] = []
        for chunk in self.stream(bots, fixtures):
            results += chunk
            if progress:
                progress(len(results))
        return results

    def stream(self, bots: Sequence[Bot], fixtures: Sequence[Fixture]) -> Iterator[list[MatchResult]]:
        """Yield the results in order, a few at a time."""
        batched = all(bot.kind.batched for bot in bots)
        share = len(fixtures) / self._jobs
        size, sent = math.ceil(share / (share // MAX_BATCHED_CHUNK + 1)) if batched else 1, 0
        parallel = self._jobs > 1 and len(fixtures) > 1
        flying: deque[Future[tuple[list[MatchResult], float]]] = deque()
        try:
            while sent < len(fixtures) or flying:
                while sent < len(fixtures) and len(flying) < (
                    self._jobs * CHUNKS_IN_FLIGHT_PER_JOB if parallel else 1
                ):
                    flying.append(self._submit(bots, fixtures[sent : sent + size], parallel=parallel))
                    sent += size
                results, match_s = flying.popleft().result()
                if not batched:  # Quick matches share the cost of a trip, but the last chunks stay small.
                    size = max(1, min(int(CHUNK_S / match_s), (len(fixtures) - sent) // (2 * self._jobs)))
                yield results
        except BrokenExecutor as error:
            self.close(abandon=True)
            raise MachineError("A process that was playing matches was killed.") from error
        finally:
            if flying:
                self.close(abandon=True)

    def _submit(
        self, bots: Sequence[Bot], fixtures: Sequence[Fixture], *, parallel: bool
    ) -> Future[tuple[list[MatchResult], float]]:
        if parallel:
            return self._started().submit(_play_in_worker, bots, fixtures)
        self._own_referee = self._own_referee or self._open_referee(self._arena)
        done = Future[tuple[list[MatchResult], float]]()
        done.set_result(_timed_play(self._own_referee, bots, fixtures))
        return done

    def _started(self) -> ProcessPoolExecutor:
        if self._executor is None:
            context = multiprocessing.get_context("spawn")
            far_end, self._lifeline = context.Pipe(duplex=False)
            arguments = (self._arena.twin(), self._open_referee, far_end)
            self._executor = ProcessPoolExecutor(self._jobs, context, _start_worker, arguments)
        return self._executor


def _start_worker(open_arena: Callable[[], Arena], open_referee: OpenReferee, lifeline: Connection) -> None:
    global _worker_referee
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    threading.Thread(target=_exit_with_parent, args=(lifeline,), daemon=True).start()
    arena = open_arena()
    atexit.register(arena.close)
    _worker_referee = open_referee(arena)


def _exit_with_parent(lifeline: Connection) -> None:
    with suppress(EOFError):
        lifeline.recv_bytes()
    os._exit(1)  # Our sandbox's launcher notices, and kills the bots.


def _play_in_worker(bots: Sequence[Bot], fixtures: Sequence[Fixture]) -> tuple[list[MatchResult], float]:
    return _timed_play(_worker_referee, bots, fixtures)


def _timed_play(
    referee: Referee, bots: Sequence[Bot], fixtures: Sequence[Fixture]
) -> tuple[list[MatchResult], float]:
    started = time.perf_counter()
    return referee.play(bots, fixtures), (time.perf_counter() - started) / len(fixtures)
