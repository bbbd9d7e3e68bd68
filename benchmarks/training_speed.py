"""Training steps a CPU second, against bare torch on the same tensors. A step is one seat's turn.

python -m benchmarks.training_speed [--updates N] [--device cuda] [--set K=V]
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import numpy as np

from matchyard.games.interface import Tensors
from matchyard.games.seabed.game import GAME
from matchyard.validation import parse_assignments
from matchyard_bots.seabed.catalog import NETWORK
from matchyard_training.envs.batched import BatchedEnv, Step
from matchyard_training.ppo.learner import Learner
from matchyard_training.ppo.plan import Plan
from matchyard_training.ppo.training import Run, family_cpu_s

from benchmarks.report import report

PUBLISHED_PER_CORE = 9400  # reCurse: 300,000 steps a second on 32 cores and an RTX 3080
ROUNDS = 5


class Recording:
    """Stands in for an environment at no cost, by repeating steps that a real one gave."""

    def __init__(self, env: BatchedEnv, turns: int) -> None:
        self.setup, self.lanes, steps = env.setup, env.lanes, [env.reset()]
        for _ in range(turns):
            steps.append(env.step({name: mask.argmax(-1) for name, mask in steps[-1].masks.items()}))
        self._steps = cycle(steps)

    def reset(self) -> Step:
        return next(self._steps)

    def is_running(self) -> bool:
        return True

    def step(self, choices: Tensors) -> Step:
        return next(self._steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=8, help=f"in each of {ROUNDS} rounds")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--set", action="append", default=[], metavar="K=V", help="a hyperparameter")
    arguments = parser.parse_args()
    changes = parse_assignments(arguments.set)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as resources:

        def start(name: str, threads: int = 1, **settings: object) -> Run:
            plan = Plan(
                GAME.setup(),
                Path(folder, name),
                name,
                changes | settings,
                initial=NETWORK,
                device=arguments.device,
                threads=threads,
            )
            return Run(plan, resources)

        # Past selves join quickly, so that the league's dearest opponents are in the mix.
        soon = {"snapshot_every": 10, "redraw_every": 10}
        alone, league, both = start("alone", league_share=0), start("league", **soon), start("two", 2, **soon)
        settings = alone.learner.settings
        with BatchedEnv(alone.learner.env.setup, settings.matches) as env:
            bare = Learner(Recording(env, settings.turns), settings, arguments.device)
        trainers = [(bare, bare.update), *((run.learner, run.update) for run in (alone, league, both))]
        rates = np.zeros((1 + ROUNDS, len(trainers), 2))
        for round_number, index in np.ndindex(rates.shape[:2]):
            learner, update = trainers[index]
            steps, began = learner.steps, np.array([family_cpu_s(), time.perf_counter()])
            for _ in range(arguments.updates if round_number else 1):
                update()
            rates[round_number, index] = (learner.steps - steps) / (
                [family_cpu_s(), time.perf_counter()] - began
            )
    (bare_rate, _), (alone_rate, _), (league_rate, league_wall_rate), (_, two_cores) = np.median(
        rates[1:], axis=0
    )
    print(
        f"PPO on {arguments.device} in {bare.policy.precision}, epochs: {settings.epochs}, updates included"
    )
    report("Bare torch: steps", bare_rate, "a CPU second")
    report("Self-play: steps", alone_rate, "a CPU second")
    report("With the league: steps", league_rate, "a CPU second")
    report("With the league: steps", league_wall_rate, "a second")
    report("With the league, on two cores: steps", two_cores, "a second")
    report("That is, over one core", two_cores / league_wall_rate, "x")
    report("Self-play, as a share of bare torch", 100 * alone_rate / bare_rate, "%", at_least=80)
    report("With the league, as a share of self-play", 100 * league_rate / alone_rate, "%", at_least=80)
    report(
        f"With the league, over the published {PUBLISHED_PER_CORE:,} a core",
        league_rate / PUBLISHED_PER_CORE,
        "x",
    )


if __name__ == "__main__":
    main()
