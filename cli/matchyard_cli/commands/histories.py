"""`import` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

from matchyard_cli.options import (
    Json,
    League,
)
from matchyard_cli.terminal import say, say_json

app = typer.Typer()


@app.command("import", rich_help_panel="Submit")
def import_history(
    path: Annotated[Path, typer.Argument(help="JSON lines, CSV, or a psyleague or CG Arena folder or file.")],
    league: Annotated[str, typer.Option(help="It is created if need be.")],
    games_per_pair: Annotated[
        int | None, typer.Option(help="For a square table of win rates: the games behind each cell.")
    ] = None,
    separate: Annotated[
        bool, typer.Option("--separate", help="Count every match, even if the file resembles an earlier one.")
    ] = False,
    revised: Annotated[
        bool,
        typer.Option("--revised", help="In doubt, take it for a version of an earlier file."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Rate results that you already have. Importing a file again adds only its new matches."""
    from matchyard.client import Client
    from matchyard.errors import InvalidInputError
    from matchyard.validation import validate
    from matchyard.wire.histories import ImportOptions

    if separate and revised:
        raise InvalidInputError("Choose one of --separate and --revised.")
    fields = {"games_per_pair": games_per_pair, "separate": separate, "revised": revised}
    options = validate(ImportOptions, fields, "Options")
    with Client() as client:
        report = client.import_history(league, path, options)
    if as_json:
        say_json(report.model_dump())
        return
    place = f"the new league {league}" if report.created else league
    say(f"Imported {report.imported:,} matches of {report.entrants:,} entrants into {place}.")
    if report.known:
        say(f"{report.known:,} more were there already. If they are separate games, use --separate.")
    elif not (report.created or separate):
        say("None of them was taken for a match that the league had.")
    say(f"See {client.url}/leagues/{league}, or run `matchyard guard --league {league}`.")


@app.command(rich_help_panel="Administer")
def export(
    league: League,
    path: Annotated[Path | None, typer.Argument(help="By default, standard output.")] = None,
    out: Annotated[Path | None, typer.Option(help="The same as PATH.")] = None,
    form: Annotated[
        str | None, typer.Option("--format", help="jsonl or csv; by default csv only for a .csv file.")
    ] = None,
) -> None:
    """Write out a league's rated matches, in a form that `import` reads."""
    import sys

    from matchyard.client import Client
    from matchyard.errors import InvalidInputError
    from matchyard.wire.histories import ExportFormat

    path = path or out
    form = (form or ("csv" if path and path.suffix.lower() == ".csv" else "jsonl")).lower()
    if form not in list(ExportFormat):
        raise InvalidInputError(f"The format is jsonl or csv, not {form!r}.")
    with Client() as client:
        if path is None or str(path) == "-":
            sys.stdout.buffer.writelines(client.stream_history(league, ExportFormat(form)))
        else:
            say(f"Wrote {client.export_history(league, path, ExportFormat(form))}.")
