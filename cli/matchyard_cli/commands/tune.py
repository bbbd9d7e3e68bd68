"""`matchyard tune`: search a bot's parameters, or measure what its features are worth."""

from pathlib import Path
from typing import Annotated, Any

import typer

from matchyard_cli.options import (
    GameOptions,
    Jobs,
    Json,
    KagglePython,
    Referee,
    RefereeFiles,
    Unconfined,
)

app = typer.Typer()


def _of_programs(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="A program's parameters")


@app.command(rich_help_panel="Improve")
def tune(
    words: Annotated[
        list[str],
        typer.Argument(metavar="GAME BOT", help="BOT is a path, builtin:NAME[:K=V,...] or cmd:COMMAND."),
    ],
    minutes: Annotated[float, typer.Option(min=0.001, max=1e6, help="How long, in all.")] = 10,
    games: Annotated[
        int | None, typer.Option(min=1, max=10**10, help="Stop after about this many matches instead.")
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="BOT", help="An opponent to tune on. By default, the game's sparring partners."),
    ] = None,
    held_out: Annotated[
        list[str] | None,
        typer.Option(metavar="BOT", help="An opponent to confirm on. By default, the held-out built-ins."),
    ] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Vary just this parameter.")] = None,
    ablate: Annotated[bool, typer.Option("--ablate", help="Measure what each feature is worth.")] = False,
    off: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="For --ablate: a value that means off.")
    ] = None,
    param: Annotated[
        list[str] | None,
        _of_programs(
            metavar="NAME=RANGE", help="Such as depth=3:1..10, rate=0.01..1:log, ram=true or mode=a|b."
        ),
    ] = None,
    space: Annotated[Path | None, _of_programs(help='A TOML file of such lines: depth = "3:1..10".')] = None,
    arguments: Annotated[
        str | None, _of_programs(metavar="TEMPLATE", help="Such as '-d {depth}'. By default, --NAME VALUE.")
    ] = None,
    env: Annotated[bool, _of_programs("--env", help="Pass them as environment variables.")] = False,
    config: Annotated[
        str | None, _of_programs(metavar="FILE", help="Write them into this file of the bot's folder.")
    ] = None,
    state: Annotated[
        Path | None, typer.Option(help="Where progress is kept, to resume from. By default, tune-BOT.json.")
    ] = None,
    league: Annotated[str | None, typer.Option(help="Upload each new leader to this league.")] = None,
    run: Annotated[str | None, typer.Option(help="The run that they make up. By default, tune-BOT.")] = None,
    option: GameOptions = None,
    seats: Annotated[int | None, typer.Option(min=2, max=64, help="How many bots a match has.")] = None,
    referee: Referee = None,
    referee_file: RefereeFiles = None,
    python: KagglePython = None,
    jobs: Jobs = None,
    seed: Annotated[int | None, typer.Option(help="With --games, makes the search repeat itself.")] = None,
    trust_bots: Unconfined = False,
    as_json: Json = False,
) -> None:
    """Search a bot's parameters for wins, and confirm the best on fresh seeds and opponents."""
    from matchyard.errors import InvalidInputError
    from matchyard.validation import parse_assignments
    from matchyard.wire.referees import KAGGLE_PREFIX
    from matchyard_arena.arena import Arena
    from matchyard_arena.interpreters import python_at
    from matchyard_arena.pool import RefereePool, usable_cores
    from matchyard_arena.rulebooks import local_rulebook
    from matchyard_cli.tuning.session import Session, run_ablation, run_tuning
    from matchyard_training.tuning.declarations import read_space
    from matchyard_training.tuning.heats import Budget, HeatRunner
    from matchyard_training.tuning.marks import MarkedSource
    from matchyard_training.tuning.subjects import Delivery, subject_for

    if len(words) != (1 if referee else 2):
        raise InvalidInputError(
            "Name a game and one bot, or one bot and --referee. Opponents go in --against."
        )
    if (run and not league) or (off and not ablate) or (ablate and (league or state or held_out)):
        raise InvalidInputError(
            "--run needs --league, and --off needs --ablate, which takes no --league, --state or --held-out."
        )
    if python and not words[0].startswith(KAGGLE_PREFIX):
        raise InvalidInputError("--python is for a game named kaggle:NAME.")
    off_values = parse_assignments(off or [])
    if only and (left_out := [name for name in off_values if name not in only]):
        raise InvalidInputError(
            f"--off names {left_out[0]}, which --only leaves out. Add --only {left_out[0]}."
        )
    if state and not state.parent.is_dir():
        raise InvalidInputError(f"--state is in {state.parent}, which is not a folder. Make it first.")
    options, declared = parse_assignments(option or []), read_space(space, param or [])
    with Arena(trust_bots=trust_bots) as arena:
        name, files = None if referee else words[0], referee_file or []
        rulebook = local_rulebook(
            arena,
            name,
            options,
            seats or (2 if referee else None),
            referee=referee,
            files=files,
            python=python_at(python) if python else None,
        )
        if rulebook.setup and rulebook.setup.seats < 2:
            rulebook = local_rulebook(arena, name, options, 2, files=files)
        game, seats = (rulebook.setup.game, rulebook.setup.seats) if rulebook.setup else (None, seats or 2)
        bot = rulebook.resolve(words[-1])
        delivery = Delivery(arguments, env, config)
        has_source = bot.folder and Path(words[-1]).exists() and not declared and delivery == Delivery()
        marked = MarkedSource(Path(words[-1]), rulebook.resolve) if has_source else None
        subject = subject_for(bot, game.name if game else None, declared, delivery, only or [], marked)
        with RefereePool(arena, rulebook.open_referee, jobs or usable_cores()) as pool:
            budget = Budget(games, None) if games else Budget(60 * minutes)
            session = Session(
                rulebook, HeatRunner(pool, seats, rulebook.seeds), bot, subject, budget, seed, as_json
            )
            if ablate:
                run_ablation(session, against or [], off_values)
            else:
                rules = {"game": game.name if game else name or referee, "options": options, "seats": seats}
                if rulebook.files_sha256:
                    rules["referee's files"] = rulebook.files_sha256
                run_tuning(session, rules, against, held_out, state, league, run)
