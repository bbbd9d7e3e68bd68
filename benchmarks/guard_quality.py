"""How often the guard names what ails a simulated run, how often it cries wolf, and how well it picks."""

import argparse
from collections.abc import Iterable
from typing import Final, NamedTuple

import numpy as np

from matchyard.stats.guard.crosstable import Crosstable
from matchyard.stats.guard.estimates import estimate_scores
from matchyard.stats.guard.pick import (
    Contest,
    fresh_contest,
    hold_contest,
    plan_stages,
    shortlist,
    survivors,
    weigh_safety,
)
from matchyard.stats.guard.review import ALARMS, review
from matchyard.stats.guard.timeline import Timeline
from matchyard.stats.pairs import PairCounts

from benchmarks.report import report
from benchmarks.simulated_leagues import (
    AILING_RUNS,
    SOUND_RUNS,
    LiveLeague,
    Truth,
    crosstable,
    imported_history,
    invent_truth,
)

CHECKPOINTS: Final = 30
LOOKS: Final = 10
NEAR_ENOUGH: Final = 0.04
BUDGET: Final = 18_000
# The schedule, checkpoints, outsiders, and games for each checkpoint
HISTORIES: Final = (
    ("round robin", 6, 2, 1500),
    ("round robin", 12, 4, 800),
    ("doubling", 30, 6, 800),
    ("neighbours", 30, 3, 500),
    ("uneven", 40, 4, 1000),
    ("doubling", 500, 4, 60),
)
LOSS_IN_HISTORIES: Final = {"overfit": 150, "exploited": 250, "cycle": 150}


class Trial(NamedTuple):
    raised: set[str]
    shortfall: float  # Of the pick's true score from the best checkpoint's
    shortfall_with_budget: float
    shortfall_of_top_rated: float


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    seeds = range(parser.parse_args().seeds)
    for kind in (*AILING_RUNS, *SOUND_RUNS):
        print(f"{kind.capitalize()}: {len(seeds)} leagues of {CHECKPOINTS} checkpoints and 6 outsiders")
        raised, *shortfalls = zip(*(live_trial(kind, seed) for seed in seeds), strict=True)
        if kind in AILING_RUNS:
            report("Named", share(kind in kinds for kinds in raised), "%", at_least=95)
        else:
            report("False alarms, ever", share(map(is_alarm, raised)), "%", at_most=2)
        plain, budgeted, top_rated = (share(np.array(one) <= NEAR_ENOUGH) for one in shortfalls)
        report("Pick within 4 points of the best", plain, "%", at_least=95)
        report(f"The same with a budget of {BUDGET:,}", budgeted, "%", at_least=95)
        report("The top rating within 4 points of the best", top_rated, "%")
    for shape, checkpoints, outsiders, games in HISTORIES:
        print(
            f"Imported, {shape}: {checkpoints} checkpoints with {games} games each, and {outsiders} outsiders"
        )
        found = {
            kind: [history_trial(kind, seed, shape, checkpoints, outsiders, games) for seed in seeds]
            for kind in (*AILING_RUNS, *SOUND_RUNS)
        }
        for kind in AILING_RUNS:
            report(
                f"{kind.capitalize()} by {LOSS_IN_HISTORIES[kind]} Elo: named",
                share(kind in one for one in found[kind]),
                "%",
            )
        report(
            "Sound: false alarms",
            share(is_alarm(one) for kind in SOUND_RUNS for one in found[kind]),
            "%",
            at_most=2,
        )


def live_trial(kind: str, seed: int) -> Trial:
    """A sound run grows in ten steps, and whatever is raised on the way counts against the guard."""
    rng = np.random.default_rng(seed)
    truth = invent_truth(kind, rng, CHECKPOINTS)
    league = LiveLeague(truth, rng)
    for look in range(1 if kind in SOUND_RUNS else LOOKS, LOOKS + 1):
        table = league.settle(CHECKPOINTS * look // LOOKS)
    standing = {str(found.kind) for found in league.findings if found.confirmed}
    contest = contest_of(table)
    picks = (
        contest.by_mean[0],
        play_off(truth, contest, rng),
        np.argmax(table.ratings.mu[truth.checkpoints]),
    )
    shortfalls = truth.field_scores.max() - truth.field_scores[list(picks)]
    return Trial(league.ever_raised if kind in SOUND_RUNS else standing, *shortfalls)


def history_trial(kind: str, seed: int, shape: str, checkpoints: int, outsiders: int, games: int) -> set[str]:
    rng = np.random.default_rng(seed)
    truth = invent_truth(kind, rng, checkpoints, outsiders, loss_elo=LOSS_IN_HISTORIES.get(kind))
    findings = review(crosstable(truth, imported_history(truth, rng, shape, games)))
    return {found.kind for found in findings if found.confirmed}


def contest_of(table: Crosstable) -> Contest:
    timeline = Timeline(table, table.runs[0])
    return weigh_safety(hold_contest(timeline, estimate_scores(timeline)), timeline.run)


def play_off(truth: Truth, contest: Contest, rng: np.random.Generator) -> int:
    """The position of the checkpoint that successive halving picks."""
    alive = contest.checkpoints[shortlist(contest, np.ones(len(contest.checkpoints), np.bool_))].tolist()
    fresh = PairCounts.from_rows([])
    for stage in plan_stages(len(alive), 2 * len(contest.opponents), BUDGET):
        one, other = (ids.ravel() for ids in np.meshgrid(alive, contest.opponents))
        fresh += truth.play(rng, one, other, np.full(len(one), 2 * stage.rounds))
        alive = survivors(fresh_contest(fresh, alive, contest.opponents, contest.weights, contest.blind))
    return int(np.searchsorted(truth.checkpoints, alive[0]))


def is_alarm(kinds: set[str]) -> bool:
    return not kinds.isdisjoint(ALARMS)


def share(flags: Iterable[bool]) -> float:
    return 100 * float(np.mean(list(flags)))


if __name__ == "__main__":
    main()
