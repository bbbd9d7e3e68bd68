"""How a command finds the server that `matchyard up` started on this machine."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_state_path

from matchyard.errors import MachineError


class NoServerError(MachineError):
    """No server was named, and none was started here."""


def find_server(url: str | None = None, token: str | None = None) -> tuple[str, str | None]:
    """The URL and token to use: those given, else the environment's, else the local server's."""
    url = url or os.environ.get("MATCHYARD_URL")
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
    draft = record.with_suffix(".part")
    draft.write_text(json.dumps({"url": url, "token_file": str(token_file.absolute())}))
    draft.replace(record)
    try:
        yield
    finally:
        record.unlink(missing_ok=True)


def _local_servers() -> Iterator[tuple[str, Path]]:
    """Newest first."""
    for record in sorted(_records().glob("*.json"), key=lambda path: -path.stat().st_mtime_ns):
        try:
            os.kill(int(record.stem), 0)
        except (ProcessLookupError, PermissionError):
            continue  # It was killed, and something else may have its port by now.
        server = json.loads(record.read_text())
        yield server["url"], Path(server["token_file"])


def _records() -> Path:
    return user_state_path("matchyard") / "servers"
