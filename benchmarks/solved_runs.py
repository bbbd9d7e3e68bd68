"""Real self-play runs in solved games, with each checkpoint's exact worst case.

python -m benchmarks.solved_runs [--out DIR] [--seeds N] [--games dice ...] [--learners ours sb3]

A sound run keeps its entropy bonus. An annealed one lowers it to nothing between 40% and 70% of the way.
The learners are our trainer and sb3-contrib's MaskablePPO. Runs that are in DIR already are kept.
"""

import argparse
import json
import shutil
import warnings
from collections.abc import Callable
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import torch

from matchyard.folders import cache_folder
from matchyard_training.envs.batched import BatchedEnv
from matchyard_training.envs.survey import single_hands
from matchyard_training.ppo.folder import RunFolder, export
from matchyard_training.ppo.learner import Learner
from matchyard_training.ppo.settings import settings_for

from benchmarks.report import report
from benchmarks.solved_games import GAMES, SolvedGame, setup_of

FOLDER = cache_folder() / "solved-runs"
CHECKPOINTS = 24
SCHEDULES = {
    "sound": lambda spent: 0.2,
    "annealed": lambda spent: float(np.interp(spent, [0.4, 0.7], [0.25, 0])),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=FOLDER)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--games", nargs="+", choices=GAMES, default=["goofspiel"])
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    arguments = parser.parse_args()
    seeds = range(1, arguments.seeds + 1)
    for seed, learner, game, kind in product(seeds, arguments.learners, arguments.games, SCHEDULES):
        folder = solved_run(game, learner, kind, seed, arguments.out)
        truth = list(json.loads((folder / "truth.json").read_text()).values())
        report(f"{folder.name}: the worst case ends at", 100 * truth[-1], f"% (best {100 * max(truth):.0f})")


def solved_run(game: str, learner: str, kind: str, seed: int, out: Path = FOLDER) -> Path:
    """A folder with checkpoints/step_N.onnx, and their worst cases in truth.json."""
    run = RunFolder(out / f"{game}-{learner}-{kind}-{seed}")
    if not (truth := run.path / "truth.json").exists():
        shutil.rmtree(run.path, ignore_errors=True)
        run.checkpoint(0).parent.mkdir(parents=True)
        torch.set_num_threads(1)
        LEARNERS[learner](game, SCHEDULES[kind], seed, run)
        truth.write_text(
            json.dumps({step: solved(game).worst_case(run.checkpoint(step)) for step in run.steps()})
        )
    return run.path


@cache
def solved(game: str) -> SolvedGame:
    return SolvedGame(*GAMES[game], setup_of(game).game.hands)


def train_ours(game: str, entropy_at: Callable[[float], float], seed: int, run: RunFolder) -> None:
    setup, updates = single_hands(setup_of(game)), 8
    settings = settings_for(setup, {"seed": seed, "league_share": 0, "exploiter_share": 0, "turns": 4})
    with BatchedEnv(setup, settings.matches, seed=seed) as env:
        learner = Learner(env, settings)
        while (spent := learner.updates / (updates * CHECKPOINTS)) < 1:
            learner.settings = settings.model_copy(update={"entropy_weight": entropy_at(spent)})
            learner.update()
            if learner.updates % updates == 0:
                export(learner.policy, run.checkpoint(learner.steps))


def train_sb3(game: str, entropy_at: Callable[[float], float], seed: int, run: RunFolder) -> None:
    from sb3_contrib import MaskablePPO

    from benchmarks.sb3_self_play import Logits, SelfPlay

    env = SelfPlay(*GAMES[game], matches=256, seed=seed)
    model = MaskablePPO(
        "MlpPolicy", env, 2e-3, n_steps=8, batch_size=512, n_epochs=2, seed=seed, device="cpu"
    )
    env.policy = Logits(model.policy)
    for number in range(CHECKPOINTS):
        model.ent_coef = entropy_at(number / CHECKPOINTS)
        model.learn(6 * model.n_steps * env.num_envs, reset_num_timesteps=False)
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                env.policy,
                (torch.zeros(1, *env.observation_space.shape),),
                run.checkpoint(model.num_timesteps),
                input_names=["obs"],
                dynamic_axes={"obs": {0: "batch"}},
                dynamo=False,
            )


LEARNERS = {"ours": train_ours, "sb3": train_sb3}

if __name__ == "__main__":
    main()
