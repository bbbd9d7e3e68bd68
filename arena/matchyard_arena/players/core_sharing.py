"""Keeps a match of quick programs on one core.

Left alone, the kernel wakes each bot on an idle core, which costs as much as the rest of a quick turn. Bots
that think gain nothing by it and must be free to leave a busy core, so the first slow turn ends the sharing.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Final

from matchyard_arena.sandbox import libc

QUICK_TURN_S: Final = 0.001
QUICK_TURNS_TO_SHARE: Final = 4


class CoreSharing:
    def __init__(self) -> None:
        self._quick_turns = 0
        self._pids: list[int] = []
        self._usual_cores: set[int] = set()

    def note_turn(self, seconds: float, find_pids: Callable[[], list[int]]) -> None:
        if seconds > QUICK_TURN_S:
            self.end()
            return
        self._quick_turns += 1
        if self._quick_turns == QUICK_TURNS_TO_SHARE and sys.platform == "linux":
            self._usual_cores, self._pids = os.sched_getaffinity(0), find_pids()
            core = {libc.call("sched_getcpu")}
            for pid in (0, *self._pids):
                with suppress(OSError):
                    os.sched_setaffinity(pid, core)

    def end(self) -> None:
        self._quick_turns = 0
        if self._usual_cores:
            os.sched_setaffinity(0, self._usual_cores)
        while self._pids:
            with suppress(
                OSError
            ):  # It may be gone. Threads that it has started since have inherited the core.
                for thread in Path(f"/proc/{self._pids.pop()}/task").iterdir():
                    os.sched_setaffinity(int(thread.name), self._usual_cores)
        self._usual_cores = set()
