"""With no Docker engine, the compose file's own commands and settings are run as processes."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from matchyard.client import Client

from tests.postgres import Postgres
from tests.support import ROOT, free_port, need_program, wait_until
from tests.workers.conftest import NEVER_JUMPS, QUICK_START, small_league
from tests.yard import Supervised


def services_of(*files):
    command = [
        need_program("docker-compose"),
        *(f"--file={file}" for file in files),
        "config",
        "--format=json",
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert not done.stderr
    return json.loads(done.stdout)["services"]


def published(services):
    ports = [(name, port) for name, service in services.items() for port in service.get("ports", [])]
    return sorted(f"{name} {port['host_ip']}:{port['published']}" for name, port in ports)


@pytest.fixture(scope="module")
def services():
    return services_of("docker-compose.yml")


def test_only_the_web_port_is_published_and_on_loopback_unless_remote_workers_are_wanted(services):
    remote = services_of("docker-compose.yml", "docker-compose.remote.yml")

    assert published(services) == ["server 127.0.0.1:8000"]
    assert published(remote) == ["redis 0.0.0.0:6379", "server 0.0.0.0:8000"]
    assert "--requirepass" in remote["redis"]["command"][-1]


def test_a_worker_reaches_neither_the_data_nor_the_database(services):
    worker = services["worker"]

    assert {volume["source"] for volume in worker["volumes"]} == {"cache", "worker-secret"}
    assert not worker["networks"].keys() & services["postgres"]["networks"].keys()
    assert "\nUSER matchyard\n" in (ROOT / "Dockerfile").read_text()


class Stack(ExitStack):
    """Moves each service's folders into `folder`, and its host and port to loopback."""

    def __init__(self, services, folder, postgres_port):
        super().__init__()
        self.services, self.folder, self.web_port = services, folder, free_port()
        redis_port = free_port()
        self.changes = {
            "$$": "$",
            "/secrets/": f"{folder}/secrets/",
            "/data": f"{folder}/data",
            "/tmp/heartbeat": f"{folder}/heartbeat",
            "postgres:5432": f"127.0.0.1:{postgres_port}",
            "redis:6379": f"127.0.0.1:{redis_port}",
            "server:8000": f"127.0.0.1:{self.web_port}",
            "--port 6379": f"--port {redis_port} --bind 127.0.0.1",
            "0.0.0.0": "127.0.0.1",
            "6379": str(redis_port),
            "8000": str(self.web_port),
        }
        self.env = QUICK_START | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "MATCHYARD_HEARTBEAT_S": "2",
            "no_proxy": "*",
        }
        for volume in services["secrets"]["volumes"]:
            Path(self.localise(volume["target"])).mkdir(parents=True)

    def localise(self, text):
        return re.sub("|".join(map(re.escape, self.changes)), lambda found: self.changes[found[0]], text)

    def start(self, name, *command):
        service = self.services[name]
        env = self.env | {key: self.localise(value) for key, value in service.get("environment", {}).items()}
        line = map(self.localise, [*(service.get("entrypoint") or ()), *(command or service["command"])])
        return self.enter_context(
            Supervised(line, self.folder / f"{'-'.join([name, *command[1:2]])}.log", env)
        )

    def is_healthy(self, name):
        form, *words = map(self.localise, self.services[name]["healthcheck"]["test"])
        command = ["sh", "-c", *words] if form == "CMD-SHELL" else words
        return subprocess.run(command, env=self.env, capture_output=True).returncode == 0


def test_the_services_start_pass_their_health_checks_and_rate_a_bot(services, tmp_path):
    need_program("redis-server")
    with Postgres() as postgres, Stack(services, tmp_path, postgres.port) as stack:
        secrets = []
        for _ in range(2):
            assert stack.start("secrets").process.wait() == 0
            secrets.append({path.read_text() for path in tmp_path.glob("secrets/*/secret")})
        assert len(secrets[0]) == 3
        assert secrets[0] == secrets[1]

        for name in ("redis", "server", "worker"):
            assert not stack.is_healthy(name)
            stack.start(name)
            wait_until(lambda: stack.is_healthy(name), interval=0.5)  # noqa: B023

        with Client(
            f"http://127.0.0.1:{stack.web_port}", (tmp_path / "data/admin.token").read_text()
        ) as client:
            league = small_league(client)
            client.submit(league, "builtin:hover")
            assert client.wait_until_placed(league, client.submit(league, NEVER_JUMPS).id).entrant.games

        doctor = stack.start("server", "matchyard", "doctor")
        doctor.process.wait()
        assert {"postgresql", "redis"} <= set(re.findall(r"\w+", doctor.log.read_text().lower()))
