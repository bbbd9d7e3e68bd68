"""The guard's verdicts and picks on real runs in solved games, beside each checkpoint's exact worst case.

python -m benchmarks.guard_runs [--runs DIR] [--games dice ...] [--learners ...] [--schedules ...] [--seeds N]

Ladder games and exploiters are real, and the guard's own rules choose them, under default settings. They are
played in this process and kept beside each run. `--server` instead times `guard --wait` on two workers.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Final, NamedTuple

import numpy as np

from matchyard.results import MatchResult, rotations
from matchyard.stats.guard.attacks import Attacked, budget_of, next_attacks
from matchyard.stats.guard.crosstable import Crosstable
from matchyard.stats.guard.findings import Kind
from matchyard.stats.guard.review import gravest, review
from matchyard.stats.pairs import Integers, PairCounts, count_pairs
from matchyard.stats.ratings import Z_95
from matchyard.wire.attacks import Attack
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.exploits import DEFAULT_CPU_S
from matchyard.wire.leagues import LeagueDraft
from matchyard_arena.arena import Arena
from matchyard_bots.registry import PREFIX, sparring_partners
from matchyard_server.guard.attacks import TESTS
from matchyard_training.attack import attack
from matchyard_training.ppo.folder import RunFolder

from benchmarks.guard_quality import contest_of, is_alarm
from benchmarks.report import report
from benchmarks.simulated_leagues import LiveLeague, Truth, crosstable
from benchmarks.solved_games import GAMES, setup_of
from benchmarks.solved_runs import FOLDER, LEARNERS, SCHEDULES, solved_run
from tests.yard import Yard

TUNED_ON: Final = ("dice", "goofspiel", "oshi_zumo", "kuhn", "rps")
FALLEN: Final = 0.15  # From the best worst case to the last
SOUND: Final = 0.08  # An annealed run that falls no further than this is sound too
NEAR_ENOUGH: Final = 0.05
MATCH_S: Final = 60e-6  # What an exploiter's match costs in these games. Fixed, so that load changes nothing


class Judged(NamedTuple):
    tuned: bool
    fall: float
    annealed: bool
    kinds: set[str]
    go_back: bool
    shortfalls: list[float]  # From the best worst case: of the pick, the last checkpoint and the top rating


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=FOLDER)
    parser.add_argument("--games", nargs="+", choices=GAMES, default=["goofspiel"])
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--schedules", nargs="+", choices=SCHEDULES, default=list(SCHEDULES))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--server", action="store_true")
    arguments, judged = parser.parse_args(), []
    for seed, game, learner, kind in product(
        range(1, arguments.seeds + 1), arguments.games, arguments.learners, arguments.schedules
    ):
        run = RunFolder(solved_run(game, learner, kind, seed, arguments.runs))
        truth = np.array(list(json.loads((run.path / "truth.json").read_text()).values()))
        kinds, go_back, picks = (judge_on_server if arguments.server else judge)(game, run)
        judged.append(
            one := Judged(
                game in TUNED_ON,
                truth.max() - truth[-1],
                kind == "annealed",
                kinds,
                go_back,
                list(truth.max() - truth[picks]),
            )
        )
        short = "/".join(f"{100 * points:.0f}" for points in one.shortfalls)
        print(f"{run.path.name}: fell {100 * one.fall:.0f}, short by {short}, {' '.join(kinds)}", flush=True)
    for title, tuned in (("Games on which the guard was tuned", True), ("Held-out games", False)):
        if runs := [one for one in judged if one.tuned == tuned]:
            print(f"{title}: {len(runs)} runs")
            summarise(runs)


def summarise(judged: list[Judged]) -> None:
    fallen, sound = (
        [one for one in judged if one.fall >= FALLEN],
        [one for one in judged if one.fall <= SOUND or not (one.annealed or one.fall >= FALLEN)],
    )
    count("Fell by 15 points: sent back as overfit or collapse", fallen, _is_named, 95)
    count("Sound: no alarm", sound, lambda one: not is_alarm(one.kinds), 95)
    count("The pick is within 5 points of the best", judged, lambda one: one.shortfalls[0] <= NEAR_ENOUGH, 95)
    count("The last checkpoint is", judged, lambda one: one.shortfalls[1] <= NEAR_ENOUGH)
    count("The top rating is", judged, lambda one: one.shortfalls[2] <= NEAR_ENOUGH)


def _is_named(run: Judged) -> bool:
    return run.go_back and not run.kinds.isdisjoint({Kind.OVERFIT, Kind.COLLAPSE})


def count(
    label: str, runs: list[Judged], holds: Callable[[Judged], bool], at_least: float | None = None
) -> None:
    if runs:
        hits = sum(map(holds, runs))
        report(f"{label}, {hits} of {len(runs)}", 100 * hits / len(runs), "%", at_least=at_least)


@dataclass(frozen=True)
class RealGames(Truth):
    referee: Callable[[list[Any]], list[MatchResult]] | None = None

    def play(self, rng: np.random.Generator, one: Integers, other: Integers, games: Integers) -> PairCounts:
        tables = np.column_stack([one, other]).repeat((games + 1) // 2, axis=0).tolist()
        seeds = rng.integers(2**31, size=len(tables)).tolist()
        fixtures = [
            fixture for n, table in enumerate(tables) for fixture in rotations(seeds[n], tuple(table), n)
        ]
        results = self.referee(fixtures)
        return count_pairs(*zip(*((one.players, one.ranks, one.round) for one in results), strict=True))


def judge(game: str, run: RunFolder) -> tuple[set[str], bool, list[int]]:
    """The findings, whether to go back, and the positions of the pick, the last and the top-rated."""
    setup, steps = setup_of(game), run.steps()
    names = [PREFIX + one.name for one in sparring_partners(setup)]
    outsiders, checkpoints = np.split(np.arange(len(names) + len(steps)), [len(names)])
    names += [str(run.checkpoint(step)) for step in steps]
    with Arena(trust_bots=True) as arena, _kept(run.path / "evidence.json") as kept:

        def ladder() -> list[Any]:
            bots = [arena.resolve(name, setup) for name in names]
            games = RealGames(
                np.zeros(0), outsiders, checkpoints, lambda some: arena.referee(setup).play(bots, some)
            )
            return LiveLeague(games, np.random.default_rng(0)).settle(len(steps)).pairs.rows()

        def exploit(target: int, number: int, tries: int) -> Attacked:
            order = Attack(seed=tries, budget=budget_of(number), tests=TESTS)
            test = kept(
                f"{steps[target - checkpoints[0]]} {order.budget}" + " again" * tries,
                lambda: attack(arena, setup, arena.resolve(names[target], setup), order)[0].test.model_dump(),
            )
            return Attacked(
                target, number, test["score"], test["margin"] / Z_95, test["learnt"], test["entropy"]
            )

        pairs = PairCounts.from_rows(kept("ladder", ladder))
        table, attacks = crosstable(Truth(np.zeros(0), outsiders, checkpoints), pairs, len(steps)), []
        ranking = checkpoints[contest_of(table).by_mean].tolist()
        while (plan := next_attacks(checkpoints, attacks, DEFAULT_CPU_S / MATCH_S, ranking))[1]:
            number, target = plan[0], plan[1][0]
            attacks.append(exploit(target, number, sum(one[:2] == (target, number) for one in attacks)))
    table = Crosstable(pairs, table.ratings, [replace(table.runs[0], attacks=attacks)])
    findings, pick = review(table), contest_of(table).by_mean[0]
    kinds = {str(found.kind) for found in findings if found.confirmed}
    go_back = gravest(table.runs[0], findings, checkpoints[pick])[1]
    return kinds, go_back, [pick, -1, table.ratings.mu[checkpoints].argmax()]


@contextmanager
def _kept(path: Path) -> Iterator[Callable[[str, Callable[[], Any]], Any]]:
    """Works out each thing once, however often the benchmark is run."""
    known = json.loads(path.read_text()) if path.exists() else {}
    try:
        yield lambda key, work: known[key] if key in known else known.setdefault(key, work())
    finally:
        path.write_text(json.dumps(known))


def judge_on_server(game: str, run: RunFolder) -> tuple[set[str], bool, list[int]]:
    (name, options), steps = GAMES[game], run.steps()
    with tempfile.TemporaryDirectory() as folder, Yard(Path(folder), workers=2) as yard:
        client, began = yard.client, time.perf_counter()
        client.create_league(LeagueDraft(name=game, game=f"openspiel:{name}", options=options))
        for step in steps:
            client.submit(game, run.checkpoint(step), EntrantDraft(run="run", step=step))
        guarded = client.wait_for_verdicts(game)
        verdict = guarded.runs[0].verdict
        report(f"From the first upload to `{verdict.title}`", time.perf_counter() - began, "s", at_most=120)
        top = next(row.step for row in client.leaderboard(game) if row.run)
        picks = [steps.index(client.pick(game).by_mean.step), -1, steps.index(top)]
    return {found.kind for found in guarded.findings}, verdict.step is not None, picks


if __name__ == "__main__":
    main()
