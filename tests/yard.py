"""A real Matchyard for tests and benchmarks: `matchyard up` on a free port and a temporary folder."""

import os
import signal
import subprocess
from contextlib import suppress

import httpx
import psutil
import pytest

from matchyard.client import Client
from matchyard_cli.supervisor.claims import is_alive

from tests.support import MATCHYARD, free_port, run_matchyard, wait_until


class Supervised:
    """A command that runs until it is stopped. What it prints goes to `log`."""

    def __init__(self, command, log, env=None):
        self.log = log
        self._command = [*map(str, command)]
        self._env = os.environ | (env or {})
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, error_type, *_):
        self.stop()
        if error_type:
            print(self.log.read_text()[-5000:])

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self._command, env=self._env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def family(self):
        """Every process that it has started, directly or not."""
        return psutil.Process(self.process.pid).children(recursive=True)

    def children(self, module):
        """The live children that run `matchyard_server` or `matchyard_workers`."""
        found = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                if module in child.cmdline():
                    found.append(child)
        return found


def still_running(processes):
    return [process for process in processes if process.is_running() and is_alive(process.pid)]


class Yard(Supervised):
    """Use it in a `with`. `flags` go to the command, and `env` holds settings such as MATCHYARD_JOB_S."""

    def __init__(self, folder, *flags, workers=1, command="up", env=None):
        self.data, self.port = folder / "data", free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = None
        crew = (
            []
            if command == "server"
            else ["--workers", workers, *(() if "--nice" in flags else ("--nice", 0))]
        )
        folder.mkdir(parents=True, exist_ok=True)
        super().__init__(
            [*MATCHYARD, command, "--data", self.data, "--port", self.port, *crew, *flags],
            folder / "yard.log",
            {"XDG_STATE_HOME": str(folder / "state"), **(env or {})},
        )

    def start(self):
        super().start()
        try:
            wait_until(self._is_ready)
        except BaseException:
            self.process.kill()
            raise
        self.token = (self.data / "admin.token").read_text().strip()
        self.client = self.client or Client(self.url, self.token, patience_s=120)

    @property
    def env(self):
        """Points a command at this server, as its admin."""
        return {"MATCHYARD_URL": self.url, "MATCHYARD_TOKEN": self.token}

    def run(self, *arguments, env=None, **options):
        """`run_matchyard`, against this server."""
        return run_matchyard(*arguments, env=self.env | (env or {}), **options)

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz", verify=False, trust_env=False).is_success


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    """One yard with one worker for a whole module, so give each test a league of its own."""
    with Yard(tmp_path_factory.mktemp("yard")) as running:
        yield running
