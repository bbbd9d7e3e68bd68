"""`matchyard train`: PPO with a league."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from matchyard_cli.options import (
    GameOptions,
    Unconfined,
)
from matchyard_cli.terminal import progress_bar, remark, say

if TYPE_CHECKING:
    from matchyard.games.interface import Setup
    from matchyard_arena.arena import Arena
    from matchyard_training.ppo.plan import Progress

app = typer.Typer()


@app.command(rich_help_panel="Improve")
def train(
    game: Annotated[
        str, typer.Argument(help="Any game that has tensors, such as seabed or openspiel:liars_dice.")
    ],
    option: GameOptions = None,
    seats: Annotated[
        int | None, typer.Option(help="By default, the league's or the game's usual number.")
    ] = None,
    run: Annotated[
        str | None, typer.Option(help="The run's name. By default, its folder's or the time.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The run's folder. By default, runs/RUN.", file_okay=False)
    ] = None,
    league: Annotated[
        str | None, typer.Option(help="Upload checkpoints here, and take opponents from it.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0, help="Stop after this long. By default, at Ctrl-C.")
    ] = None,
    cpu_minutes: Annotated[float | None, typer.Option(min=0, help="Stop after this much CPU time.")] = None,
    steps: Annotated[
        int | None, typer.Option(min=0, help="Stop at this step. A step is one seat's turn.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on exactly where the run stopped.")] = False,
    initial: Annotated[
        Path | None, typer.Option("--from", help="Start from this checkpoint's weights.")
    ] = None,
    features: Annotated[
        int | None, typer.Option(min=1, help="The version of the game's features. By default, the newest.")
    ] = None,
    self_play_only: Annotated[
        bool, typer.Option("--self-play-only", help="Play the current network alone.")
    ] = False,
    own_past_only: Annotated[
        bool, typer.Option("--own-past-only", help="Add only past selves, so that all others stay outsiders.")
    ] = False,
    opponent: Annotated[
        list[str] | None, typer.Option(metavar="BOT", help="Add only these opponents.")
    ] = None,
    on_finding: Annotated[
        Literal["warn", "stop", "rollback"], typer.Option(help="What to do when the guard says to go back.")
    ] = "warn",
    export_every: Annotated[float, typer.Option(min=0, help="Seconds between checkpoints.")] = 60,
    seed: Annotated[int | None, typer.Option(help="Of the weights, maps and moves.")] = None,
    setting: Annotated[
        list[str] | None, typer.Option("--set", metavar="K=V", help="A hyperparameter, such as epochs=2.")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or another torch device.")] = "auto",
    threads: Annotated[
        int | None, typer.Option(min=1, max=1024, help="The cores to use. By default, all.")
    ] = None,
    trust_bots: Unconfined = False,
) -> None:
    """Train a policy by self-play, with a league of past selves and other bots."""
    from matchyard.errors import InvalidInputError
    from matchyard.validation import parse_assignments
    from matchyard_arena.arena import Arena
    from matchyard_training.ppo.plan import OnFinding, Plan, require_packages

    if self_play_only + own_past_only + bool(opponent) > 1:
        raise InvalidInputError("Choose one of --self-play-only, --own-past-only and --opponent.")
    if resume and (initial or not (run or out)):
        raise InvalidInputError("--resume needs the run's --run or --out, and takes no --from.")
    if on_finding != "warn" and not league:
        raise InvalidInputError("--on-finding needs --league, since verdicts come from a league.")
    require_packages("torch", "tensorboard")
    from matchyard_training.ppo.training import train as run_training

    settings: dict[str, object] = {**parse_assignments(setting or [])}
    settings |= ({} if seed is None else {"seed": seed}) | ({"league_share": 0} if self_play_only else {})
    settings |= {"exploiter_share": 0} if self_play_only or own_past_only or opponent else {}
    run = run or (out.resolve().name if out else time.strftime("ppo-%m%d-%H%M%S"))
    with Arena(trust_bots=trust_bots) as arena, progress_bar() as bar:
        task = bar.add_task("Starting", total=steps)
        plan = Plan(
            setup=_setup(arena, game, parse_assignments(option or []), seats, league),
            folder=out or Path("runs", run),
            run=run,
            settings=settings,
            resume=resume,
            initial=initial,
            features=features,
            minutes=minutes,
            cpu_minutes=cpu_minutes,
            steps=steps,
            export_every_s=export_every,
            league=league,
            own_past_only=own_past_only,
            opponents=opponent or (),
            on_finding=OnFinding(on_finding),
            device=device,
            threads=threads,
            trust_bots=trust_bots,
            on_progress=lambda done: bar.update(task, completed=done.steps, description=_describe(done)),
            on_export=lambda path, done: remark(
                f"{path.name} after {done.cpu_s:.0f} s of CPU: {_describe(done)}"
            ),
            on_note=remark,
        )
        checkpoint, _ = run_training(plan)
    say(str(checkpoint))


def _setup(
    arena: "Arena", game: str, options: dict[str, str], seats: int | None, league: str | None
) -> "Setup":
    """A league gives the options and seats that the command leaves out."""
    from contextlib import suppress

    from matchyard.client import Client
    from matchyard.errors import MachineError
    from matchyard.formats.game_files import pack_game
    from matchyard.games.registry import find_game
    from matchyard_arena.rulebooks import local_rulebook

    given: dict[str, Any] = options
    if league:
        with suppress(MachineError), Client(patience_s=0) as client:  # Training never waits for the server.
            if (view := client.league(league)).game == find_game(pack_game(game)[0]).name:
                given, seats = view.options | given, seats or view.seats
    setup = local_rulebook(arena, game, given, seats).setup
    assert setup is not None
    return setup


def _describe(progress: "Progress") -> str:
    scores = (f"{name.removeprefix('builtin:')} {score:.0%}" for name, score in progress.scores.items())
    return ", ".join([f"{progress.steps_per_s:,.0f} steps/s", *scores])
