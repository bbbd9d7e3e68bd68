"""`challenges ...`."""

from typing import Annotated

import typer

from matchyard_cli.options import Json, League
from matchyard_cli.terminal import say, say_json, say_table

app = typer.Typer()
challenges_app = typer.Typer(
    help="List and cancel the extra rounds that were asked for.", no_args_is_help=True
)
app.add_typer(challenges_app, name="challenges", rich_help_panel="Submit")


@challenges_app.command("list")
def list_challenges(league: League, as_json: Json = False) -> None:
    """List the challenges that are not over."""
    from matchyard.client import Client

    with Client() as client:
        challenges = client.challenges(league)
    if as_json:
        return say_json(challenges)
    rows = [
        (str(one.id), one.entrant, one.opponent, one.asked_by, f"{one.rounds_begun:,}", f"{one.rounds:,}")
        for one in challenges
    ]
    return say_table(("Id", "Entrant", "Opponent", "Asked by", "Begun", "Rounds"), rows)


@challenges_app.command()
def cancel(challenge_id: Annotated[int, typer.Argument(metavar="ID", min=0)], league: League) -> None:
    """Call off the rest of a challenge. The rounds that were played still count."""
    from matchyard.client import Client

    with Client() as client:
        client.cancel_challenge(league, challenge_id)
    say(f"Cancelled challenge {challenge_id}.")
