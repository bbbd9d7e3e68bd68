"""`matchyard play`: matches on this machine, with no server."""

from pathlib import Path
from typing import Annotated

import typer

from matchyard_cli.options import (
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
        str, typer.Argument(metavar="GAME", help="Such as seabed, halite or flappy. Left out with a referee.")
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
        str | None,
        typer.Option(metavar="BOT", help="The program or Python policy that plays files of weights."),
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
    from matchyard_arena.pool import RefereePool, sensible_jobs
    from matchyard_arena.resolving import resolve_bots
    from matchyard_arena.series import series
    from matchyard_cli.playing.replay_files import ReplayFiles
    from matchyard_cli.playing.report import PlayReport
    from matchyard_cli.playing.venues import built_in_venue, external_venue
    from matchyard_cli.terminal import progress_bar

    options, names = parse_assignments(option or []), bots or []
    with Arena(trust_bots=trust_bots) as arena, progress_bar() as bar:
        if referee is None and config is None:
            venue = built_in_venue(arena, game, options, len(names))
        else:
            if replay:
                raise InvalidInputError("--replay is for built-in games. A league keeps a referee's logs.")
            names = [game, *names]
            venue = external_venue(arena, referee, config, options, referee_file or [], len(names))
        fixtures = series(venue.seeds, seed, len(names), games, keep_replays=replay is not None)
        replay_files = ReplayFiles(replay, venue.game, games) if replay and venue.game else None
        report = PlayReport(names, games, as_json=as_json)
        task = bar.add_task("Preparing", total=games)
        ready = resolve_bots(venue.resolve, names, runtime)
        bar.update(task, description="Playing")
        jobs = jobs or sensible_jobs(ready, games, venue.game.batch_size if venue.game else 1)
        with RefereePool(arena, venue.open_referee, jobs) as pool:
            for results in pool.stream(ready, fixtures):
                report.add(results)
                if replay_files:
                    replay_files.write(results, names)
                bar.advance(task, len(results))
    report.finish()
