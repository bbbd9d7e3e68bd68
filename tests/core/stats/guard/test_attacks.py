from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.stats.guard.attacks import STRETCH, Attacked, budget_of, measure_safety, next_attacks
from matchyard.stats.guard.review import gravest, review

from benchmarks.guard_quality import contest_of
from benchmarks.simulated_leagues import crosstable
from tests.core.stats.guard.test_findings import league

ALLOWANCE = 1_500_000


def attack_all(checkpoints, score_of, allowance=ALLOWANCE, entropy_of=lambda position: None, attacks=()):
    """The ladder likes the newest best."""
    attacks = list(attacks)
    while (plan := next_attacks(checkpoints, attacks, allowance, checkpoints[::-1].tolist()))[1]:
        target = plan[1][0]
        position = target - checkpoints[0]
        attacks.append(
            Attacked(target, plan[0], score_of(position, plan[0]), 0.005, True, entropy_of(position))
        )
    return attacks


def judge(worst_cases, edit=lambda lead: None, missed=lambda position, number: 0, **options):
    """A run that climbs the ladder. Gives its alarms, the pick's position, and whether to go back."""
    truth, pairs = league(20 * np.arange(len(worst_cases)), [0, 100], edit, games=400)
    attacks = attack_all(
        truth.checkpoints, lambda at, number: worst_cases[at] / 100 + missed(at, number), **options
    )
    table = crosstable(truth, pairs)
    table.runs = [replace(table.runs[0], attacks=attacks)]
    findings, pick = review(table), contest_of(table).by_mean[0]
    go_back = gravest(table.runs[0], findings, truth.checkpoints[pick])[1]
    return {found.kind for found in findings if found.confirmed}, pick, go_back


@pytest.mark.parametrize(("last_entropy", "kind"), [(0.5, "overfit"), (0.1, "collapse")])
def test_a_worst_case_that_falls_is_named_by_the_policys_entropy(last_entropy, kind):
    worst_cases = [20, 30, 35, 36, 30, 22, 18, 17]

    verdict = judge(worst_cases, entropy_of=lambda at: 0.6 if at < 5 else last_entropy)

    assert verdict == ({kind}, 3, True)


@pytest.mark.parametrize(
    "worst_cases",
    [[20, 30, 36, 15, 12, 30, 35, 36], [0, 1, 0, 2, 0, 1, 0, 0], [70, 75, 80, 75, 65, 60, 55, 50]],
    ids=["a dip that is over", "all fully exploitable", "exploiters that lose"],
)
def test_these_are_no_alarm_and_leave_the_newest_as_the_pick(worst_cases):
    assert judge(worst_cases, entropy_of=lambda at: 1 / (1 + at)) == (set(), 7, False)


@pytest.mark.parametrize(
    ("last_three", "alarm"), [([36, 35, 24], False), ([25, 25, 24], True), ([36, 35, 20], True)]
)
def test_one_checkpoint_must_fall_further_than_three_to_raise_an_alarm(last_three, alarm):
    assert judge([20, 30, 35, 36, 36, *last_three])[2] == alarm


def test_one_unlucky_exploiter_neither_raises_an_alarm_nor_decides_the_pick():
    luck = iter([0.15])

    def missed(position, number):
        return next(luck, 0) if (position, number) == (2, 3) else 0

    assert judge([22] * 8, missed=missed) == (set(), 7, False)


def test_a_pick_that_only_just_looks_safe_meets_a_second_exploiter():
    luck = iter([0.05])

    def missed(position, number):
        return next(luck, 0) if (position, number) == (7, 3) else 0

    assert judge([30] * 7 + [23], missed=missed)[1] == 6


def test_a_short_attack_that_is_still_finding_more_does_not_call_a_fall():
    def missed(position, number):
        return 0.15 * (3 - number) * (position < 6)

    assert judge([30] * 8, missed=missed, allowance=budget_of(2) / STRETCH)[0] == set()


def test_giving_up_points_against_outsiders_for_safety_is_no_overfitting():
    def lose(lead):
        lead[:2, -3:] = 200

    assert judge([30] * 8, lose)[0] == {"overfit"}
    assert "overfit" not in judge([20] * 5 + [40] * 3, lose)[0]


@pytest.mark.parametrize(("score", "counts"), [(0.5, True), (0.7, False)])
def test_a_long_attack_that_finds_nothing_counts_if_its_exploiters_hold_their_own(score, counts):
    checkpoints, attacks = np.arange(8), []
    while (plan := next_attacks(checkpoints, attacks, ALLOWANCE, []))[1]:
        attacks.append(Attacked(plan[1][0], plan[0], score, 0.005, False, None))

    safety = measure_safety(checkpoints, attacks)

    assert (safety.telling, budget_of(safety.round) == 192_000) == (counts, counts)


@given(st.integers(1, 300), st.integers(0, 300), st.integers(200, 10**7), st.randoms(use_true_random=False))
def test_an_attack_ends_within_its_allowance_and_covers_a_run_that_has_grown(size, growth, allowance, chance):
    def score_of(position, number):
        return chance.uniform(0.2, 0.4)

    checkpoints = np.arange(size + growth)
    before = attack_all(checkpoints[:size], score_of, allowance)
    attacks = attack_all(checkpoints, score_of, allowance, attacks=before)

    safety = measure_safety(checkpoints, attacks)
    assert safety.tries.max() <= 3
    assert budget_of(safety.round) <= STRETCH * allowance
    assert safety.positions[-1] == len(checkpoints) - 1
    assert np.diff(safety.positions, prepend=-1).max() <= max(len(checkpoints) // 4, 1)
