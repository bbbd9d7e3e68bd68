"""Uploaded files, stored under their SHA-256."""

import hashlib
import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Final, NamedTuple
from uuid import uuid4

from matchyard.errors import InvalidInputError, MachineError, NotFoundError, TooLargeError
from matchyard_server.context import Server
from matchyard_server.settings import MB

FOLDER: Final = "artifacts"
PARTIAL: Final = ".part"


class Received(NamedTuple):
    sha256: str
    size: int
    keep: Callable[[], object]  # Makes it appear in the store, whole and at once


class ArtifactStore:
    def __init__(self, server: Server) -> None:
        self._settings = server.settings
        self._folder = server.settings.data / FOLDER
        self._folder.mkdir(mode=0o700, exist_ok=True)
        for leftover in self._folder.glob(f"*{PARTIAL}"):
            leftover.unlink()
        self._lock = threading.Lock()
        self._backups = 0
        self._unwanted: set[Path] = set()

    def path(self, sha256: str) -> Path:
        path = self._folder / sha256
        if not path.is_file():
            raise NotFoundError(f"No file with the SHA-256 {sha256} has been uploaded.")
        return path

    @contextmanager
    def receiving(self, file: IO[bytes]) -> Iterator[Received]:
        """Copy a file to the disk, which is slow. It is gone after the block, unless it was kept."""
        size = file.seek(0, os.SEEK_END)
        if size > self._settings.max_upload_mb * MB:
            raise TooLargeError(f"The file is larger than the limit of {self._settings.max_upload_mb} MB.")
        if not size:
            raise InvalidInputError("The file is empty.")
        file.seek(0)
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        partial, target = self._folder / f"{uuid4()}{PARTIAL}", self._folder / sha256
        try:
            self._copy(file, size, partial)  # Even if it is there now: it may be deleted before `keep`.
            yield Received(sha256, size, keep=lambda: self._keep(partial, target))
        finally:
            partial.unlink(missing_ok=True)

    def discard(self, hashes: Iterable[str]) -> None:
        """Delete these files, once no backup is being made."""
        with self._lock:
            self._unwanted.update(self._folder / sha256 for sha256 in hashes)
            while self._unwanted and not self._backups:
                self._unwanted.pop().unlink(missing_ok=True)

    @contextmanager
    def backing_up(self) -> Iterator[None]:
        with self._lock:
            self._backups += 1
        try:
            yield
        finally:
            with self._lock:
                self._backups -= 1
            self.discard(())

    def _keep(self, partial: Path, target: Path) -> None:
        with self._lock:
            self._unwanted.discard(target)
            partial.replace(target)
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(folder)  # Or a power cut could undo the renaming.
        finally:
            os.close(folder)

    def _copy(self, file: IO[bytes], size: int, path: Path) -> None:
        if shutil.disk_usage(self._folder).free - size < self._settings.min_free_disk_mb * MB:
            raise MachineError("The server's disk is full, so the upload was not stored.")
        file.seek(0)
        with path.open("wb") as copy:
            shutil.copyfileobj(file, copy, MB)
            copy.flush()
            os.fsync(copy.fileno())
