"""Times a feature through one interface at each size, with its memory, and prints them all as one table."""

import re
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support import MATCHYARD

SIZES = ("Small", "Usual", "Tenfold")
WATCH_EVERY_S = 0.02


class Cell(NamedTuple):
    first_s: float
    again_s: float | None
    megabytes: float

    def __str__(self) -> str:
        again = "" if self.again_s is None else f" ({_duration(self.again_s)})"
        return f"{_duration(self.first_s)}{again}, {self.megabytes:,.0f} MB"


class Table:
    """Memory is the peak of the largest process at work: the command, or one of `watched`."""

    def __init__(self, only: str = "") -> None:
        self.watched: Sequence[psutil.Process] = ()
        self._only = re.compile(only, re.IGNORECASE)
        self._rows = defaultdict[tuple[str, str], list[Cell]](list)
        self.command_mb = 0.0

    def wants(self, feature: str) -> bool:
        return bool(self._only.search(feature))

    def time(self, feature: str, interface: str, action: Callable[[], object], repeats: int = 0) -> None:
        """Fill the row's next size. With `repeats`, also give the quickest of that many more calls."""
        if not self.wants(feature):
            return
        for process in self.watched:
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # Resets its peak
        self.command_mb, seconds = 0.0, []
        for _ in range(1 + repeats):
            started = time.perf_counter()
            action()
            seconds.append(time.perf_counter() - started)
        megabytes = max([self.command_mb, *(peak_mb(process.pid) for process in self.watched)])
        cell = Cell(seconds[0], min(seconds[1:], default=None), megabytes)
        self._rows[feature, interface].append(cell)
        print(f"  {feature}, {interface}: {cell}", flush=True)

    def command(
        self, *arguments: object, env: dict[str, str], cwd: Path | None = None, expect: int = 0
    ) -> None:
        """Run `matchyard`, and note its memory."""
        with tempfile.TemporaryFile("w+") as output:
            words = [*MATCHYARD, *map(str, arguments)]
            process, ended = (
                subprocess.Popen(words, env=env, cwd=cwd, stdout=output, stderr=output),
                threading.Event(),
            )
            watcher = threading.Thread(target=self._watch, args=(process.pid, ended))
            watcher.start()
            process.wait()
            ended.set()
            watcher.join()
            output.seek(0)
            assert process.returncode == expect, output.read()[-2000:]

    def markdown(self) -> str:
        lines = [f"| Feature | Interface | {' | '.join(SIZES)} | Growth |", "| --- " * (3 + len(SIZES)) + "|"]
        previous = None
        for (feature, interface), cells in self._rows.items():
            shown = [*map(str, cells), *[""] * (len(SIZES) - len(cells))]
            growth = f"{cells[-1].first_s / cells[-2].first_s:.1f}" if len(cells) == len(SIZES) else ""
            lines.append(f"| {' | '.join([feature * (feature != previous), interface, *shown, growth])} |")
            previous = feature
        return "\n".join(lines)

    def _watch(self, pid: int, ended: threading.Event) -> None:
        while not ended.wait(WATCH_EVERY_S):
            self.command_mb = max(self.command_mb, peak_mb(pid))


def peak_mb(pid: int) -> float:
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) / 1024
    return 0.0  # It has ended.


def _duration(seconds: float) -> str:
    return f"{1000 * seconds:.0f} ms" if seconds < 0.1 else f"{seconds:.{1 + (seconds < 1)}f} s"
