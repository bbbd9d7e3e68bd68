"""A clock that does not charge a bot for a busy machine.

A reply within the limit by the wall is always in time. Past that, the bot is waited for while it has used
less CPU than the limit and is either runnable or has only lost time queueing for a core.
"""

import math
import time
from typing import Final

from matchyard_arena.sandbox import groups

MAX_STRETCH: Final = 20  # Of the limit, leaving out the time spent queueing for a core
MAX_STRETCH_WITH_QUEUEING: Final = 200
MIN_CHECK_INTERVAL_S: Final = 0.002
REAPED_ROUNDING_S: Final = 0.01  # The kernel gives the time of children that are gone in steps of this size.
# Finding a group's processes can cost as much as fifty quick turns, so it is done after slow ones, or seldom.
LIMITS_BETWEEN_SURVEYS: Final = 2
SLOW_SHARE: Final = 0.2
STALE_SHARE: Final = 0.01  # Within this share of the limit, quick turns go by one reading of the CPU time.
# A bot may be searching until a deadline if it takes these shares of its time, by the wall and by its CPU.
THINKING_SHARE: Final = 0.3
WORKING_SHARE: Final = 0.04


class FairClock:
    def __init__(self, group: int, *, metered: bool = False) -> None:
        """A `metered` clock can say what each turn has cost."""
        self._stale_share = 0.0 if metered else STALE_SHARE
        self.stretched_out = False  # Whether the machine was so busy that we gave up on a turn
        self.core_wait_s = 0.0
        self._group = group
        self.members = [group]
        self._reaped_cpu_s = self._reaped_before_s = self._most_cpu_s = 0.0
        self._waits_s: dict[str, float] = {}
        self._surveyed_at = self._read_at = -math.inf
        self._turns = 0
        self._limit_s = self._cpu_before_s = self._waited_s = self._asked_at = self._sent_at = 0.0
        self._allowed_s = self._thought_s = self._worked_s = self._first_wait_s = 0.0

    def start(self, limit_s: float) -> None:
        """Call before sending the input. The first turn includes starting up."""
        self._limit_s, now = limit_s, time.monotonic()
        if self._turns and now - self._read_at > limit_s * self._stale_share:
            if now - self._surveyed_at >= limit_s * LIMITS_BETWEEN_SURVEYS:
                self._survey()
            if self._turns == 1:
                self._first_wait_s = self.core_wait_s
            self._cpu_before_s, self._waited_s = self._cpu_s(), self.core_wait_s
            self._reaped_before_s = self._reaped_cpu_s
            self._read_at = now = time.monotonic()
        self._turns += 1
        self._asked_at = now

    def sent(self) -> None:
        """We may lose the core ourselves while sending, so the deadline counts from here."""
        self._sent_at = time.monotonic()

    def remaining_s(self) -> float:
        """How long to wait before asking again. Zero: the bot is out of time unless it has just written."""
        elapsed = time.monotonic() - self._sent_at
        if elapsed < self._limit_s:
            return self._limit_s - elapsed
        if self.spent():
            return 0.0
        if elapsed - self._queued_s() < self._limit_s or self.is_busy():
            return max(MIN_CHECK_INTERVAL_S, min(self._limit_s - self._used_s(), self._limit_s / 10))
        return 0.0

    def charge(self, cpu_s: float) -> None:
        """Count work that the bot has caused us in this turn as its own."""
        self._cpu_before_s -= cpu_s

    def is_busy(self) -> bool:
        return any(map(groups.is_runnable, self.members))

    def spent(self) -> bool:
        """Whether the bot has used all its CPU time, or all our patience."""
        self._survey()
        if self._used_s() >= self._limit_s:
            return True
        elapsed = time.monotonic() - self._sent_at
        self.stretched_out = elapsed >= MAX_STRETCH_WITH_QUEUEING * self._limit_s
        return self.stretched_out or elapsed - self._queued_s() >= MAX_STRETCH * self._limit_s

    def stop(self) -> bool:
        """Call when the reply is complete. Returns whether it was in time."""
        elapsed = time.monotonic() - self._asked_at
        if self._turns > 1:
            self._thought_s += elapsed
            self._allowed_s += self._limit_s
            if elapsed <= self._limit_s * SLOW_SHARE:
                return True
        if elapsed > self._limit_s:
            self._survey()
        used_s = self._used_s()
        self._worked_s += used_s if self._turns > 1 else 0.0
        self._surveyed_at = -math.inf
        return min(elapsed, used_s) <= self._limit_s

    def charged_s(self) -> float:
        """After a turn: its time by the wall or its CPU time, whichever is less."""
        elapsed = time.monotonic() - self._asked_at
        if elapsed > MIN_CHECK_INTERVAL_S:
            self._survey()
        return max(0.0, min(elapsed, self._used_s()))

    def starvation(self) -> float:
        """The share of its thinking time that a bot which uses its time spent without a core."""
        if self.stretched_out:
            return 1.0
        if (
            self._thought_s <= self._allowed_s * THINKING_SHARE
            or self._worked_s <= self._allowed_s * WORKING_SHARE
        ):
            return 0.0
        return (self.core_wait_s - self._first_wait_s) / self._thought_s

    def forget_starvation(self) -> None:
        """For a process that goes on to another match."""
        self.stretched_out, self._first_wait_s = False, self.core_wait_s
        self._allowed_s = self._thought_s = self._worked_s = 0.0

    def _queued_s(self) -> float:
        return self.core_wait_s - self._waited_s

    def _used_s(self) -> float:
        used_s = self._cpu_s() - self._cpu_before_s
        return used_s - REAPED_ROUNDING_S if self._reaped_cpu_s > self._reaped_before_s else used_s

    def _cpu_s(self) -> float:
        readings = list(map(groups.cpu_s, self.members))
        if not all(readings):  # One has ended since the survey, and its time has passed to its parent.
            self._survey()
            readings = list(map(groups.cpu_s, self.members))
        # Time that is missed as it changes hands would be charged to the next turn.
        self._most_cpu_s = max(self._most_cpu_s, self._reaped_cpu_s + sum(readings))
        return self._most_cpu_s

    def _survey(self) -> None:
        self.members = groups.members(self._group) or self.members
        self._reaped_cpu_s = sum(groups.usage(pid).reaped_cpu_s for pid in self.members)
        waits = {thread: wait for pid in self.members for thread, wait in groups.core_waits_s(pid).items()}
        # Threads queue side by side, so the group has lost only as much as the unluckiest.
        self.core_wait_s += max(
            (wait - self._waits_s.get(thread, 0) for thread, wait in waits.items()), default=0
        )
        self._waits_s = waits
        self._surveyed_at = time.monotonic()
