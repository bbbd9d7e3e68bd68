"""What the sandbox and its launcher tell each other, as lines of JSON."""

import json
import socket
from typing import Any, Final, NamedTuple

MEBIBYTE: Final = 1024 * 1024
# Sent on a process's leash, so that it is watched less while paused. Closing the leash kills it.
PAUSE: Final = b"p"
RESUME: Final = b"r"
# Bots run under this group when each has a uid of its own. No account has either.
BOT_GID: Final = 2**30
UIDS_PER_SANDBOX: Final = 256


class Limits(NamedTuple):
    """For a command together with all its children."""

    memory_mb: int = 1024  # Resident
    processes: int = 128  # Threads count too
    disk_mb: int = 256  # On top of what its scratch folder starts with


class Request(NamedTuple):
    """A command to start. Its leash and its descriptors, from stdin upward, travel with it."""

    command: list[str]
    folder: str
    environment: dict[str, str]
    readable: list[str]
    limits: Limits


class Ending(NamedTuple):
    code: int  # The exit status, or minus the signal
    reason: str | None  # The limit that it was killed for passing

    def __str__(self) -> str:
        if self.reason:
            return self.reason
        return f"exited with status {self.code}" if self.code >= 0 else f"was killed by signal {-self.code}"


def encode(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"


def receive(channel: socket.socket, start: bytes = b"") -> Any:
    """The next message, or None if the other end is gone. Only one may be under way."""
    line = start
    while not line.endswith(b"\n"):
        try:
            more = channel.recv(1 << 16)
        except ConnectionResetError:
            return None
        if not more:
            return None
        line += more
    return json.loads(line)
