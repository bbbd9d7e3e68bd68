"""Uploaded files, stored under their SHA-256."""

import hashlib
import os
import shutil
from pathlib import Path
from typing import IO, Final
from uuid import uuid4

from matchyard.errors import InvalidInputError, MachineError, NotFoundError, TooLargeError
from matchyard.wire.common import StoredFile
from matchyard_server.context import Server
from matchyard_server.settings import MB

FOLDER: Final = "artifacts"
PARTIAL: Final = ".part"


class ArtifactStore:
    def __init__(self, server: Server) -> None:
        self._settings = server.settings
        self._folder = server.settings.data / FOLDER
        self._folder.mkdir(mode=0o700, exist_ok=True)
        for leftover in self._folder.glob(f"*{PARTIAL}"):
            leftover.unlink()

    def path(self, sha256: str) -> Path:
        path = self._folder / sha256
        if not path.is_file():
            raise NotFoundError(f"No file with the SHA-256 {sha256} has been uploaded.")
        return path

    def identify(self, file: IO[bytes]) -> StoredFile:
        """Check a file's size and hash it, without storing it."""
        size = file.seek(0, os.SEEK_END)
        if size > self._settings.max_upload_mb * MB:
            raise TooLargeError(f"The file is larger than the limit of {self._settings.max_upload_mb} MB.")
        if not size:
            raise InvalidInputError("The file is empty.")
        file.seek(0)
        return StoredFile(sha256=hashlib.file_digest(file, "sha256").hexdigest(), size=size)  # type: ignore[call-overload]

    def add(self, file: IO[bytes], identity: StoredFile) -> None:
        """The file appears whole or not at all."""
        target = self._folder / identity.sha256
        if target.exists():
            return
        if shutil.disk_usage(self._folder).free - identity.size < self._settings.min_free_disk_mb * MB:
            raise MachineError("The server's disk is full, so the upload was not stored.")
        file.seek(0)
        partial = self._folder / f"{uuid4()}{PARTIAL}"
        try:
            with partial.open("wb") as copy:
                shutil.copyfileobj(file, copy, MB)
                copy.flush()
                os.fsync(copy.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
