from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.stats import sprt

from benchmarks.simulated_gates import Table, mean_games, pass_rate

round_scores = st.lists(st.sampled_from([0, 0.25, 0.5, 0.75, 1]), max_size=300)


def test_a_published_pentanomial_gives_its_known_figures():
    scores = [0] * 95 + [0.5] * 250 + [1] * 155
    never_stops = sprt.Hypotheses(0, 10, 1e-99, 1e-99)

    step = sprt.advance(never_stops, sprt.Sums(), scores)

    elo, margin, superiority = sprt.estimate(never_stops, step.sums)
    assert step.llrs[-1] == pytest.approx(3.13, abs=0.03)  # N (s1 - s0)(2m - s0 - s1) / 2v, worked by hand
    assert (elo, margin) == (pytest.approx(41.89, abs=0.01), pytest.approx(21.6, abs=0.2))
    assert superiority == pytest.approx(0.9999, abs=1e-4)
    assert (sprt.BETTER.fail_at, sprt.BETTER.pass_at) == pytest.approx((-2.94, 2.94), abs=0.005)


def test_identical_deterministic_bots_pass_in_sixty_rounds():
    step = sprt.advance(sprt.NO_WORSE, sprt.Sums(), [0.5] * 100)

    assert (step.decision, step.sums.rounds, len(step.llrs)) == ("passed", 60, 60)


@pytest.mark.parametrize(("score", "decision"), [(1, "passed"), (0, "failed")])
def test_nothing_is_decided_before_twenty_rounds(score, decision):
    assert sprt.advance(sprt.POOL_MEMBER, sprt.Sums(), [score] * 19).decision is None
    assert sprt.advance(sprt.POOL_MEMBER, sprt.Sums(), [score] * 20).decision == decision


@given(round_scores, st.integers(1, 50))
def test_the_size_of_batches_changes_nothing(scores, size):
    whole, step = (
        sprt.advance(sprt.POOL_MEMBER, sprt.Sums(), scores),
        sprt.advance(sprt.POOL_MEMBER, sprt.Sums(), []),
    )

    for start in range(0, len(scores), size):
        if step.decision is None:
            step = sprt.advance(sprt.POOL_MEMBER, step.sums, scores[start : start + size])

    assert (step.sums, step.decision) == (whole.sums, whole.decision)


@given(st.lists(st.integers(1, 4), min_size=2, max_size=4))
def test_the_seats_of_a_match_score_one_half_on_average(ranks):
    scores = [sprt.match_score(ranks, seat) for seat in range(len(ranks))]

    assert np.mean(scores) == pytest.approx(0.5)
    assert np.argmax(scores) == np.argmin(ranks)


def test_differences_are_tested_and_shown_on_the_scale_of_plain_scores():
    paired = replace(sprt.POOL_MEMBER, of_differences=True)
    observed = sprt.score_difference(0.4, 0.5)

    assert paired.scores == pytest.approx((0.4573, 0.5), abs=1e-4)
    assert sprt.estimate(paired, sprt.Sums(100, 100 * observed, 30)).elo == pytest.approx(-70.4, abs=0.1)


@pytest.mark.parametrize("seats", [2, 3, 4])
def test_the_default_gate_keeps_its_error_rates(seats):
    table = Table(seats, np.random.default_rng(0))

    def rate(elo):
        return pass_rate([table.default_gate(elo) for _ in range(3000)])

    assert rate(0) >= 0.98
    assert rate(-20) <= 0.06
    assert rate(-30) <= 0.01


def test_an_equal_bot_takes_under_half_the_games_of_a_test_of_fixed_size():
    table = Table(2, np.random.default_rng(0))

    games = mean_games([table.duel(sprt.NO_WORSE, 0) for _ in range(300)])

    assert games < table.fixed_size_games(sprt.NO_WORSE) / 2


def test_a_bot_exactly_on_the_bar_seldom_passes_a_minimum_rating():
    chance, looks = np.random.default_rng(0), np.array(sprt.RATING_LOOKS)
    estimates = (
        np.cumsum(chance.normal(0, np.sqrt(np.diff(looks, prepend=0)), (4000, len(looks))), axis=1) / looks
    )

    def verdict(ratings):
        return next(filter(None, map(sprt.judge_rating, ratings, looks**-0.5, [0] * len(looks))), None)

    assert 0.02 < np.mean([verdict(ratings) == "passed" for ratings in estimates]) < 0.05
