"""What `matchyard tune` gains from poor parameters, on a budget of CPU time so that load does not matter."""

import argparse
import tempfile
import time
from pathlib import Path

from matchyard.games.registry import find_game
from matchyard_arena.arena import Arena
from matchyard_bots.search.spaces import start_of
from matchyard_training.tuning.heats import Budget, HeatRunner
from matchyard_training.tuning.pools import default_opponents
from matchyard_training.tuning.progress import load_progress
from matchyard_training.tuning.subjects import Delivery, subject_for
from matchyard_training.tuning.tuner import tune

from benchmarks.report import report

POOR_STARTS = {
    "seabed": ("builtin:banker:bank_at=4,light_range=500,teamwork=0", {}),
    "flappy": ("builtin:tree:depth=16,alpha=0.1,points=false,retry=false", {"setting": "hard"}),
    "halite": ("builtin:pheromone:full_cargo=500,sight=2,patience=1,spawn_halite_2p=3500", {"size": 32}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", action="append", choices=POOR_STARTS, help="By default, seabed and flappy")
    parser.add_argument("--cpu-s", type=float, default=30, help="Ten minutes on two cores is 1200")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for game in options.game or ["seabed", "flappy"]:
        with Arena() as arena, tempfile.TemporaryDirectory() as folder:
            _tune(
                arena,
                game,
                Budget(options.cpu_s, time.process_time),
                Path(folder, "state.json"),
                options.seed,
            )


def _tune(arena: Arena, game: str, budget: Budget, state: Path, seed: int) -> None:
    text, options = POOR_STARTS[game]
    setup = find_game(game).setup(options, 2)
    subject = subject_for(arena.resolve(text, setup), game, {}, Delivery(), [])
    pool, held_out = (
        [arena.resolve(name, setup) for name in default_opponents(setup, held_out=side)]
        for side in (False, True)
    )
    progress = load_progress(state, {}, start_of(subject.space), seed)
    runner = HeatRunner(arena.referee(setup), setup.seats, setup.game.seeds)

    verdict = tune(runner, subject, pool, held_out, budget, progress, lambda _: None)

    print(f"{game}: from {text}\n  to {subject.describe(verdict.values)}")
    report(
        f"CPU for {len(progress.race.trials)} trials and {progress.matches:,} matches",
        progress.race.spent,
        "s",
    )
    for label, elo in (("its start", verdict.over_start), ("held-out opponents", verdict.on_held_out)):
        assert elo is not None
        report(f"Gain against {label} ({elo.low:+.0f} to {elo.high:+.0f})", elo.value, "Elo", at_least=100)


if __name__ == "__main__":
    main()
