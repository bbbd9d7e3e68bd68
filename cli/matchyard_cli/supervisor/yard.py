"""What `up`, `server` and `worker` start."""

import json
import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Final
from urllib.parse import urlsplit

from matchyard.errors import InvalidInputError, MatchyardError
from matchyard_cli.supervisor.children import Child, Supervisor
from matchyard_cli.supervisor.claims import claim_data_folder, claim_port, claim_worker_name
from matchyard_server.settings import ServerSettings, is_loopback

READY_POLL_S: Final = 0.02


@dataclass(frozen=True)
class Crew:
    """The workers of one machine."""

    count: int | None = None  # One for each core unless given
    trust_bots: bool = False
    niceness: int = 0
    machine: str | None = None
    warm_games: Sequence[str] | None = None  # In place of the workers' own setting

    @property
    def size(self) -> int:
        if self.count is not None:
            return self.count
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

    def member(self, number: int, name: str, environment: dict[str, str]) -> Child:
        machine = self.machine or socket.gethostname()
        own = {
            "MATCHYARD_MACHINE": machine,
            "MATCHYARD_WORKER_NAME": name,
            "MATCHYARD_TRUST_BOTS": str(self.trust_bots),
            "MATCHYARD_WARM_BACKWARDS": str(number % 2 == 0),
        }
        if self.warm_games is not None:
            own["MATCHYARD_WARM_GAMES"] = json.dumps(self.warm_games)
        on_death = partial(_report_death, environment, machine, name)
        return Child(
            f"worker {name}", "matchyard_workers", environment | own, self.niceness, on_death=on_death
        )


@dataclass(frozen=True)
class Yard:
    """A server that answers."""

    settings: ServerSettings
    supervisor: Supervisor

    @property
    def admin_token(self) -> str:
        return (self.settings.data / "admin.token").read_text().strip()


@contextmanager
def running_yard(settings: ServerSettings, crew: Crew) -> Iterator[Yard]:
    """A server and its workers, for the length of the block."""
    if crew.trust_bots and not settings.on_loopback:
        raise InvalidInputError("--trust-bots runs uploads unconfined, so it needs a server on loopback.")
    data = settings.data.expanduser().absolute()
    with claim_data_folder(data) as lock, Supervisor() as supervisor:
        settings = settings.model_copy(
            update={
                "data": data,
                "port": claim_port(settings.host, settings.port),
                "trust_bots": crew.trust_bots,
            }
        )
        environment = _server_environment(settings)
        server = Child(
            "server", "matchyard_server", environment, held_fds=[lock], proven=False, is_server=True
        )
        supervisor.start(server)
        for number in range(1, crew.size + 1):
            supervisor.start(crew.member(number, f"local-{number}", _local_worker_environment(settings)))
        while not _answers(settings.url):
            supervisor.wait(READY_POLL_S)
        server.proven = True
        yield Yard(settings, supervisor)


@contextmanager
def running_workers(url: str, credentials: dict[str, str], crew: Crew) -> Iterator[Supervisor]:
    """Workers for a server that runs elsewhere. `credentials` are variables that give the token."""
    if crew.trust_bots and not is_loopback(urlsplit(url).hostname or ""):
        raise InvalidInputError("--trust-bots runs uploads unconfined, so it needs a server on loopback.")
    with ExitStack() as stack:
        names = [stack.enter_context(claim_worker_name()) for _ in range(crew.size)]
        supervisor = stack.enter_context(Supervisor())
        for number, name in enumerate(names, 1):
            supervisor.start(crew.member(number, name, {"MATCHYARD_URL": url, **credentials}))
        yield supervisor


def _server_environment(settings: ServerSettings) -> dict[str, str]:
    """Secrets are left out: they came from the environment, which the server inherits."""
    values = settings.model_dump(mode="json", exclude={"admin_token", "worker_token"})
    return {
        f"MATCHYARD_{name.upper()}": "" if value is None else str(value) for name, value in values.items()
    }


def _local_worker_environment(settings: ServerSettings) -> dict[str, str]:
    return {
        "MATCHYARD_URL": settings.url,
        "MATCHYARD_DATA": str(settings.data),
        "MATCHYARD_LOG_JSON": str(settings.log_json),
        "MATCHYARD_TOKEN_FILE": str(settings.data / "worker.token"),
    }


def _report_death(environment: dict[str, str], machine: str, name: str) -> None:
    """So that its job is sent again now. If this fails, the server learns when it registers again."""
    from matchyard.client import Client  # Importing it would delay every start.
    from matchyard.wire.work import Departure

    with suppress(MatchyardError, OSError):
        token_file = environment["MATCHYARD_TOKEN_FILE"]
        token = Path(token_file).read_text() if token_file else environment["MATCHYARD_TOKEN"]
        with Client(environment["MATCHYARD_URL"], token, patience_s=0) as client:
            client.report_departure(Departure(machine=machine, name=name, clean=False))


def _answers(url: str) -> bool:
    connection = HTTPConnection(urlsplit(url).netloc, timeout=5)
    try:
        connection.request("GET", "/healthz")
        return connection.getresponse().status == HTTPStatus.OK
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
