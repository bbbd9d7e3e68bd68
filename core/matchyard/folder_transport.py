"""The embedded broker: a kombu transport with a folder for each queue and a file for each message.

kombu's own filesystem transport polls once a second and can read a half-written message. This one
writes and claims by renaming, and wakes a consumer through a named pipe, the queue's bell.
"""

import os
import select
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any, Final
from urllib.parse import quote

from kombu.transport import virtual
from kombu.utils.json import dumps, loads

MESSAGE_SUFFIX: Final = ".message"


class FolderQueue:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            os.mkfifo(folder / "bell", 0o600)
        # Opened for both, the pipe neither waits for its other end nor reports that it has closed.
        self.bell = os.open(folder / "bell", os.O_RDWR | os.O_NONBLOCK)

    def put(self, text: str) -> None:
        draft = self._folder / f"{time.time_ns():020}-{uuid.uuid4().hex}"
        try:
            draft.write_text(text)
            draft.rename(draft.with_suffix(MESSAGE_SUFFIX))
        finally:
            draft.unlink(missing_ok=True)
        with suppress(BlockingIOError):  # A full pipe is ringing already.
            os.write(self.bell, b"!")

    def take(self) -> str | None:
        """Remove the oldest message. Of several consumers, just one gets it."""
        # One ring for one message: the other rings must wake the other consumers.
        with suppress(BlockingIOError):
            os.read(self.bell, 1)
        for message in self.messages():
            try:
                claimed = message.rename(message.with_suffix(".claimed"))
            except FileNotFoundError:
                continue
            text = claimed.read_text()
            claimed.unlink()
            if text:  # A power cut can leave a file empty.
                return text
        return None

    def messages(self) -> list[Path]:
        return sorted(path for path in self._folder.iterdir() if path.suffix == MESSAGE_SUFFIX)

    def close(self) -> None:
        os.close(self.bell)


class FolderChannel(virtual.Channel):  # type: ignore[misc]
    def __init__(self, connection: Any, **options: Any) -> None:
        super().__init__(connection, **options)
        self._root = Path(connection.client.transport_options["folder"])
        self._root.mkdir(mode=0o700, exist_ok=True)
        self._queues: dict[str, FolderQueue] = {}

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        self._queue(queue).put(dumps(message))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        text = self._queue(queue).take()
        if text is None:
            raise Empty
        return loads(text)

    def _get_many(self, queues: Sequence[str], timeout: float | None = None) -> None:
        """Deliver a message, or sleep until there may be one. kombu then calls again."""
        for queue in queues:
            if (text := self._queue(queue).take()) is not None:
                self.connection._deliver(loads(text), queue)
                return
        select.select([self._queue(queue).bell for queue in queues], [], [], timeout)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._queue(queue).messages())

    def _purge(self, queue: str) -> int:
        return sum(1 for _ in iter(self._queue(queue).take, None))

    def close(self) -> None:
        super().close()
        while self._queues:
            self._queues.popitem()[1].close()

    def _queue(self, name: str) -> FolderQueue:
        if name not in self._queues:
            self._queues[name] = FolderQueue(self._root / f"{quote(name, safe='')}.queue")
        return self._queues[name]


class FolderTransport(virtual.Transport):  # type: ignore[misc]
    Channel = FolderChannel
    driver_type = driver_name = "filesystem"
    polling_interval = None  # The channel does the waiting.
