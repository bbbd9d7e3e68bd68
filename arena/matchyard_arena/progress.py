"""Lets a referee show, while turns advance, that its matches are still under way."""

import time
from collections.abc import Callable, Sized
from typing import Final, TypeAlias

# Is told how many matches are done, several times a second while turns advance. To cancel, raise from it.
Progress: TypeAlias = Callable[[int], None]
Tick: TypeAlias = Callable[[], None]

INTERVAL_S: Final = 0.2


def ticker(results: Sized, progress: Progress | None, keep_files: Callable[[], None]) -> Tick:
    """A function to call at every turn. Now and then it counts the `results`, and keeps the bots' files."""
    next_report = 0.0

    def tick() -> None:
        nonlocal next_report
        if time.monotonic() >= next_report:
            keep_files()
            if progress:
                progress(len(results))
            next_report = time.monotonic() + INTERVAL_S

    return tick
