"""What every benchmark shares: clocks, peers' commands, and one way to print a figure."""

import os
import resource
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Timing:
    wall_s: float = 0.0
    cpu_s: float = 0.0


@contextmanager
def timed() -> Iterator[Timing]:
    """Time a block. Its CPU includes that of the child processes that were waited for in it."""
    timing = Timing()
    wall_before, cpu_before = time.perf_counter(), _cpu_s()
    yield timing
    timing.wall_s, timing.cpu_s = time.perf_counter() - wall_before, _cpu_s() - cpu_before


def _cpu_s() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def report(
    label: str, value: float, unit: str = "", *, at_least: float | None = None, at_most: float | None = None
) -> None:
    """Print a figure, and whether it meets its target if it has one."""
    verdict = ""
    if at_least is not None:
        verdict = f"target >= {at_least:,}: {'met' if value >= at_least else 'MISSED'}"
    elif at_most is not None:
        verdict = f"target <= {at_most:,}: {'met' if value <= at_most else 'MISSED'}"
    figure = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    print(f"  {label:<68} {figure:>11} {unit:<12} {verdict}".rstrip(), flush=True)


def peer_command(variable: str) -> list[str] | None:
    """The command that runs a peer, from the environment. Without it, say what is left out."""
    if command := os.environ.get(variable):
        return shlex.split(command)
    print(f"  ({variable} is not set, so that peer is left out)", flush=True)
    return None
