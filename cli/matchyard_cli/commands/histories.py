"""`import`, `imports ...` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

from matchyard_cli.options import (
    Json,
    League,
    Yes,
)
from matchyard_cli.terminal import confirm, say, say_json, say_table

app = typer.Typer()
imports_app = typer.Typer(help="List and undo a league's imports.", no_args_is_help=True)
app.add_typer(imports_app, name="imports", rich_help_panel="Submit")


@app.command("import", rich_help_panel="Submit")
def import_history(
    path: Annotated[Path, typer.Argument(help="JSON lines, CSV, or a psyleague or CG Arena folder or file.")],
    league: Annotated[str, typer.Option(help="It is created if need be.")],
    games_per_pair: Annotated[
        int | None, typer.Option(help="For a square table of win rates: the games behind each cell.")
    ] = None,
    separate: Annotated[
        bool, typer.Option("--separate", help="They are other games, so count every one.")
    ] = False,
    revised: Annotated[
        bool,
        typer.Option("--revised", help="It replaces the one import that it may overlap."),
    ] = False,
    replaces: Annotated[
        list[int] | None, typer.Option(metavar="ID", help="An import that it replaces.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Rate results that you already have. Importing a file again adds only its new matches."""
    from matchyard.client import Client
    from matchyard.validation import validate
    from matchyard.wire.histories import ImportOptions

    fields = {
        "games_per_pair": games_per_pair,
        "separate": separate,
        "revised": revised,
        "replaces": replaces or [],
    }
    options = validate(ImportOptions, fields, "Options")
    with Client() as client:
        report = client.import_history(league, path, options)
    if as_json:
        say_json(report)
        return
    place = f"the new league {league}" if report.created else league
    say(f"Imported {report.imported:,} matches of {report.entrants:,} entrants into {place}.")
    if report.known:
        say(f"{report.known:,} more were there already. If they are separate games, use --separate.")
    if report.replaced:
        say(f"They replace {report.replaced:,} matches that were imported before.")
    say(f"See {client.url}/leagues/{league}, or run `matchyard guard --league {league}`.")


@imports_app.command("list")
def list_imports(league: League, as_json: Json = False) -> None:
    """List the files that were imported, oldest first."""
    from matchyard.client import Client

    with Client() as client:
        imports = client.imports(league)
    if as_json:
        return say_json(imports)
    rows = [
        (
            str(one.id),
            f"{one.matches:,}",
            f"{one.imported_at:%Y-%m-%d %H:%M}" if one.imported_at else "",
            one.source,
        )
        for one in imports
    ]
    return say_table(("Import", "Matches", "UTC", "Source"), rows)


@imports_app.command()
def undo(
    import_id: Annotated[int, typer.Argument(metavar="ID", min=0)], league: League, yes: Yes = False
) -> None:
    """Remove an import's matches, and the entrants that have nothing else."""
    from matchyard.client import Client

    confirm(f"Remove the matches of import {import_id} from {league}?", yes)
    with Client() as client:
        removed = client.undo_import(league, import_id)
    say(f"Removed {removed.matches:,} matches and {removed.entrants:,} entrants.")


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
