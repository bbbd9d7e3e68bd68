"""`league ...` and `leaderboard`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from matchyard_cli.options import (
    GameOptions,
    Json,
    KagglePython,
    League,
    Referee,
    RefereeConfig,
    RefereeFiles,
)
from matchyard_cli.terminal import remark, say, say_json, say_table

if TYPE_CHECKING:
    from matchyard.client import Client
    from matchyard.wire.leagues import LeagueView, Standing

app = typer.Typer()
league_app = typer.Typer(help="Create, fork and adjust leagues.", no_args_is_help=True)
app.add_typer(league_app, name="league", rich_help_panel="Submit")

Seats = Annotated[int | None, typer.Option(help="Bots in a match, from 1 to 4.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="K=V", help="Such as placed_elo=10 or cpu_cores=0.5."),
]


@league_app.command()
def create(
    name: str,
    game: Annotated[
        str | None,
        typer.Option(
            help="seabed (default), halite, a plug-in, openspiel:NAME, pettingzoo:MODULE or kaggle:NAME."
        ),
    ] = None,
    referee: Referee = None,
    config: RefereeConfig = None,
    referee_files: RefereeFiles = None,
    options: GameOptions = None,
    seats: Seats = None,
    python: KagglePython = None,
    private: Annotated[bool, typer.Option("--private", help="Show it only to you and its members.")] = False,
    sparring: Annotated[bool, typer.Option(help="Start with the game's built-in bots.")] = True,
    settings: Settings = None,
) -> None:
    """Start a league."""
    from matchyard.client import Client
    from matchyard.validation import validate
    from matchyard.wire.leagues import LeagueDraft

    with Client() as client:
        game = game or (None if referee or config else "seabed")
        rules = _rules(client, game, referee, config, referee_files, options, seats, python)
        draft = {
            "name": name,
            "private": private,
            "sparring": sparring,
            "settings": _values(settings),
        }
        league = client.create_league(validate(LeagueDraft, draft | rules, "The league"))
        say(f"Created {league.name}: {_describe_rules(league)}.")
        remark(f"Next: matchyard submit BOT --league {league.name}")


@league_app.command()
def fork(
    league: str,
    name: Annotated[str, typer.Argument(help="Of the new league.")],
    game: Annotated[
        str | None, typer.Option(help="Another game of its library, or a new version of its file.")
    ] = None,
    referee: Referee = None,
    config: RefereeConfig = None,
    referee_files: RefereeFiles = None,
    options: GameOptions = None,
    seats: Seats = None,
    python: KagglePython = None,
) -> None:
    """Rate a league's entrants afresh under other rules."""
    from matchyard.client import Client
    from matchyard.validation import validate
    from matchyard.wire.leagues import LeagueFork

    with Client() as client:
        rules = _rules(client, game, referee, config, referee_files, options, seats, python)
        forked = client.fork_league(league, validate(LeagueFork, {"name": name} | rules, "The league"))
        say(f"Created {forked.name} with the entrants of {league}: {_describe_rules(forked)}.")


@league_app.command("list")
def list_leagues(as_json: Json = False) -> None:
    """List the leagues that you can see."""
    from matchyard.client import Client

    with Client() as client:
        leagues = client.leagues()
    if as_json:
        return say_json(leagues)
    rows = [(one.name, _describe_rules(one), f"{one.matches:,}", one.paused or "") for one in leagues]
    return say_table(("League", "Rules", "Matches", "Paused"), rows)


@league_app.command()
def change(
    league: str,
    settings: Settings = None,
    paused: Annotated[bool | None, typer.Option("--pause/--resume", help="Stop or restart its play.")] = None,
    private: Annotated[bool | None, typer.Option("--private/--public")] = None,
    add_member: Annotated[list[str] | None, typer.Option(metavar="USER")] = None,
    remove_member: Annotated[list[str] | None, typer.Option(metavar="USER")] = None,
) -> None:
    """Change how much a league plays, or who sees it."""
    from matchyard.client import Client
    from matchyard.wire.leagues import LeagueChange

    with Client() as client:
        wanted = LeagueChange(paused=paused, private=private, settings=dict(_values(settings)))
        changed = client.change_league(league, wanted)
        for users, is_member in ((add_member, True), (remove_member, False)):
            for user in users or ():
                client.set_member(league, user, is_member)
    values = ", ".join(f"{name}={value}".lower() for name, value in changed.settings)
    say(f"{changed.name} is {'paused' if changed.paused else 'playing'}, with {values}.")


@league_app.command("referee-log")
def referee_log(league: str) -> None:
    """Show the last failure of a league's referee."""
    from matchyard.client import Client

    with Client() as client:
        say(client.referee_log(league) or "The referee has not failed.")


@app.command(rich_help_panel="Judge")
def leaderboard(
    league: League,
    where: Annotated[
        list[str] | None, typer.Option(metavar="CONDITION", help="Rate only on matches such as 'size>=48'.")
    ] = None,
    top: Annotated[int | None, typer.Option(min=1, help="Show only this many.")] = None,
    as_json: Json = False,
) -> None:
    """Show a league's ratings, best first."""
    from matchyard.client import Client

    with Client() as client:
        standings = client.leaderboard(league, where or (), top)
        if as_json:
            return say_json(standings)
        about = client.league(league)
    if standings:
        say_table(("#", "Name", "Elo", "mu", "sigma", "Games", "Score", "Faults", ""), map(_row, standings))
    else:
        remark("No match meets those conditions." if where else f"Nobody is rated in {league} yet.")
    for notice in filter(None, [about.paused, *about.notices]):
        remark(notice)
    return None


def _row(standing: "Standing") -> tuple[str, ...]:
    bound = {"at least": "≥", "at most": "≤", None: ""}[standing.bound]
    notes = {
        standing.status.value: standing.status not in ("placed", "imported"),
        "held out": standing.held_out,
        "retired": standing.retired,
        "not comparable": standing.group > 0 and standing.games > 0,
    }
    return (
        str(standing.rank),
        standing.name,
        f"{bound}{round(standing.elo):+} ± {standing.elo_margin:.0f}" if standing.games else "",
        f"{standing.mu:.2f}",
        f"{standing.sigma:.2f}",
        f"{standing.games:,}",
        "" if standing.score is None else f"{standing.score:.1%}",
        f"{standing.faults / standing.games:.1%}" if standing.faults else "",
        ", ".join(note for note, applies in notes.items() if applies),
    )


def _rules(
    client: "Client",
    game: str | None,
    referee: str | None,
    config: Path | None,
    files: list[Path] | None,
    options: list[str] | None,
    seats: int | None,
    python: Path | None,
) -> dict[str, object]:
    """The fields that a new league and a fork share. A referee's or an environment's files are uploaded."""
    from matchyard.errors import InvalidInputError
    from matchyard.formats.game_files import upload_game
    from matchyard.validation import parse_assignments
    from matchyard.wire.referees import KAGGLE_PREFIX, RefereeStyle

    values = parse_assignments(options or ())
    is_kaggle = game is not None and game.startswith(KAGGLE_PREFIX)
    if python and not is_kaggle:
        raise InvalidInputError("--python is for a game named kaggle:NAME.")
    if referee is None and config is None and not is_kaggle:
        return upload_game(game, files or (), client.upload_referee_files) | {
            "options": values,
            "seats": seats,
        }
    from matchyard.formats.peer_configs import read_referee
    from matchyard.formats.referee_files import program_not_installed

    if game and referee is None and config is None:
        from matchyard_arena.external.kaggle_rules import read_kaggle
        from matchyard_arena.interpreters import python_at

        source, game = read_kaggle(game, values, python_at(python) if python else None, seats), None
    else:
        source = read_referee(referee, config, values, files or ())
    is_command = source.spec.style not in (RefereeStyle.SDK, RefereeStyle.KAGGLE)
    if is_command and (program := program_not_installed(source.spec.command)):
        remark(
            f"The referee's command starts {program}, which is not installed here. Unless the workers "
            "have it, every match will fail. `matchyard league fork` can correct the command."
        )
    stored = client.upload_referee_files(source.archive)
    return {
        "game": game,
        "referee": {"command": source.spec, "files": stored.sha256},
        "seats": seats or source.seats,
    }


def _values(settings: list[str] | None) -> dict[str, str | None]:
    from matchyard.validation import parse_assignments

    return {
        name: None if value.lower() == "none" else value
        for name, value in parse_assignments(settings or ()).items()
    }


def _describe_rules(league: "LeagueView") -> str:
    if not (league.game or league.external):
        return "imported results"
    options = [f"{name}={value}" for name, value in league.options.items() if value is not None]
    return ", ".join(
        [league.game or "external referee", *options, f"{league.seats} seat{'s' * (league.seats > 1)}"]
    )
