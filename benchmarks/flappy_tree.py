"""Flappy's `builtin:tree`: its speed beside a plain exhaustive search in Python, and its mean scores."""

import argparse

import numpy as np

from matchyard.games.flappy.state import PHYSICS
from matchyard_bots.registry import builtins_of, parse_builtin

from benchmarks.report import report, timed
from tests.bots.flappy.flights import brain_of, exhaustive_jump, fly

AUTHORS = "builtin:tree:points=false,retry=false,beyond=0,alpha=0"
COURSES = 64
COMPARED_COURSES = 2
FIRST_TURN = 2  # Before any bar is in sight the search is 20 deep, which takes Python minutes.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    seeds = range(1, parser.parse_args().seeds + 1)

    print("The author's search on classic")
    _compare_speed()
    for setting, least in (("classic", 340), ("hard", 400)):
        print(f"Mean scores on {setting}, seeds 1 to {seeds[-1]}")
        for name in builtins_of("flappy"):
            mean = fly(f"builtin:{name}", setting, seeds).scores.mean()
            report(f"builtin:{name}", mean, "points", at_least=least if name == "tree" else None)


def _compare_speed() -> None:
    turns: list[np.ndarray] = []
    fly(AUTHORS, "classic", range(1, COURSES + 1), watch=lambda views, _: turns.append(views))
    turns = turns[FIRST_TURN:]
    compared = [views["match_id"] < COMPARED_COURSES for views in turns]
    parameters = parse_builtin("flappy", AUTHORS)[1]
    with timed() as plain:
        expected = [
            exhaustive_jump(view, PHYSICS["classic"], parameters)
            for views, chosen in zip(turns, compared, strict=True)
            for view in views[chosen]
        ]
    plain_s = plain.cpu_s / len(expected)
    report("Plain exhaustive search in Python", 1e6 * plain_s, "us/decision")

    lanes = [views["match_id"].astype(np.int64) for views in turns]
    for label, recycle in (("searching afresh", False), ("recycling", True)):
        brain = brain_of(f"{AUTHORS},recycle={recycle}", "classic", COURSES)
        with timed() as ours:
            actions = list(map(brain.act, turns, lanes))
        ours_s = ours.cpu_s / sum(map(len, turns))
        jumps = np.concatenate(actions)["jump"][np.concatenate(compared)]
        report(f"builtin:tree, {label}", 1e6 * ours_s, "us/decision")
        report("  faster by", plain_s / ours_s, "times", at_least=500 if recycle else None)
        report(f"  decisions of {len(expected):,} that differ", (jumps != expected).sum(), at_most=0)


if __name__ == "__main__":
    main()
