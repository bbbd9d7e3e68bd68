"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

League = Annotated[str, typer.Option(help="The league's name.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
KagglePython = Annotated[Path | None, typer.Option(metavar="PATH", help="The Python that has a Kaggle game.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Build = Annotated[
    str | None, typer.Option(metavar="COMMAND", help="Build it here first, and upload the result.")
]
Run = Annotated[str | None, typer.Option(help="The training run that this is a checkpoint of.")]
Step = Annotated[int | None, typer.Option(help="The checkpoint's step.")]
TEMPERATURE_HELP = "At 0 a network plays its best action, and at 1 it samples. By default, as suits the game."
Temperature = Annotated[float | None, typer.Option(help=TEMPERATURE_HELP)]

GameOptions = Annotated[
    list[str] | None, typer.Option("--option", metavar="K=V", help="An option of the game or the referee.")
]
Referee = Annotated[
    str | None,
    typer.Option(metavar="COMMAND", help="In place of a game: a referee's command, or a CodinGame SDK jar."),
]
RefereeConfig = Annotated[
    Path | None, typer.Option("--from", help="Take the referee from a psyleague.cfg or cgarena_config.toml.")
]
RefereeFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--referee-file", help="A file or folder that the referee or the environment needs but does not name."
    ),
]
Jobs = Annotated[
    int | None, typer.Option(min=1, max=1024, help="How many cores to use. By default, all that help.")
]
Unconfined = Annotated[bool, typer.Option("--trust-bots", help="Run the bots without a sandbox.")]

Data = Annotated[Path | None, typer.Option(metavar="DIR", help="Where results, uploads and tokens are kept.")]
Database = Annotated[str | None, typer.Option(metavar="URL", help="postgresql://...", show_default="SQLite")]
Broker = Annotated[str | None, typer.Option(metavar="URL", help="redis://...", show_default="embedded")]
