"""`watch` and `compare`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from matchyard_cli.options import Json, League, Temperature
from matchyard_cli.terminal import remark, say, say_json, say_table

app = typer.Typer()

Time = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="Only checkpoints saved on that side of a time, such as 2030-01-31T18:00."
    ),
]


@app.command(rich_help_panel="Submit")
def watch(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    league: League,
    run: Annotated[
        str, typer.Option(help="Checkpoints are named RUN@STEP, with the step from the file's name.")
    ],
    runtime: Annotated[str | None, typer.Option(help="The runtime that plays them as its weights.")] = None,
    temperature: Temperature = None,
    glob: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="Which files, such as 'epoch_{step}_*/actor.pt'.")
    ] = None,
    hyperparameters: Annotated[
        list[str] | None,
        typer.Option(
            "--hyperparameter", metavar="K=V|FILE", help="To compare runs by. A file is JSON or TOML."
        ),
    ] = None,
    parent: Annotated[str | None, typer.Option(help="The run or checkpoint that it started from.")] = None,
    trained_against: Annotated[
        list[str] | None,
        typer.Option(metavar="BOT", help="An entrant, run, built-in or file that is therefore no outsider."),
    ] = None,
    tensorboard: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write ratings and findings there, by step.")
    ] = None,
    tags: Annotated[list[str] | None, typer.Option("--tag", help="A label to compare versions by.")] = None,
    since: Time = None,
    until: Time = None,
    same_run: Annotated[
        bool, typer.Option("--same-run", help="A step that is saved again, or out of turn, is no restart.")
    ] = False,
    hold_mb: Annotated[
        float, typer.Option(min=0, help="Disk for copies of checkpoints that cannot be sent yet.")
    ] = 2048,
    once: Annotated[
        bool, typer.Option("--once", help="Upload what is there, and fail unless all of it builds.")
    ] = False,
) -> None:
    """Upload each checkpoint that appears in a folder, once it is completely written."""
    from functools import partial

    from matchyard.client import Client
    from matchyard.runs.details import checkpoint_draft, run_draft
    from matchyard.runs.outbox import Outbox
    from matchyard.runs.scalars import ScalarWriter
    from matchyard.runs.uploader import Uploader
    from matchyard_cli.watching.arrivals import Arrivals
    from matchyard_cli.watching.flags import read_hyperparameters, read_period
    from matchyard_cli.watching.series import Folder
    from matchyard_cli.watching.watcher import Watcher

    draft = checkpoint_draft(run, runtime=runtime, temperature=temperature, tags=tags or [])
    details = run_draft(run, read_hyperparameters(hyperparameters or []), parent, trained_against or [])
    uploader = Uploader(league, draft, Outbox(league, run, folder, hold_mb), say, remark, same_run)
    arrivals = Arrivals(Folder(folder, glob, bool(runtime)), uploader, read_period(since, until), once)
    watcher = Watcher(
        arrivals, uploader, details, ScalarWriter(tensorboard, league, uploader.run) if tensorboard else None
    )
    if once:
        return watcher.once(Client)
    with suppress(KeyboardInterrupt):
        watcher.follow(partial(Client, patience_s=0), folder)  # To wait would leave checkpoints unheld.
    return None


@app.command(rich_help_panel="Judge")
def compare(
    league: League,
    runs: Annotated[list[str] | None, typer.Argument(metavar="[RUN]...", help="By default, all.")] = None,
    by_step: Annotated[bool, typer.Option("--by-step", help="A row for each checkpoint.")] = False,
    as_json: Json = False,
) -> None:
    """Set training runs side by side, with the hyperparameters that differ."""
    from urllib.parse import urlencode

    from matchyard.client import Client
    from matchyard.errors import NotFoundError
    from matchyard.runs.tables import checkpoint_rows, summary_rows
    from matchyard.wire.runs import choose_runs, differing_hyperparameters

    with Client() as client:
        if not (chosen := choose_runs(client.runs(league), runs or [])):
            raise NotFoundError(f"The league {league} has no runs. Start one with `matchyard watch`.")
        names = [run.name for run in chosen]
        rows = checkpoint_rows(client, league, *names) if by_step else summary_rows(client, league, chosen)
    if as_json:
        return say_json(rows)
    if by_step:
        elo = {(row["step"], row["run"]): f"{row['elo']:+.0f} ± {row['elo_margin']:.0f}" for row in rows}
        steps = sorted({step for step, _ in elo})
        say_table(
            ("Step", *names), [(f"{step:,}", *(elo.get((step, run), "") for run in names)) for step in steps]
        )
    else:
        differing = differing_hyperparameters(chosen)
        header = ("Run", "Parent", "Checkpoints", "Last step", "Pick", "Its Elo", "Verdict", *differing)
        say_table(header, [_cells(row, differing) for row in rows])
    query = urlencode({"run": runs or []}, doseq=True)
    return say(f"Curves: {client.url}/leagues/{league}/runs{'?' * bool(query)}{query}")


def _cells(row: dict[str, Any], hyperparameters: list[str]) -> list[str]:
    formats = {
        "run": "",
        "parent": "",
        "checkpoints": ",",
        "last_step": ",",
        "pick_step": ",",
        "pick_elo": "+.0f",
    }
    formats |= dict.fromkeys(["verdict", *(f"hyperparameters/{name}" for name in hyperparameters)], "")
    row = row | {"verdict": row["verdict"] or "nothing rated"}
    return ["" if row.get(name) is None else format(row[name], spec) for name, spec in formats.items()]
