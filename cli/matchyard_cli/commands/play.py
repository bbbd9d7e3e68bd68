"""`matchyard play`: matches on this machine, with no server."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from matchyard_cli.options import (
    TEMPERATURE_HELP,
    GameOptions,
    Jobs,
    Referee,
    RefereeConfig,
    RefereeFiles,
    Unconfined,
)

app = typer.Typer()


@app.command(rich_help_panel="Judge")
def play(
    game: Annotated[
        str,
        typer.Argument(
            metavar="GAME",
            help="Such as seabed, openspiel:NAME or pettingzoo:MODULE_OR_FILE. Left out with a referee.",
        ),
    ],
    bots: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="BOT...", help="One for each seat: a path, builtin:NAME, or cmd:COMMAND (not sandboxed)."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The first seed. By default, a random one.")] = None,
    games: Annotated[
        int,
        typer.Option(min=1, max=10_000_000, help="How many matches. Seats rotate, then the seed moves on."),
    ] = 1,
    option: GameOptions = None,
    jobs: Jobs = None,
    runtime: Annotated[
        list[str] | None,
        typer.Option(metavar="BOT", help="What plays the weights: once for all, or once for each in order."),
    ] = None,
    python: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The Python that loads them, such as the trainer's.")
    ] = None,
    temperature: Annotated[
        list[float] | None,
        typer.Option(min=0, max=100, help=f"{TEMPERATURE_HELP} Give it once for all bots, or once for each."),
    ] = None,
    replay: Annotated[
        Path | None,
        typer.Option(help="Write the match as a .html page, or in the game's own format, such as .hlt."),
    ] = None,
    referee: Referee = None,
    config: RefereeConfig = None,
    referee_file: RefereeFiles = None,
    trust_bots: Unconfined = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each match.")] = False,
) -> None:
    """Play bots against each other on this machine."""
    from matchyard.errors import InvalidInputError
    from matchyard.validation import parse_assignments
    from matchyard_arena.arena import Arena
    from matchyard_arena.interpreters import python_at
    from matchyard_arena.pool import RefereePool, sensible_jobs
    from matchyard_arena.resolving import resolve_bots
    from matchyard_arena.rulebooks import local_rulebook
    from matchyard_arena.series import series
    from matchyard_cli.playing.replay_files import ReplayFiles
    from matchyard_cli.playing.report import PlayReport
    from matchyard_cli.terminal import progress_bar

    options, names = parse_assignments(option or []), bots or []
    with Arena(trust_bots=trust_bots) as arena, progress_bar() as bar:
        external = referee is not None or config is not None
        if external and replay:
            raise InvalidInputError("--replay is for built-in games. A league keeps a referee's logs.")
        names = [game, *names] if external else names
        rulebook = local_rulebook(
            arena,
            None if external else game,
            options,
            len(names),
            referee=referee,
            config=config,
            files=referee_file or [],
        )
        setup = rulebook.setup
        fixtures = series(rulebook.seeds, seed, len(names), games, keep_replays=replay is not None)
        temperatures = _by_seat(temperature or [], len(names))
        replay_files = None
        if replay and setup:
            given = {"runtime": runtime, "python": python and [python], "referee-file": referee_file}
            flags = [f"--{flag}={value}" for flag, values in given.items() for value in values or ()]
            replay_files = ReplayFiles(replay, setup, games, [game, *flags], temperatures)
        report = PlayReport(names, games, as_json=as_json)
        task = bar.add_task("Preparing", total=games)
        ready = resolve_bots(rulebook.resolve, names, runtime or (), python_at(python) if python else None)
        if temperatures:
            ready = [replace(bot, temperature=own) for bot, own in zip(ready, temperatures, strict=True)]
        bar.update(task, description="Playing")
        jobs = jobs or sensible_jobs(ready, games, setup.game.batch_size if setup else 1)
        with RefereePool(arena, rulebook.open_referee, jobs) as pool:
            for results in pool.stream(ready, fixtures):
                report.add(results)
                if replay_files:
                    replay_files.write(results, names)
                bar.advance(task, len(results))
    report.finish()


def _by_seat(temperatures: list[float], seats: int) -> list[float]:
    from matchyard.errors import InvalidInputError

    if len(temperatures) not in (0, 1, seats) or not all(0 <= one <= 100 for one in temperatures):
        raise InvalidInputError(f"Give --temperature, from 0 to 100, once for all bots or {seats} times.")
    return temperatures * seats if len(temperatures) == 1 else temperatures
