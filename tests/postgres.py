"""A PostgreSQL cluster of the tests' own, on a free port."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from tests.support import free_port, wait_until


class Postgres:
    """Use it in a `with`. Unless it is `durable`, it skips what only a power cut would need."""

    def __init__(self, durable=False):
        self._programs = _find_programs()
        self.port, self.process = free_port(), None
        self.url = f"postgresql://matchyard@127.0.0.1:{self.port}/postgres"
        self._flags = [] if durable else ["-F", "--full_page_writes=off", "--autovacuum=off"]
        # PostgreSQL refuses to run as root, and nobody else can enter pytest's folders.
        self._user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="matchyard-postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user["user"])
        command = [self._programs / "initdb", "-D", ".", "-U", "matchyard", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(
            [*command, "--no-locale"], cwd=self._folder, check=True, capture_output=True, **self._user
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(60)
        shutil.rmtree(self._folder)

    def start(self):
        """Also after a kill. It refuses to start until the last of its old processes has gone."""
        self.process = None
        wait_until(self._is_ready)

    def _is_ready(self):
        if self.process is None or self.process.poll() is not None:
            command = [
                self._programs / "postgres",
                "-D",
                ".",
                "-p",
                str(self.port),
                "-h",
                "127.0.0.1",
                "-k",
                "",
            ]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            self.process = subprocess.Popen([*command, *self._flags], cwd=self._folder, **quiet, **self._user)
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True


def _find_programs():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    if not any(found):
        pytest.skip("needs PostgreSQL")
    return Path([*filter(None, found)][-1]).parent


@pytest.fixture(scope="session")
def postgresql():
    with Postgres() as cluster:
        yield cluster
