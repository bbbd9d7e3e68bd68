import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matchyard.stats.matchmaking import Matchmaker, Placing, pairing_games, seat_opponents
from matchyard.stats.pairs import PairCounts
from matchyard.stats.ratings import ELO_PER_MU, fit_ratings

from benchmarks.rating_quality import ModelLeague, place_newcomers


@pytest.mark.parametrize("seats", [2, 4])
def test_placed_intervals_hold_the_truth_95_times_in_100(seats):
    placings = place_newcomers(seats, count=200, entrants=30, seed=0)

    assert 0.91 <= np.mean([one.covered for one in placings]) <= 0.99
    assert min(one.opponents for one in placings) >= 12
    assert max(one.elo_error for one in placings) <= 20
    assert np.mean([one.stages for one in placings]) < 2.6


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from([0, 2, 5, 40, 80]), min_size=1, max_size=15),
    st.integers(2, 4),
    st.sampled_from([Placing(), Placing(80), Placing(20, 5), Placing(20, 150)]),
)
def test_any_league_ends_up_placed_in_a_few_stages(skills, seats, placing):
    league = ModelLeague(np.array(skills, dtype=float), seats, np.random.default_rng(0), placing)

    assert league.place(range(len(skills))) <= 12


def test_one_far_above_everybody_stops_after_a_few_hundred_games():
    league = ModelLeague(np.array([25.0] * 13 + [25 + 1500 / ELO_PER_MU]), 2, np.random.default_rng(0))
    league.place(range(13))

    league.place([13])

    assert 200 <= league.ratings.games[13] < 300
    assert league.ratings.at_least[13]


def test_the_last_few_games_go_to_one_opponent_and_the_bulk_to_several():
    league = ModelLeague(np.full(14, 25.0), 2, np.random.default_rng(0))
    league.place(range(13))
    league.play(league.refit(14).plan(13, 2))
    matchmaker = league.refit(14)
    bulk = {one.players[1]: 2.0 * one.rounds for one in matchmaker.plan(13, 2)}
    assert len(bulk) >= 6

    nearly_all = {opponent: 0.92 * games for opponent, games in bulk.items()}

    assert len(matchmaker.plan(13, 2, nearly_all)) == 1


def test_games_under_way_are_not_asked_for_again():
    league = ModelLeague(np.full(14, 25.0), 2, np.random.default_rng(0))
    league.place(range(13))
    for _stage in range(2):
        matchmaker = league.refit(14)
        pairings = matchmaker.plan(13, 2)
        pending = {pairing.players[1]: pairing_games(pairing, 13)[pairing.players[1]] for pairing in pairings}

        assert pairings
        assert matchmaker.plan(13, 2, pending) == []
        league.play(pairings)


def test_an_entrant_with_nobody_to_play_is_placed():
    pairs = PairCounts.from_rows([])
    ratings = fit_ratings(pairs, [1, 2])

    assert Matchmaker(ratings, pairs, [1]).is_placed(1)
    assert Matchmaker(ratings, pairs, [1, 2], resting=[(1, 2)]).is_placed(1)
    assert not Matchmaker(ratings, pairs, [1, 2]).is_placed(1)


@given(st.dictionaries(st.integers(1, 9), st.floats(0, 500), max_size=9), st.integers(2, 4))
def test_seating_gives_each_opponent_its_games_and_less_than_a_round_more(owed, seats):
    given_games = dict.fromkeys(owed, 0.0)
    for pairing in seat_opponents(0, owed, seats):
        assert len(pairing.players) == seats
        for opponent, games in pairing_games(pairing, 0).items():
            given_games[opponent] += games

    assert all(-1e-5 <= given_games[opponent] - games <= 7.2 for opponent, games in owed.items())
