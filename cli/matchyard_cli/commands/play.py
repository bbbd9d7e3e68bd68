"""`matchyard play`: matches on this machine, with no server."""

import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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

if TYPE_CHECKING:
    from matchyard.results import MatchResult

app = typer.Typer()


@app.command(rich_help_panel="Judge")
def play(
    game: Annotated[
        str,
        typer.Argument(
            metavar="GAME",
            help="Such as seabed, openspiel:NAME, pettingzoo:MODULE or kaggle:NAME. None with a referee.",
        ),
    ],
    bots: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="BOT...",
            help="For each seat: a path, builtin:NAME or, unsandboxed, cmd:COMMAND, gdb:PATH or asan:PATH.",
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
        list[str] | None,
        typer.Option(
            metavar="PATH",
            help="The Python that has a Kaggle game, or that loads the weights: once for all, "
            "or once for each, with - for Matchyard's own.",
        ),
    ] = None,
    temperature: Annotated[
        list[float] | None,
        typer.Option(min=0, max=100, help=f"{TEMPERATURE_HELP} Give it once for all bots, or once for each."),
    ] = None,
    replay: Annotated[
        Path | None,
        typer.Option(help="Write the match as a .html page, or in the game's own format, such as .hlt."),
    ] = None,
    save_input: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write all that each seat read to DIR/seat-N.txt.")
    ] = None,
    time_limit: Annotated[bool, typer.Option(help="Whether programs must answer in time.")] = True,
    league: Annotated[
        str | None, typer.Option(help="In place of a game: this league's rules. A bot may be an entrant.")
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
    from matchyard.wire.referees import KAGGLE_PREFIX
    from matchyard_arena.arena import Arena
    from matchyard_arena.debugging import debugged_bot, is_debugged
    from matchyard_arena.interpreters import python_at
    from matchyard_arena.pool import RefereePool, sensible_jobs
    from matchyard_arena.resolving import OWN_PYTHON, resolve_bots, seats_with_weights
    from matchyard_arena.rulebooks import local_rulebook
    from matchyard_arena.series import series
    from matchyard_cli.playing.inputs import save_inputs
    from matchyard_cli.playing.replay_files import ReplayFiles
    from matchyard_cli.playing.report import PlayReport
    from matchyard_cli.terminal import progress_bar

    names_game = referee is None and config is None and league is None
    names = (bots or []) if names_game else [game, *(bots or [])]
    if league and (referee or config or option or referee_file):
        raise InvalidInputError("--league brings its own rules. Leave out the referee and the options.")
    pythons = [None if one == OWN_PYTHON else python_at(Path(one)) for one in python or ()]
    temperatures = _by_seat(temperature or [], len(names))
    given: dict[str, Sequence[object] | None] = {
        "league": [league],
        "referee": [referee],
        "from": [config],
        "referee-file": referee_file,
        "option": option,
    }
    flags = [f"--{flag}={value}" for flag, values in given.items() for value in values or () if value]
    flags += ["--no-time-limit"] * (not time_limit) + ["--trust-bots"] * trust_bots

    def command(result: "MatchResult") -> str:
        own = [f"--temperature={temperatures[player]:g}" for player in result.players if temperatures]
        for flag, values in (("runtime", runtime or []), ("python", python or [])):
            if len(values) > 1:  # Each follows its weights to their seat.
                by_player = dict(zip(seats_with_weights(located, len(runtime or ())), values, strict=False))
                values = [by_player[player] for player in result.players if player in by_player]
            own += [f"--{flag}={value}" for value in values]
        seated = [*[game] * names_game, *(names[player] for player in result.players)]
        return shlex.join(["matchyard", "play", *seated, f"--seed={result.seed}", *flags, *own])

    with Arena(trust_bots=trust_bots) as arena, progress_bar() as bar, ExitStack() as stack:
        local = None
        if league:
            from matchyard_cli.playing.leagues import local_league

            local = stack.enter_context(local_league(arena, league))
            rulebook, located = local.rulebook, local.locate(names)
        else:
            options, files, located = parse_assignments(option or []), referee_file or [], names
            rulebook = local_rulebook(
                arena,
                game if names_game else None,
                options,
                len(names),
                referee=referee,
                config=config,
                files=files,
                python=next(iter(pythons), None),
            )
        setup = rulebook.setup
        fixtures = series(rulebook.seeds, seed, len(names), games, keep_replays=bool(replay or save_input))
        replay_files = ReplayFiles(replay, rulebook, games, command) if replay else None
        report = PlayReport(names, games, command, as_json=as_json)
        task = bar.add_task("Preparing", total=games)
        ready = resolve_bots(
            lambda text, own: debugged_bot(arena, text) if is_debugged(text) else rulebook.resolve(text, own),
            located,
            runtime or (),
            () if game.startswith(KAGGLE_PREFIX) else pythons,
        )
        ready = [replace(bot, timed=bot.timed and time_limit, keeps_input=bool(save_input)) for bot in ready]
        if local:
            ready = [local.as_entered(*one, bool(runtime)) for one in zip(located, ready, strict=True)]
        if temperatures:
            ready = [replace(bot, temperature=one) for bot, one in zip(ready, temperatures, strict=True)]
        bar.update(task, description="Playing")
        jobs = jobs or sensible_jobs(ready, games, setup.game.batch_size if setup else 1)
        with RefereePool(arena, rulebook.open_referee, jobs) as pool:
            for results in pool.stream(ready, fixtures):
                report.add(results)
                if replay_files:
                    replay_files.write(results, names)
                for result in results if save_input else ():
                    own = f"seed-{result.seed}-first-{result.players[0] + 1}" if games > 1 else ""
                    save_inputs(Path(save_input or "", own), result, setup)
                bar.advance(task, len(results))
    report.finish()


def _by_seat(temperatures: list[float], seats: int) -> list[float]:
    from matchyard.errors import InvalidInputError

    if len(temperatures) not in (0, 1, seats) or not all(0 <= one <= 100 for one in temperatures):
        raise InvalidInputError(f"Give --temperature, from 0 to 100, once for all bots or {seats} times.")
    return temperatures * seats if len(temperatures) == 1 else temperatures
