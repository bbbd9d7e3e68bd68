import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.stats.pairs import EMPTY_SEAT, NO_ROUND, PairCounts, count_pairs

seat = st.tuples(st.integers(0, 5), st.integers(1, 4))
matches = st.lists(st.lists(seat, min_size=1, max_size=4), max_size=30)


def count(played, rounds=None, times=None):
    return count_pairs(
        *([[one[part] for one in match] for match in played] for part in (0, 1)), rounds, times
    )


def assert_same(counts, expected):
    assert np.array(counts.rows()) == pytest.approx(np.array(expected.rows()))


def test_a_round_of_swapped_seats_is_two_games_and_one_round_score():
    counts = count_pairs([[7, 3], [3, 7]], [[1, 2], [1, 1]], rounds=[5, 5])

    assert counts.rows() == [(3, 7, 2, 0, 1, 1, 2.0, 1, 0.25, 0.0625)]
    assert counts.between(7, 3) == (2.0, 1.5)
    assert counts.between(7, 4) == (0.0, 0.0)


def test_four_seats_count_as_every_pair_of_different_entrants_at_three_fifths():
    counts = count_pairs(
        np.array([[1, 2, 2, 2], [1, 2, EMPTY_SEAT, EMPTY_SEAT]]), np.array([[2, 1, 3, 4], [1, 2, 0, 0]])
    )

    assert (counts.matches[0], counts.wins[0], counts.losses[0]) == (2, 3, 1)
    assert counts.games[0] == pytest.approx(3 * 0.6 + 1)


def test_matches_without_a_round_are_not_taken_for_one_round():
    assert count_pairs([[1, 2]] * 3, [[1, 2]] * 3, [NO_ROUND, NO_ROUND, 0]).rounds[0] == 3


@given(matches)
def test_wins_agree_with_a_plain_count(played):
    counts = count(played)

    for first, second, wins in zip(counts.first, counts.second, counts.wins, strict=True):
        meetings = [
            (a, b) for match in played for a in match for b in match if (a[0], b[0]) == (first, second)
        ]
        assert wins == sum(a[1] < b[1] for a, b in meetings)
    assert len(counts) == len({(a[0], b[0]) for match in played for a in match for b in match if a[0] < b[0]})


@given(matches, st.data())
def test_a_row_that_stands_for_several_matches_counts_as_they_do(played, data):
    times = np.array([data.draw(st.integers(1, 3)) for _ in played], np.int64)
    repeated = [match for match, number in zip(played, times, strict=True) for _ in range(number)]

    assert_same(count(played, times=times), count(repeated, [NO_ROUND] * len(repeated)))


@given(matches, matches)
def test_counting_in_two_parts_gives_the_same_sums(early, late):
    whole, added = count(early + late), count(late)

    assert_same(count(early) + added, whole)
    assert_same(PairCounts.from_rows(whole.rows()[::-1]), whole)
    changed = whole.select(added.find(whole.first, whole.second) >= 0)
    assert_same(count(early).replaced_by(changed), whole)
