"""The commands that delete: `run ...`, and `delete` of an entrant, a runtime or a league."""

from typing import TYPE_CHECKING

import typer

from matchyard_cli.commands.entrants import entrant_app, runtime_app
from matchyard_cli.commands.leagues import league_app
from matchyard_cli.options import League, Yes
from matchyard_cli.terminal import confirm, say

if TYPE_CHECKING:
    from matchyard.wire.entrants import Removed

app = typer.Typer()
run_app = typer.Typer(help="Delete a training run, or drop its old files.", no_args_is_help=True)
app.add_typer(run_app, name="run", rich_help_panel="Submit")


@entrant_app.command("delete")
def delete_entrant(name: str, league: League, yes: Yes = False) -> None:
    """Delete an entrant with its file and its matches."""
    from matchyard.client import Client

    with Client() as client:
        entrant = client.entrant(league, name)
        confirm(f"Delete {entrant.name} and its {entrant.games:,} matches from {league}?", yes)
        say(f"Deleted {entrant.name}, {_tally(client.delete_entrant(entrant.id))}")


@run_app.command("delete")
def delete_run(run: str, league: League, yes: Yes = False) -> None:
    """Delete every checkpoint of a run, with their files and their matches."""
    from matchyard.client import Client

    confirm(f"Delete every checkpoint of {run}, and their matches, from {league}?", yes)
    with Client() as client:
        removed = client.delete_run(league, run)
    say(f"Deleted {removed.entrants:,} checkpoints of {run}, {_tally(removed)}")


@run_app.command()
def prune(run: str, league: League, yes: Yes = False) -> None:
    """Drop the files of a run's thinned checkpoints. Their results stay, and so do picks and champions."""
    from matchyard.client import Client

    confirm(f"Drop the server's copies of the thinned checkpoints of {run} in {league}?", yes)
    with Client() as client:
        removed = client.prune_run(league, run)
    say(f"Dropped the files of {removed.entrants:,} checkpoints, which freed {removed.freed_mb:,.1f} MB.")


@runtime_app.command("delete")
def delete_runtime(name: str, yes: Yes = False) -> None:
    """Delete every version of a runtime that no entrant uses."""
    from matchyard.client import Client

    confirm(f"Delete every version of the runtime {name}?", yes)
    with Client() as client:
        say(f"Deleted {name}, which freed {client.delete_runtime(name).freed_mb:,.1f} MB.")


@league_app.command("delete")
def delete_league(league: str, yes: Yes = False) -> None:
    """Delete a league with all its entrants, their files and their matches."""
    from matchyard.client import Client

    with Client() as client:
        confirm(f"Delete {league}, its entrants and its {client.league(league).matches:,} matches?", yes)
        say(f"Deleted {league}, {_tally(client.delete_league(league))}")


def _tally(removed: "Removed") -> str:
    return f"with {removed.matches:,} rated matches. That freed {removed.freed_mb:,.1f} MB."
