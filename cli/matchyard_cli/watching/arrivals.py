"""Follows a folder's series, and hands on each checkpoint once it is completely written."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from matchyard.errors import InvalidInputError
from matchyard.formats.companions import companions_of
from matchyard.runs.outbox import Checkpoint, files_of, stamp_of
from matchyard.runs.uploader import Uploader
from matchyard.wire.common import MAX_ID
from matchyard_cli.terminal import remark
from matchyard_cli.watching import files
from matchyard_cli.watching.series import MOST_SHOWN, Entry, Folder, Reading

NOTES_WAIT_S: Final = 10.0  # For weights to follow text that may be only notes on them
ONCE_PATIENCE_S: Final = 10.0  # For a checkpoint that is unfinished, and does not change


@dataclass
class _Sighting:
    stamp: str
    saved_ns: int  # When it began to appear
    unchanged_since: float
    offered: bool = False


class Arrivals:
    def __init__(self, folder: Folder, uploader: Uploader, period_ns: range, once: bool) -> None:
        """Only what was saved within `period_ns` counts. With `once`, only the steps that are there now."""
        self._folder, self._uploader, self._period_ns, self._once = folder, uploader, period_ns, once
        self._seen: dict[Entry, _Sighting] = {}
        self._passed: set[str] = set()
        self._advice: str | None = None
        self._parts: set[str] | None = None
        self._last_step, self._is_notes, self._told = MAX_ID, False, False
        for held in uploader.outbox.checkpoints():
            if held.saved_ns in period_ns:
                uploader.offer(held)

    @property
    def unfinished(self) -> bool:
        return not all(seen.offered for seen in self._seen.values())

    def look(self) -> None:
        reading = self._folder.read()
        before, self._seen = self._seen, {}
        for entry in (one for one in reading.entries if one.step <= self._last_step):
            with suppress(FileNotFoundError):
                self._sight(entry, before.get(entry))
        present = self._uploader.steps | {entry.step for entry in self._seen}
        for entry, seen in before.items():
            if entry.step not in present and not entry.paths[0].exists():
                self._uploader.give_up(_checkpoint(entry, seen), "It was deleted before it could be read.")
        self._is_notes = reading.is_notes
        if self._once and self._seen:
            self._last_step = max(entry.step for entry in self._seen)
        for entry, seen in self._seen.items():
            with suppress(FileNotFoundError):
                if not seen.offered and self._is_ready(entry, seen):
                    self._tell(reading, entry)
                    self._folder.settled_on, seen.offered = reading.pattern, True
                    self._parts = files.parts_of(entry)
                    self._uploader.offer(_checkpoint(entry, seen))
        if self._told:
            self._tell_passed(reading)
        elif not (self._seen or self._uploader.steps):
            self._advise(reading)

    def _sight(self, entry: Entry, known: _Sighting | None) -> None:
        parts = files_of(entry.paths)
        stamp, saved_ns = stamp_of(parts), max(one.stat().st_mtime_ns for one in parts or entry.paths)
        if known and known.stamp == stamp:
            self._seen[entry] = known
        elif saved_ns in self._period_ns:
            # A copy that keeps its time, as by `cp -p`, is dated back once it is written.
            began_ns = min(known.saved_ns, saved_ns) if known and not known.offered else saved_ns
            self._seen[entry] = _Sighting(stamp, began_ns, time.monotonic())

    def _is_ready(self, entry: Entry, seen: _Sighting) -> bool:
        quiet_s, age_s = time.monotonic() - seen.unchanged_since, time.time() - seen.saved_ns / 1e9
        try:
            needed_s = files.quiet_needed_s(entry, self._parts)
        except (InvalidInputError, PermissionError):
            return True  # The uploader will say what is wrong.
        if self._is_notes and not self._folder.settled_on and not self._once and age_s < NOTES_WAIT_S:
            return False
        if needed_s > files.BROKEN_S and quiet_s > (ONCE_PATIENCE_S if self._once else files.BROKEN_S):
            self._uploader.give_up(_checkpoint(entry, seen), _why_unfinished(entry.paths[0]))
            seen.offered = self._once
            return False
        return quiet_s >= (min(needed_s, ONCE_PATIENCE_S) if self._once else needed_s)

    def _tell(self, reading: Reading, first: Entry) -> None:
        if self._told:
            return
        self._told, steps = True, sorted({entry.step for entry in self._seen})
        span = (
            f"{len(steps):,} checkpoints, steps {steps[0]:,} to {steps[-1]:,}"
            if steps[1:]
            else f"step {steps[0]:,}"
        )
        path, *others = first.paths
        remark(f"Reading {self._folder.path} as {reading.pattern}{'/' * path.is_dir()}: {span}.")
        with suppress(InvalidInputError, OSError):
            if others := others or (companions_of(path) if path.is_file() else []):
                remark(f"{path.name} goes with {', '.join(other.name for other in others[:MOST_SHOWN])}.")

    def _tell_passed(self, reading: Reading) -> None:
        if new := [text for pattern, text in reading.passed.items() if pattern not in self._passed]:
            more = f", and {len(new) - 2 * MOST_SHOWN:,} more" * (len(new) > 2 * MOST_SHOWN)
            remark(f"Passing over {', '.join(new[: 2 * MOST_SHOWN])}{more}.")
            self._passed |= reading.passed.keys()

    def _advise(self, reading: Reading) -> None:
        advice = "No checkpoint was saved in that time." if reading.entries else self._folder.advice()
        if advice and self._once:
            raise InvalidInputError(advice)
        advice = advice or f"{self._folder.path} has no files yet."
        if advice != self._advice:
            remark(advice)
        self._advice = advice


def _checkpoint(entry: Entry, seen: _Sighting) -> Checkpoint:
    return Checkpoint(entry.step, seen.saved_ns, seen.stamp, entry.paths)


def _why_unfinished(path: Path) -> str:
    try:
        for file in files_of([path]):
            companions_of(file)
    except InvalidInputError as error:
        return str(error)
    return f"{path.name} is still open for writing."
