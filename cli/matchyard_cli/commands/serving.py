"""`up`, `demo`, `server` and `worker`: the commands that run until they are stopped."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from matchyard_cli.options import (
    Broker,
    Data,
    Database,
)
from matchyard_cli.terminal import remark, say

if TYPE_CHECKING:
    from matchyard_cli.supervisor.yard import Crew, Yard

app = typer.Typer()

Host = Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")]
Port = Annotated[int | None, typer.Option(min=0, max=65535, help="0 for any free one.", show_default="8000")]
Workers = Annotated[int | None, typer.Option(min=0, max=1024, show_default="one for each core")]
Nice = Annotated[int, typer.Option(min=0, max=19, help="How far workers give way to other programs.")]
TrustBots = Annotated[bool, typer.Option("--trust-bots", help="Run uploads with no sandbox. Loopback only.")]

# Training goes first, yet a bot that shares a core with it still gets a quarter.
DEFAULT_NICENESS = 5


@app.command(rich_help_panel="Run")
def up(
    data: Data = None,
    port: Port = None,
    workers: Workers = None,
    host: Host = None,
    database: Database = None,
    broker: Broker = None,
    nice: Nice = DEFAULT_NICENESS,
    trust_bots: TrustBots = False,
) -> None:
    """Start a server and its workers. Ctrl-C stops them all."""
    from matchyard_cli.supervisor.yard import Crew

    crew = Crew(workers, trust_bots, nice)
    _serve(crew, data=data, host=host, port=port, database_url=database, broker_url=broker)


@app.command(rich_help_panel="Run")
def demo(
    data: Data = None,
    port: Port = None,
    workers: Workers = None,
    host: Host = None,
    nice: Nice = DEFAULT_NICENESS,
    trust_bots: TrustBots = False,
) -> None:
    """Start as `up` does, with example leagues playing."""
    from matchyard_cli.demo import stage_examples
    from matchyard_cli.supervisor.yard import Crew

    _serve(Crew(workers, trust_bots, nice), stage_examples, data=data, host=host, port=port)


@app.command(rich_help_panel="Run")
def server(
    data: Data = None, port: Port = None, host: Host = None, database: Database = None, broker: Broker = None
) -> None:
    """Start a server alone, for workers that are started with `matchyard worker`."""
    from matchyard_cli.supervisor.yard import Crew

    _serve(Crew(count=0), data=data, host=host, port=port, database_url=database, broker_url=broker)


@app.command(rich_help_panel="Run")
def worker(
    url: Annotated[str | None, typer.Option(envvar="MATCHYARD_URL", help="The server's.")] = None,
    token: Annotated[str | None, typer.Option(envvar="MATCHYARD_TOKEN", help="A worker token.")] = None,
    token_file: Annotated[Path | None, typer.Option(envvar="MATCHYARD_TOKEN_FILE")] = None,
    workers: Workers = None,
    machine: Annotated[str | None, typer.Option(help="This machine's name.", show_default="hostname")] = None,
    nice: Nice = DEFAULT_NICENESS,
    trust_bots: TrustBots = False,
) -> None:
    """Play matches for a server, on this machine or another."""
    from matchyard.client.discovery import find_server
    from matchyard.errors import InvalidInputError
    from matchyard_cli.supervisor.children import signals_as_interrupts
    from matchyard_cli.supervisor.yard import Crew, running_workers

    url, token = find_server(url, token)
    if not (token or token_file):
        raise InvalidInputError("Set MATCHYARD_TOKEN to a worker token, such as the server's worker.token.")
    credentials = {"MATCHYARD_TOKEN": token or "", "MATCHYARD_TOKEN_FILE": str(token_file or "")}
    crew = Crew(workers, trust_bots, nice, machine)
    with (
        suppress(KeyboardInterrupt),
        signals_as_interrupts(),
        running_workers(url, credentials, crew) as running,
    ):
        remark(f"Starting {_workers(crew)} for {url}. Ctrl-C stops.")
        running.wait()


def _serve(crew: "Crew", once_ready: Callable[["Yard"], None] | None = None, **flags: object) -> None:
    from matchyard_cli.supervisor.children import signals_as_interrupts
    from matchyard_cli.supervisor.yard import running_yard
    from matchyard_server.settings import read_settings

    settings = read_settings(announce=True, **flags)
    with suppress(KeyboardInterrupt), signals_as_interrupts(), running_yard(settings, crew) as yard:
        say(f"Matchyard is at {yard.settings.url}")
        remark(f"It has {_workers(crew)}, and keeps its data and admin.token in {yard.settings.data}")
        remark("Ctrl-C stops it.")
        if once_ready:
            once_ready(yard)
        yard.supervisor.wait()


def _workers(crew: "Crew") -> str:
    return "1 worker" if crew.size == 1 else f"{crew.size} workers"
