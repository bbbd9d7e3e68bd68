"""How a command finds the server that `matchyard up` started on this machine."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_state_path

from matchyard.errors import MachineError


class NoServerError(MachineError):
    """No server was named, and none was started here."""


def find_server(url: str | None = None, token: str | None = None) -> tuple[str, str | None]:
    """The URL and token to use: those given, else the environment's, else the local server's."""
    url = (url or os.environ.get("MATCHYARD_URL", "")).strip()
    token = (token or os.environ.get("MATCHYARD_TOKEN", "")).strip() or None
    if url and token:
        return url, token
    for local_url, token_file in _local_servers():
        # The local admin token goes to no server but its own.
        if not url or url.rstrip("/") == local_url:
            return local_url, token or token_file.read_text().strip()
    if not url:
        raise NoServerError("No server is running here. Start one with `matchyard up`, or set MATCHYARD_URL.")
    return url, None


@contextmanager
def announced(url: str, token_file: Path) -> Iterator[None]:
    """Record this process as a local server for the length of the block."""
    _records().mkdir(parents=True, exist_ok=True, mode=0o700)
    record = _records() / f"{os.getpid()}.json"
    with record.with_suffix(".part").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # Held for as long as this process lives, however it ends.
        json.dump({"url": url, "token_file": str(token_file.absolute())}, file)
        file.flush()
        record.with_suffix(".part").replace(record)
        try:
            yield
        finally:
            record.unlink(missing_ok=True)


def _local_servers() -> list[tuple[str, Path]]:
    """Newest first."""
    found = []
    for record in _records().glob("*.json"):
        with suppress(FileNotFoundError), record.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                server = json.load(file)
                found.append((record.stat().st_mtime_ns, server["url"], Path(server["token_file"])))
            else:
                record.unlink()  # Its server is gone, and something else may have the port by now.
    return [(url, token_file) for _, url, token_file in sorted(found, reverse=True)]


def _records() -> Path:
    return user_state_path("matchyard") / "servers"
