"""Trains with and without the league on equal CPU budgets, and scores what each run ends with.

python -m benchmarks.league_training [--cpu-minutes M] [--seeds N] [--exploit-matches N] [--out DIR]
python -m benchmarks.league_training --score CHECKPOINT.onnx

`benchmarks.real_runs` then puts the runs of --out before the guard.

The defaults only show that it runs. docs/training.md gives sizes that say something.
"""

import argparse
import io
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from itertools import product
from pathlib import Path

from matchyard.games.seabed.game import GAME
from matchyard.wire.attacks import Attack
from matchyard_arena.arena import Arena
from matchyard_bots.registry import builtins_of
from matchyard_training.attack import attack
from matchyard_training.ppo.plan import Plan
from matchyard_training.ppo.training import train

from benchmarks.head_to_head import measure
from benchmarks.report import report

GAMES = 2000
CHECKPOINTS = 20  # For each run, on a core of its own
KINDS = {"league": {}, "self-play": {"league_share": 0}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu-minutes", type=float, default=0.25, help="for each run")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--exploit-matches", type=int, default=2000, help="for each run's exploiter")
    parser.add_argument("--jobs", type=int, default=1, help="runs side by side")
    parser.add_argument("--out", type=Path, help="keep the runs in this new folder")
    parser.add_argument("--score", type=Path, help="only score this checkpoint against the scripted bots")
    arguments = parser.parse_args()
    if arguments.score:
        score_against_builtins(arguments.score, at_least=60)
        return
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(arguments.jobs) as pool:
        play = partial(
            train_and_score, arguments.out or Path(scratch), arguments.cpu_minutes, arguments.exploit_matches
        )
        for text in pool.map(play, product(range(1, arguments.seeds + 1), KINDS)):
            print(text, end="", flush=True)


def train_and_score(out: Path, cpu_minutes: float, exploit_matches: int, run: tuple[int, str]) -> str:
    """Gives back what it would print, so that runs side by side do not mix their lines."""
    seed, kind = run
    name = f"{kind}-{seed}"
    plan = Plan(
        GAME.setup(),
        out / name,
        name,
        {"seed": seed, **KINDS[kind]},
        cpu_minutes=cpu_minutes,
        export_every_s=60 * cpu_minutes / CHECKPOINTS,
        threads=1,
    )
    checkpoint, progress = train(plan)
    with redirect_stdout(io.StringIO()) as text:
        print(f"{name}: {progress.steps:,} steps in {progress.cpu_s:.0f} s of CPU")
        score_against_builtins(checkpoint)
        with Arena() as arena:
            target = arena.resolve(str(checkpoint), plan.setup)
            test = attack(arena, plan.setup, target, Attack(seed=0, budget=exploit_matches, warm=True))[
                0
            ].test
        report("Its score against its exploiter", 100 * test.score, f"% ± {100 * test.margin:.1f}")
    return text.getvalue()


def score_against_builtins(checkpoint: Path, at_least: float | None = None) -> None:
    with Arena() as arena:
        bot = arena.resolve(str(checkpoint), GAME.setup())
        for name, builtin in builtins_of(GAME.name).items():
            if name not in ("random", "network"):
                score, margin = measure(arena, bot, arena.resolve(f"builtin:{name}", GAME.setup()), GAMES, 1)
                label = f"Against {name}{', held out' * builtin.held_out}"
                report(label, 100 * score, f"% ± {100 * margin:.1f}", at_least=at_least)


if __name__ == "__main__":
    main()
