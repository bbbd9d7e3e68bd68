"""`try` and `matches`: the daily loop of editing a bot and finding where it loses."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from matchyard_cli.options import Json, League
from matchyard_cli.terminal import remark, say_json, say_table

app = typer.Typer()


@app.command("try", rich_help_panel="Judge")
def try_bot(
    bot: Annotated[Path, typer.Argument(exists=True, help="A file, a folder or an archive.")],
    league: League,
    name: Annotated[str | None, typer.Option(help="Its name on the leaderboard.")] = None,
    max_games: Annotated[int, typer.Option(min=1, max=10**7, help="Against each of the two.")] = 2000,
    anyway: Annotated[
        bool, typer.Option("--anyway", help="Enter it even if it seems to play as before.")
    ] = False,
) -> None:
    """Enter an edit. Say whether it beats your last and your best (exit 0) or not (1), and where it loses."""
    from matchyard_cli.playing.edits import try_edit

    raise typer.Exit(try_edit(bot, league, name, max_games, anyway=anyway))


@app.command(rich_help_panel="Judge")
def matches(
    name: str,
    league: League,
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only those with this opponent.")
    ] = None,
    outcome: Annotated[Literal["won", "drawn", "lost", "faulted"] | None, typer.Option()] = None,
    last: Annotated[int, typer.Option(min=1, help="How many to list.")] = 20,
    as_json: Json = False,
) -> None:
    """List an entrant's newest matches, with their seeds."""
    from itertools import islice

    from matchyard.client import Client
    from matchyard.wire.matches import MatchQuery, Outcome
    from matchyard_cli.playing.commands import play_command, score_line

    with Client() as client:
        entrant_id, seats = client.entrant(league, name).id, client.league(league).seats
        query = MatchQuery(
            entrant=entrant_id,
            opponent=client.entrant(league, against).id if against else None,
            outcome=Outcome(outcome) if outcome else None,
        )
        found = list(islice(client.matches(league, query), last))
    if as_json:
        return say_json(found)
    if not found:
        return remark(f"{name} has no such match.")
    rows = [
        (
            str(match.id),
            "" if match.seed is None else str(match.seed),
            " vs ".join(match.players),
            score_line(match),
            "; ".join(filter(None, match.faults)),
        )
        for match in found
    ]
    say_table(("Match", "Seed", "Seats", "Result", "Faults"), rows)
    return remark(f"To play the first again: {play_command(found[0], seats, entrant_id)}")
