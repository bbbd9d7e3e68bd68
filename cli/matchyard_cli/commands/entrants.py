"""`submit`, `runtime ...` and `entrant ...`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from matchyard_cli.options import (
    Build,
    Json,
    League,
    Run,
    Step,
    Temperature,
)
from matchyard_cli.terminal import progress_bar, remark, say, say_json, say_table

if TYPE_CHECKING:
    from matchyard.client import Client
    from matchyard.formats.bundles import Bundle
    from matchyard.wire.entrants import EntrantView, Progress
    from matchyard.wire.leagues import LeagueView

app = typer.Typer()
runtime_app = typer.Typer(help="Register the programs that play your weights.", no_args_is_help=True)
entrant_app = typer.Typer(help="List, change, challenge and delete entrants.", no_args_is_help=True)
app.add_typer(runtime_app, name="runtime", rich_help_panel="Submit")
app.add_typer(entrant_app, name="entrant", rich_help_panel="Submit")

Runtime = Annotated[str | None, typer.Option(help="The runtime that plays the file as its weights.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="A label to compare versions by.")]


@app.command(rich_help_panel="Submit")
def submit(
    bot: Annotated[str, typer.Argument(help="A file, a folder, an archive, or builtin:NAME.")],
    league: League,
    name: Annotated[
        str | None, typer.Option(help="By default the file's. A name in use gets a new version.")
    ] = None,
    run: Run = None,
    step: Step = None,
    runtime: Runtime = None,
    temperature: Temperature = None,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Never offer it as a training opponent.")
    ] = False,
    packed_from: Annotated[
        str | None, typer.Option(help="The checkpoint that this is a packed copy of.")
    ] = None,
    tags: Tags = None,
    build: Build = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Return when it is placed, or fail with the reason.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Enter a bot or a checkpoint in a league."""
    from matchyard.client import Client
    from matchyard.validation import validate
    from matchyard.wire.entrants import EntrantDraft

    fields = {"name": name, "run": run, "step": step, "runtime": runtime, "packed_from": packed_from}
    given = {
        name: value for name, value in (fields | {"temperature": temperature}).items() if value is not None
    }
    draft = validate(EntrantDraft, given | {"held_out": held_out, "tags": tags or []}, "The entrant")
    with Client() as client:
        found = client.league(league)
        if found.paused:
            remark(f"The league is paused, so nothing is built or played until it resumes. {found.paused}")
        if bot_build := found.bot_build:
            remark(f"This league builds bots with: {bot_build}")
        as_it_is = bot.startswith("builtin:") or (runtime and not build)
        describe = not (runtime or bot_build)
        upload = bot if as_it_is else _bundle(Path(bot), build, describe, league=found)
        entrant = client.submit(league, upload, draft)
        (remark if wait or as_json else say)(f"Entered {entrant.name} in {league}.")
        if entrant.retired:
            remark("It was there already, and stays retired until `matchyard entrant change --restore`.")
        if wait:
            placed = _wait(client, entrant)
            entrant = placed.entrant
            (remark if as_json else say)(placed.summary())
    if as_json:
        say_json(entrant)


@runtime_app.command("add")
def add_runtime(
    name: str,
    bot: Annotated[
        Path | None, typer.Argument(help="A program, a Python policy, or a network's class.")
    ] = None,
    build: Build = None,
    python: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The Python that runs it, such as the trainer's.")
    ] = None,
) -> None:
    """Register what plays weights. A name in use gets a new version."""
    from matchyard.client import Client
    from matchyard.errors import InvalidInputError
    from matchyard.formats.bundles import Bundle
    from matchyard.formats.manifest import MANIFEST_NAME
    from matchyard_arena.interpreters import python_at

    if not (bot or python):
        raise InvalidInputError("Give the runtime's file or folder, or --python alone if it needs no code.")
    path = python_at(python) if python else None
    if path and not Path(path).is_file():
        remark(f"Warning: there is no {path} on this machine. Every worker needs it.")
    upload = _bundle(bot, build, describe=True) if bot else Bundle(MANIFEST_NAME, b'network = ""\n')
    with Client() as client:
        runtime = client.add_runtime(name, upload, path)
    say(f"Added version {runtime.version} of {runtime.name}. Submit weights with --runtime {runtime.name}.")


@runtime_app.command("list")
def list_runtimes() -> None:
    """List every version of every runtime."""
    from matchyard.client import Client

    with Client() as client:
        rows = [
            (one.name, str(one.version), one.owner or "", one.filename, one.python or "")
            for one in client.runtimes()
        ]
    say_table(("Runtime", "Version", "Owner", "File", "Python"), rows)


@entrant_app.command("list")
def list_entrants(
    league: League, run: Annotated[str | None, typer.Option()] = None, as_json: Json = False
) -> None:
    """List a league's entrants, with the reason for any that cannot play."""
    from matchyard.client import Client

    with Client() as client:
        entrants = client.entrants(league, run)
    if as_json:
        return say_json(entrants)
    rows = [
        (
            one.name,
            one.owner or "",
            one.status + ", retired" * one.retired,
            f"{one.games:,}",
            one.problem or "",
        )
        for one in entrants
    ]
    return say_table(("Name", "Owner", "Status", "Games", "Problem"), rows)


@entrant_app.command("log")
def show_log(name: str, league: League) -> None:
    """Show why an entrant cannot play, and its build log or, if it was benched, its stderr."""
    from matchyard.client import Client

    with Client() as client:
        entrant = client.entrant(league, name)
        parts = [entrant.problem, client.entrant_log(entrant.id).rstrip()]
    say("\n".join(filter(None, parts)) or f"{entrant.name} has no log.")


@entrant_app.command()
def download(name: str, league: League, out: Annotated[Path, typer.Option()]) -> None:
    """Save the file that an entrant was uploaded as."""
    from matchyard.client import Client

    with Client() as client:
        say(f"Wrote {client.download_entrant(client.entrant(league, name).id, out)}")


@entrant_app.command()
def change(
    name: str,
    league: League,
    retired: Annotated[
        bool | None, typer.Option("--retire/--restore", help="Stop or restart its play.")
    ] = None,
    held_out: Annotated[bool | None, typer.Option("--held-out/--not-held-out")] = None,
    tags: Tags = None,
) -> None:
    """Retire an entrant, hold it out, or replace its tags."""
    _change(league, name, {"retired": retired, "held_out": held_out, "tags": tags})


@entrant_app.command()
def rename(name: str, new_name: str, league: League) -> None:
    """Give an entrant and its other versions another name."""
    _change(league, name, {"name": new_name})


@entrant_app.command()
def describe(name: str, text: str, league: League) -> None:
    """Say what an entrant is, for its page."""
    _change(league, name, {"description": text})


@entrant_app.command()
def challenge(
    name: str, opponent: str, league: League, rounds: Annotated[int, typer.Option(min=1, max=100_000)] = 100
) -> None:
    """Ask for extra rated rounds between two entrants."""
    from matchyard.client import Client
    from matchyard.wire.entrants import Challenge

    with Client() as client:
        asked = Challenge(opponent=client.entrant(league, opponent).name, rounds=rounds)
        client.challenge(client.entrant(league, name).id, asked)
    say(f"{name} will play {rounds:,} rounds against {opponent}.")


def _bundle(path: Path, build: str | None, describe: bool, league: "LeagueView | None" = None) -> "Bundle":
    """For a league, or else as a runtime."""
    from matchyard.errors import MatchyardError
    from matchyard.formats.bundles import bundle

    packed = bundle(path, build)
    if describe:
        from matchyard.games.registry import library_of
        from matchyard_arena.describe import describe_bundle

        is_elsewhere = league is not None and (league.kaggle or bool(library_of(league.game or "")))
        try:
            remark("\n".join(describe_bundle(packed, league is None, may_be_codingame=not is_elsewhere)))
        except MatchyardError as error:
            # The workers decide: they may know languages that this machine does not.
            remark(f"Warning: {error}")
    return packed


def _change(league: str, name: str, fields: dict[str, object]) -> None:
    from matchyard.client import Client
    from matchyard.validation import validate
    from matchyard.wire.entrants import EntrantChange

    wanted = validate(EntrantChange, fields, "The change")
    with Client() as client:
        say(f"Changed {client.change_entrant(client.entrant(league, name).id, wanted).name}.")


def _wait(client: "Client", entrant: "EntrantView") -> "Progress":
    said = set[str]()
    with progress_bar() as bar:
        task = bar.add_task(f"{entrant.name}: {entrant.status}", total=None)

        def show(progress: "Progress") -> None:
            games, state = progress.entrant.games, f"{entrant.name}: {progress.entrant.status}"
            if progress.waiting_for:
                state += f", waiting for {progress.waiting_for}"
            if bar.disable and state not in said:
                remark(state)
            said.add(state)
            rating = (
                f", {progress.elo:+.0f} ± {progress.elo_margin:.0f} Elo" if games and progress.elo else ""
            )
            bar.update(task, description=state + rating, completed=games)

        return client.wait_until_placed(entrant.league, entrant.id, show)
