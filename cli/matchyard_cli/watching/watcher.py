"""Follows a folder, and uploads its checkpoints."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import watchfiles

from matchyard.client import Client
from matchyard.client.connection import UnreachableError
from matchyard.client.discovery import NoServerError
from matchyard.client.entrants import Upload
from matchyard.errors import InvalidInputError, MachineError, TooLargeError
from matchyard.wire.common import MAX_ID
from matchyard.wire.entrants import PLAYABLE, EntrantChange, EntrantDraft, EntrantView, Status
from matchyard_cli.terminal import remark, say
from matchyard_cli.watching.files import (
    is_log,
    is_open_for_writing,
    is_temporary,
    looks_whole,
    may_be_notes,
    step_of,
)

TICK_MS: Final = 500
RESCAN_S: Final = 5.0  # Network folders report no changes
# How long a file must stay unchanged, by whether it looks whole. One that never does is sent in the
# end, so that the league shows what is wrong with it.
QUIET_S: Final = {True: 0.0, None: 2.0, False: 60.0}
NOTES_WAIT_S: Final = 10.0  # For weights to follow a file that may be only notes on them
FOLLOWED: Final = 4  # Of the newest checkpoints, until each is placed


@dataclass
class _File:
    stamp: tuple[int, int]  # Size and time of change
    due: float  # When to look at it next
    unchanged_since: float
    may_be_notes: bool
    done: bool = False


class Watcher:
    _client: Client  # Once `run` has found the server

    def __init__(self, league: str, draft: EntrantDraft, folder: Path, pattern: str) -> None:
        if not folder.is_dir():
            raise InvalidInputError(f"There is no folder at {folder}.")
        if Path(pattern).is_absolute() or not Path(pattern).name:
            raise InvalidInputError(f"The pattern must name files within the folder, not {pattern!r}.")
        self._league, self._draft = league, draft
        self._folder, self._pattern = folder, pattern
        self._files: dict[Path, _File] = {}
        self._vanished: set[Path] = set()  # Gone before their turn came, and not yet reported
        self._file_of_step: dict[int, Path] = {}
        self._newest_of_step: dict[int | None, EntrantView] = {}
        self._unretired = defaultdict[int | None, list[EntrantView]](list)  # By step
        self._replacements: set[int] = set()  # Ids of new versions, until each has built or failed to
        self._unplaced: dict[int, int] = {}  # Entrants' ids, by step

    def run(self, connect: Callable[[], AbstractContextManager[Client]], once: bool = False) -> None:
        self._scan()
        if not self._files:
            self._explain_emptiness(once)
        waiting = False
        while True:
            try:
                # Connect afresh each time: a local server's address and token are known only while it runs.
                with connect() as self._client:
                    self._recall_entrants()
                    return self._upload_all() if once else self._follow()
            except (NoServerError, UnreachableError) as error:
                if once:
                    raise
                if not waiting:
                    remark(f"Waiting for the server. {error}")
                waiting = True
            time.sleep(RESCAN_S)
            self._scan()

    def _recall_entrants(self) -> None:
        entered = [one for one in self._client.entrants(self._league, self._draft.run) if not one.candidate]
        self._newest_of_step = {entrant.step: entrant for entrant in entered}
        self._unretired.clear()
        for entrant in entered:
            if not entrant.retired:
                self._unretired[entrant.step].append(entrant)

    def _upload_all(self) -> None:
        while self._upload_ready():
            time.sleep(TICK_MS / 1000)
            self._scan()
        while self._retire_replaced():
            time.sleep(TICK_MS / 1000)
        if self._replacements:
            remark(
                "Watch again later to retire the earlier versions: their replacements cannot be built now."
            )

    def _follow(self) -> None:
        remark(f"Watching {self._folder / self._pattern} for the run {self._draft.run}. Ctrl-C stops.")
        scanned_at = 0.0
        events = watchfiles.watch(
            self._folder,
            watch_filter=None,
            debounce=200,
            step=10,
            rust_timeout=TICK_MS,
            yield_on_timeout=True,
        )
        for changes in events:
            if changes or time.monotonic() > scanned_at + RESCAN_S:
                self._scan()
                scanned_at = time.monotonic()
            try:
                self._upload_ready()
                self._retire_replaced()
                self._report_verdicts()
            except MachineError as error:
                remark(f"{error} Trying again.")
                time.sleep(RESCAN_S)

    def _explain_emptiness(self, once: bool) -> None:
        """A folder of other files most likely holds checkpoints that the pattern misses."""
        problem = f"No file in {self._folder} matches {self._pattern}."
        others = (path.relative_to(self._folder) for path in self._folder.rglob("*") if _is_candidate(path))
        if other := next((path for path in others if step_of(path) is not None), None):
            problem += f" To take files such as {other}, "
            if self._draft.runtime or other.suffix.lower() == ".onnx":
                problem += f"give --glob '{'**/' * (len(other.parts) > 1)}*{other.suffix}'."
            else:
                problem += "name the --runtime that plays them."
        if once and other:
            raise InvalidInputError(problem)
        if once or other:
            remark(problem)

    def _scan(self) -> None:
        now, found = time.monotonic(), {}
        for path in self._folder.glob(self._pattern):
            with suppress(FileNotFoundError):
                if _is_candidate(path):
                    known, stamp = self._files.get(path), _stamp(path)
                    if known is None or known.stamp != stamp:
                        known = _File(stamp, now, now, may_be_notes(path, stamp[0]))
                    found[path] = known
        self._vanished |= {path for path, file in self._files.items() if not (file.done or path in found)}
        self._files = found

    def _upload_ready(self) -> bool:
        """Returns whether any file is still waiting."""
        if self._vanished:
            self._report_losses()
        waiting = [(self._step(path), path, file) for path, file in self._files.items() if not file.done]
        # Of a step's files the largest goes first: notes saved beside the weights are smaller.
        waiting.sort(key=lambda item: (item[0] or 0, -item[2].stamp[0], item[1]))
        if len(waiting) > FOLLOWED:  # The newest's verdict should not wait for a backlog.
            newest = max(step or 0 for step, *_ in waiting)
            waiting.sort(key=lambda item: item[0] != newest)
        weights = self._suffixes_of_weights() if any(file.may_be_notes for *_, file in waiting) else set()
        for step, path, file in waiting:
            try:
                if file.may_be_notes and weights and path.suffix not in weights:
                    self._skip(
                        path, file, "It looks like notes on the weights. If it is not, choose it with --glob."
                    )
                elif time.monotonic() >= file.due:
                    self._try_upload(path, step, file)
            except FileNotFoundError:
                continue  # The trainer has cleared it away, as the next scan will find.
            except (TooLargeError, PermissionError) as error:
                self._skip(path, file, str(error))
        return not all(file.done for file in self._files.values())

    def _report_losses(self) -> None:
        """Nothing is lost if its step was entered before, or if the file was only renamed."""
        safe = {None, *self._newest_of_step, *map(self._step, self._files)}
        for path in sorted(self._vanished):
            if self._step(path) not in safe:
                remark(f"{path.relative_to(self._folder)} was deleted before it could be uploaded.")
        self._vanished.clear()

    def _suffixes_of_weights(self) -> set[str]:
        others = (path for path, file in self._files.items() if not file.may_be_notes)
        return {path.suffix for path in others if self._step(path) is not None}

    def _try_upload(self, path: Path, step: int | None, file: _File) -> None:
        if step is None or step > MAX_ID:
            return self._skip(path, file, "Its name holds no step.")
        if (rival := self._claim(step, path, file)) != path:
            clash = f"{rival.relative_to(self._folder)} has the same step, {step}."
            return self._skip(path, file, f"{clash} Choose between them with --glob.")
        if is_open_for_writing(path):
            return None
        content = path.read_bytes()
        if _stamp(path) != file.stamp:
            return self._scan()
        file.due = file.unchanged_since + QUIET_S[looks_whole(path, content)]
        if self._may_precede_weights(path, file):
            file.due = max(file.due, file.unchanged_since + NOTES_WAIT_S)
        if time.monotonic() < file.due:
            return None
        if not content:
            return self._skip(path, file, "It is empty.")
        entrant = self._newest_of_step.get(step)
        if entrant is None or entrant.sha256 != hashlib.sha256(content).hexdigest():
            entrant = self._upload(Upload(path.name, content), step)
        if self._versions_before(entrant):  # Also if the watch that sent it was stopped before it had built
            self._replacements.add(entrant.id)
        file.done = True
        return None

    def _may_precede_weights(self, path: Path, file: _File) -> bool:
        """Until the run has a checkpoint, only the pattern can tell what its weights look like."""
        is_fresh = time.time() - file.stamp[1] / 1e9 < NOTES_WAIT_S
        is_known = self._newest_of_step or Path(self._pattern).suffix == path.suffix
        return file.may_be_notes and is_fresh and not is_known

    def _claim(self, step: int, path: Path, file: _File) -> Path:
        """The file that stands for this step. Weights displace notes, and a larger file one not yet sent."""
        holder = self._files.get(self._file_of_step.setdefault(step, path))
        if (
            holder is None
            or (holder.may_be_notes and not file.may_be_notes)
            or (not holder.done and holder.stamp[0] < file.stamp[0])
        ):
            self._file_of_step[step] = path
        return self._file_of_step[step]

    def _upload(self, upload: Upload, step: int) -> EntrantView:
        entrant = self._client.submit(self._league, upload, self._draft.model_copy(update={"step": step}))
        self._unretired[entrant.step].append(entrant)
        self._newest_of_step[step] = entrant
        self._unplaced = dict(sorted((self._unplaced | {step: entrant.id}).items())[-FOLLOWED:])
        say(f"Entered {entrant.name} from {upload.filename}.")
        return entrant

    def _retire_replaced(self) -> bool:
        """A bad overwrite must not cost a step its good version. Returns whether a build is on its way."""
        building = False
        for entrant_id in sorted(self._replacements):
            progress = self._client.progress(self._league, entrant_id)
            entrant = progress.entrant
            if entrant.status in (Status.BUILDING, Status.STALLED):
                building |= not (progress.blocked or progress.waiting_for)
                continue
            if entrant.status in PLAYABLE and not entrant.retired:
                for earlier in self._versions_before(entrant):
                    retired = self._client.change_entrant(earlier.id, EntrantChange(retired=True))
                    self._unretired[earlier.step].remove(earlier)
                    say(f"Retired {retired.name}, now that version {entrant.version} has built.")
            else:
                remark(f"{entrant.name} cannot play, so no earlier version of it is retired.")
            self._replacements.remove(entrant_id)
        return building

    def _versions_before(self, entrant: EntrantView) -> list[EntrantView]:
        return [one for one in self._unretired[entrant.step] if one.version < entrant.version]

    def _report_verdicts(self) -> None:
        for step, entrant_id in list(self._unplaced.items()):
            progress = self._client.progress(self._league, entrant_id)
            if progress.entrant.status == Status.PLACED or progress.blocked:
                say(progress.summary())
                del self._unplaced[step]

    def _skip(self, path: Path, file: _File, reason: str) -> None:
        file.done = True
        remark(f"Skipping {path.relative_to(self._folder)}. {reason}")

    def _step(self, path: Path) -> int | None:
        return step_of(path.relative_to(self._folder))


def _is_candidate(path: Path) -> bool:
    return path.is_file() and not (is_temporary(path) or is_log(path))


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
