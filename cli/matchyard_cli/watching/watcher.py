"""Follows a folder, and uploads its checkpoints."""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import watchfiles

from matchyard.client import Client
from matchyard.client.entrants import Upload
from matchyard.errors import InvalidInputError, MachineError, TooLargeError
from matchyard.wire.common import MAX_ID
from matchyard.wire.entrants import EntrantChange, EntrantDraft, Status
from matchyard_cli.terminal import remark, say
from matchyard_cli.watching.files import is_open_for_writing, is_temporary, looks_whole, step_of

TICK_MS: Final = 500
RESCAN_S: Final = 5.0  # Network folders report no changes
# How long a file must stay unchanged, by whether it looks whole. One that never does is sent in the
# end, so that the league shows what is wrong with it.
QUIET_S: Final = {True: 0.0, None: 2.0, False: 60.0}
FOLLOWED: Final = 4  # Of the newest uploads, until each is placed


@dataclass
class _File:
    stamp: tuple[int, int]  # Size and time of change
    due: float  # When to look at it next
    unchanged_since: float
    done: bool = False
    entrant_id: int | None = None


class Watcher:
    def __init__(self, client: Client, league: str, draft: EntrantDraft, folder: Path, pattern: str) -> None:
        if not folder.is_dir():
            raise InvalidInputError(f"There is no folder at {folder}.")
        if Path(pattern).is_absolute() or not Path(pattern).name:
            raise InvalidInputError(f"The pattern must name files within the folder, not {pattern!r}.")
        self._client, self._league, self._draft = client, league, draft
        self._folder, self._pattern = folder, pattern
        self._files: dict[Path, _File] = {}
        self._file_of_step: dict[int, Path] = {}
        self._on_server = {(entrant.step, entrant.sha256) for entrant in client.entrants(league, draft.run)}
        self._unplaced: list[int] = []

    def run(self, once: bool = False) -> None:
        self._scan()
        if once:
            while self._upload_ready():
                time.sleep(TICK_MS / 1000)
                self._scan()
            return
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
                self._report_verdicts()
            except MachineError as error:
                remark(f"{error} Trying again.")
                time.sleep(RESCAN_S)

    def _scan(self) -> None:
        now, found = time.monotonic(), {}
        for path in self._folder.glob(self._pattern):
            with suppress(FileNotFoundError):
                if path.is_file() and not is_temporary(path):
                    known, stamp = self._files.get(path), _stamp(path)
                    changed = _File(stamp, now, now, entrant_id=known.entrant_id if known else None)
                    found[path] = known if known and known.stamp == stamp else changed
        self._files = found

    def _upload_ready(self) -> bool:
        """Returns whether any file is still waiting."""
        waiting = [(self._step(path), path) for path, file in self._files.items() if not file.done]
        for step, path in sorted(waiting, key=lambda item: (item[0] or 0, item[1])):
            file = self._files[path]
            try:
                if time.monotonic() >= file.due:
                    self._try_upload(path, step, file)
            except FileNotFoundError:
                file.done = True  # The trainer has cleared it away.
            except (TooLargeError, PermissionError) as error:
                self._skip(path, str(error))
        return not all(file.done for file in self._files.values())

    def _try_upload(self, path: Path, step: int | None, file: _File) -> None:
        if step is None or step > MAX_ID:
            return self._skip(path, "Its name holds no step.")
        if (rival := self._file_of_step.get(step, path)) != path and rival in self._files:
            return self._skip(path, f"{rival.name} has the same step. Choose between them with --glob.")
        if is_open_for_writing(path):
            return None
        content = path.read_bytes()
        if _stamp(path) != file.stamp:
            return self._scan()
        file.due = file.unchanged_since + QUIET_S[looks_whole(path, content)]
        if time.monotonic() < file.due:
            return None
        if not content:
            return self._skip(path, "It is empty.")
        if (step, hashlib.sha256(content).hexdigest()) not in self._on_server:
            self._upload(Upload(path.name, content), step, file)
        self._file_of_step[step], file.done = path, True
        return None

    def _upload(self, upload: Upload, step: int, file: _File) -> None:
        entrant = self._client.submit(self._league, upload, self._draft.model_copy(update={"step": step}))
        if file.entrant_id not in (None, entrant.id):  # What was sent before may have been half of this.
            self._client.change_entrant(file.entrant_id or 0, EntrantChange(retired=True))
        file.entrant_id = entrant.id
        self._unplaced = [*self._unplaced, entrant.id][-FOLLOWED:]
        say(f"Entered {entrant.name} from {upload.filename}.")

    def _report_verdicts(self) -> None:
        for entrant_id in list(self._unplaced):
            progress = self._client.progress(self._league, entrant_id)
            if progress.entrant.status == Status.PLACED or progress.blocked:
                say(progress.summary())
                self._unplaced.remove(entrant_id)

    def _step(self, path: Path) -> int | None:
        return step_of(path.relative_to(self._folder))

    def _skip(self, path: Path, reason: str) -> None:
        self._files[path].done = True
        remark(f"Skipping {path.name}. {reason}")


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
