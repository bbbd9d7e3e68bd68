"""Kaggle's games through Matchyard, sandboxes included, beside the library's own loop.

The two draw the agents' chance differently, so their matches differ in length. They are compared by the turn.
"""

import argparse
import subprocess
from pathlib import Path

import psutil

from matchyard_arena.arena import Arena
from matchyard_arena.interpreters import python_at
from matchyard_arena.rulebooks import local_rulebook
from matchyard_arena.series import series

from benchmarks.report import report

# The game's own agents, and how many matches to time
GAMES = {
    "connectx": (["random"] * 2, 200),
    "hungry_geese": (["random"] * 4, 100),
    "orbit_wars": (["random"] * 2, 1),
    "kaggriculture": (["random"] * 2, 2),
}
LIBRARY = """
import random, sys, time
from kaggle_environments import make
game, matches, *agents = sys.argv[1:]
make(game).run(agents)
seeded = "seed" in make(game).configuration
started, turns = time.process_time(), 0
for seed in range(1, 1 + int(matches)):
    random.seed(seed)
    turns += len(make(game, {"seed": seed} if seeded else {}).run(agents)) - 1
print(turns / (time.process_time() - started))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", type=Path, required=True, help="that has kaggle-environments")
    parser.add_argument("--games", nargs="+", choices=GAMES, default=list(GAMES))
    arguments = parser.parse_args()
    python = python_at(arguments.python)
    for game in arguments.games:
        agents, matches = GAMES[game]
        print(f"{game}, {' vs '.join(agents)}")
        command = [python, "-c", LIBRARY, game, str(matches), *agents]
        theirs = float(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])
        ours = our_rate(game, agents, matches, python)
        report("The library's loop", theirs, "turns/CPU s")
        report("Matchyard", ours, "turns/CPU s")
        report("Matchyard over the library", ours / theirs, "x", at_least=2)


def our_rate(game: str, agents: list[str], matches: int, python: str) -> float:
    with Arena() as arena:
        rulebook = local_rulebook(arena, f"kaggle:{game}", {}, len(agents), python=python)
        bots = [rulebook.resolve(f"builtin:{agent}") for agent in agents]
        fixtures = series(rulebook.seeds, 1, len(agents), matches * len(agents))[:: len(agents)]
        rulebook.play(bots, series(rulebook.seeds, 0, len(agents), 1), lambda _: None)
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        before = cpu_s(family)
        results, _ = rulebook.play(bots, fixtures, lambda _: None)
        assert len(results) == matches
        rate = sum(result.turns or 0 for result in results) / (cpu_s(family) - before)
        rulebook.close()
        return rate


def cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in processes)


if __name__ == "__main__":
    main()
