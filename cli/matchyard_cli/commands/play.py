"""`matchyard play`: matches on this machine, with no server."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command(rich_help_panel="Judge")
def play(
    game: Annotated[str, typer.Argument(metavar="GAME", help="Such as seabed, halite or flappy.")],
    bots: Annotated[
        list[str],
        typer.Argument(
            metavar="BOT...", help="One for each seat: a path, builtin:NAME, or cmd:COMMAND (not sandboxed)."
        ),
    ],
    seed: Annotated[int | None, typer.Option(help="The first seed. By default, a random one.")] = None,
    games: Annotated[
        int,
        typer.Option(min=1, max=10_000_000, help="How many matches. Seats rotate, then the seed moves on."),
    ] = 1,
    option: Annotated[list[str] | None, typer.Option(metavar="K=V", help="An option of the game.")] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=1024, help="How many cores to use. By default, all that help.")
    ] = None,
    runtime: Annotated[
        str | None,
        typer.Option(metavar="BOT", help="The program or Python policy that plays files of weights."),
    ] = None,
    replay: Annotated[
        Path | None,
        typer.Option(help="Write the match as a .html page, or in the game's own format, such as .hlt."),
    ] = None,
    trust_bots: Annotated[bool, typer.Option("--trust-bots", help="Run the bots without a sandbox.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each match.")] = False,
) -> None:
    """Play bots against each other on this machine."""
    from functools import partial

    from matchyard.games.registry import find_game
    from matchyard.validation import parse_assignments
    from matchyard_arena.arena import Arena
    from matchyard_arena.pool import RefereePool, sensible_jobs
    from matchyard_arena.resolving import resolve_bots
    from matchyard_arena.series import series
    from matchyard_cli.play_report import PlayReport, ReplayFiles
    from matchyard_cli.terminal import progress_bar

    setup = find_game(game).setup(parse_assignments(option or []), len(bots))
    fixtures = series(setup.game.seeds, seed, setup.seats, games, keep_replays=replay is not None)
    replay_files = ReplayFiles(replay, setup.game, games) if replay else None
    report = PlayReport(bots, games, as_json=as_json)
    with Arena(trust_bots=trust_bots) as arena, progress_bar() as bar:
        task = bar.add_task("Preparing", total=games)
        ready = resolve_bots(lambda text, its_runtime: arena.resolve(text, setup, its_runtime), bots, runtime)
        bar.update(task, description="Playing")
        jobs = jobs or sensible_jobs(ready, games, setup.game.batch_size)
        with RefereePool(arena, partial(Arena.referee, setup=setup), jobs) as pool:
            for results in pool.stream(ready, fixtures):
                report.add(results)
                if replay_files:
                    replay_files.write(results, bots)
                bar.advance(task, len(results))
    report.finish()
