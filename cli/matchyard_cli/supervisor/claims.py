"""What only one supervisor may have at a time: a data folder, a port, a worker's name."""

import errno
import fcntl
import itertools
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Final

import psutil
from platformdirs import user_state_path

from matchyard.errors import ConflictError, InvalidInputError

LINGERING_S: Final = 10.0


@contextmanager
def claim_data_folder(folder: Path) -> Iterator[int]:
    """Lock the folder. The lock lasts until every process that has the yielded descriptor is gone."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = (folder / "lock").open("a+")
    except OSError as error:
        raise InvalidInputError(f"Cannot keep data in {folder}: {error.strerror}.") from error
    with file:
        deadline = time.monotonic() + LINGERING_S
        while not _try_lock(file):
            holder = (folder / "lock").read_text()
            # The server of a supervisor that was killed takes a moment to follow it.
            if (holder.isdigit() and is_alive(int(holder))) or time.monotonic() > deadline:
                raise ConflictError(
                    f"Another Matchyard (process {holder}) is using {folder}. "
                    "Stop it, or choose another folder with --data."
                )
            time.sleep(0.05)
        file.truncate(0)
        print(os.getpid(), end="", file=file, flush=True)
        yield file.fileno()


def claim_port(host: str, port: int) -> int:
    """Check that the server will be able to listen. For port 0, choose a free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConflictError(f"Port {port} is taken. Choose another with --port.") from error
        raise InvalidInputError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error


@contextmanager
def claim_worker_name() -> Iterator[str]:
    """The first name that no running worker has. A worker that comes back thus replaces its old self."""
    folder = user_state_path("matchyard") / "workers"
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        with (folder / f"{number}.lock").open("w") as file:
            if _try_lock(file):
                yield f"worker-{number}"
                return


def is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
