import json
import math

import numpy as np
import pytest
import trueskill
from hypothesis import given
from hypothesis import strategies as st

from matchyard.stats.pairs import PairCounts, count_pairs
from matchyard.stats.posterior import MODEL
from matchyard.stats.ratings import ELO_PER_MU, fit_ratings

from benchmarks.rating_quality import five_fold_log_losses, play_by_the_model, read_history
from tests.support import outside_data

results = st.lists(
    st.tuples(st.integers(0, 7), st.integers(0, 7), st.integers(0, 2), st.integers(1, 300)), max_size=25
)


def records(*rows):
    """From (winner, loser, wins, losses)."""
    players = [
        pair for one, other, wins, losses in rows for pair in [(one, other)] * wins + [(other, one)] * losses
    ]
    return count_pairs(players, [(1, 2)] * len(players))


def test_a_round_robin_agrees_with_the_trueskill_package():
    rng = np.random.default_rng(0)
    players = rng.permutation(np.repeat(np.column_stack(np.triu_indices(8, 1)), 100, axis=0))
    ranks = play_by_the_model(rng.normal(25, 3, 8), players, rng)
    package = trueskill.TrueSkill(tau=0, draw_probability=np.mean(ranks[:, 0] == ranks[:, 1]))
    online = [package.create_rating()] * 8
    for (one, other), match_ranks in zip(players, ranks, strict=True):
        (online[one],), (online[other],) = package.rate([(online[one],), (online[other],)], match_ranks)

    ratings = fit_ratings(count_pairs(players, ranks), range(8))

    mu = np.array([rating.mu for rating in online])
    assert ratings.mu - 25 == pytest.approx(mu - mu.mean(), abs=0.4)
    assert ratings.sigma == pytest.approx([rating.sigma for rating in online], rel=0.1)


def test_a_small_lead_is_worth_its_logistic_elo():
    ratings = fit_ratings(records((1, 2, 5500, 4500)), [1, 2], anchors=[2])

    assert pytest.approx(47.0, abs=0.05) == ELO_PER_MU
    assert ratings.elo == pytest.approx([400 * math.log10(55 / 45), 0], abs=0.2)
    assert ratings.expected_score(1, 2) == pytest.approx(0.55, abs=1e-3)


def test_a_perfect_score_stays_finite_and_is_marked_as_a_bound():
    ratings = fit_ratings(records((1, 2, 100, 0)), [1, 2])

    assert ratings.mu[0] - ratings.mu[1] == pytest.approx(15, abs=1)
    assert (ratings.at_least.tolist(), ratings.at_most.tolist()) == ([True, False], [False, True])


def test_groups_without_games_between_them_are_centred_apart_and_do_not_compare():
    ratings = fit_ratings(
        records((1, 2, 60, 40), (2, 3, 60, 40), (8, 9, 70, 30)), [1, 2, 3, 5, 8, 9], anchors=[9]
    )

    assert ratings.group.tolist() == [1, 1, 1, 2, 0, 0]
    assert ratings.mu[[1, 3, 5]] == pytest.approx(25)
    assert ratings.sigma[3] == MODEL.sigma
    assert ratings.contrast([1], [8])[1] == math.inf


def test_a_long_chain_keeps_its_span_and_its_ends_are_less_sure_than_neighbours():
    size = 2000
    first, ones = np.arange(size - 1), np.ones(size - 1)
    chain = PairCounts.from_columns(
        first, first + 1, 1000 * ones, 497 * ones, 0 * ones, 503 * ones, 1000 * ones, *[0 * ones] * 3
    )

    ratings = fit_ratings(chain, range(size), anchors=[0])

    step, step_error = ratings.contrast([1], [0])
    assert ratings.elo_per_mu * step == pytest.approx(400 * math.log10(503 / 497), rel=0.01)
    assert ratings.mu[-1] - 25 == pytest.approx(step * (size - 1), rel=0.01)
    assert ratings.error_against_anchors(size - 1) == pytest.approx(
        step_error * math.sqrt(size - 1), rel=0.01
    )


@pytest.mark.parametrize(
    ("seat_luck", "shared_luck", "low", "high"), [(0, 0, 0.9, 1.1), (5, 0, 0.5, 0.8), (0, 50, 1.7, 2)]
)
@pytest.mark.parametrize("seats", [2, 4])
def test_rounds_that_cancel_luck_narrow_the_interval_and_repeats_widen_it(
    seats, seat_luck, shared_luck, low, high
):
    rng, rounds = np.random.default_rng(1), 2000
    players = np.tile([np.roll(np.arange(seats), shift) for shift in range(seats)], (rounds, 1))
    by_seat, by_entrant = (
        rng.normal(0, luck, (rounds, seats)).repeat(seats, axis=0) for luck in (seat_luck, shared_luck)
    )
    performance = rng.normal(0, 4, players.shape) + by_seat + np.take_along_axis(by_entrant, players, 1)

    counts = count_pairs(players, (-performance).argsort().argsort(), np.arange(len(players)) // seats)

    assert low <= fit_ratings(counts, range(seats)).round_variance <= high


def test_an_entrant_whose_own_rounds_repeat_keeps_a_wide_interval_among_many_that_do_not():
    rng, rounds = np.random.default_rng(0), 3000
    players = np.concatenate([np.tile([[one, 0], [0, one]], (rounds, 1)) for one in range(1, 11)])
    first_wins = rng.integers(2, size=len(players))
    first_wins[1 : 2 * rounds : 2] = 1 - first_wins[0 : 2 * rounds : 2]  # Entrant 1 wins both or neither.
    ranks = np.stack([2 - first_wins, 1 + first_wins], axis=1)

    sigma = fit_ratings(count_pairs(players, ranks, np.arange(len(players)) // 2), range(11)).sigma

    assert sigma[1] / sigma[2] == pytest.approx(math.sqrt(2 / 1.1), rel=0.03)


@given(results, results)
def test_any_results_give_finite_ratings_that_do_not_depend_on_the_start(earlier, later):
    def count(rows):
        played = np.repeat(np.array(rows, dtype=np.int64).reshape(-1, 4), [row[3] for row in rows], axis=0)
        return count_pairs(played[:, :2], np.column_stack([played[:, 2], np.ones(len(played), np.int64)]))

    cold = fit_ratings(count(later), range(8), [0, 1])
    warm = fit_ratings(count(later), range(8), [0, 1], start=fit_ratings(count(earlier), range(6)))

    assert np.isfinite([cold.mu, cold.sigma]).all()
    assert warm.mu == pytest.approx(cold.mu, abs=1e-5)
    assert warm.draw_margin == pytest.approx(cold.draw_margin, abs=1e-5)


def test_a_real_league_is_predicted_better_than_by_online_trueskill():
    players, ranks = read_history(outside_data("samples/psyleague/real-2p/psyleague.games"))

    losses = five_fold_log_losses(players, ranks)

    assert losses.ours < losses.online_tuned < losses.online_default
    assert losses.ours == pytest.approx(0.616, abs=0.01)


def test_ten_shuffles_of_a_real_league_give_one_ranking():
    lines = outside_data("samples/psyleague/real-2p/psyleague.games").read_text().splitlines()
    games, rng, fits = list(map(json.loads, lines)), np.random.default_rng(0), []
    for _ in range(10):
        rng.shuffle(games)
        ids = {}  # As an import would number them: in the order of their first game
        players = [[ids.setdefault(name, len(ids)) for name in game["players"]] for game in games]
        ratings = fit_ratings(count_pairs(players, [game["ranks"] for game in games]), list(ids.values()))
        fits.append([ratings.mu[ids[name]] for name in sorted(ids)])

    assert np.ptp(fits, axis=0).max() < 1e-6
