import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.games.behaviour import action_spread, ranks_from


def test_action_spread_counts_the_actions_in_effective_use():
    counts = np.array([[5, 5, 5, 5], [9, 0, 0, 0], [0, 0, 0, 0], [2, 1, 1, 0]])

    assert action_spread(counts) == pytest.approx([4, 1, 1, 2**1.5])


@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(0, 2)), min_size=1, max_size=5))
def test_a_rank_is_one_more_than_the_seats_that_compare_higher(seats):
    scores, tiebreaks = np.array(seats).T[:, np.newaxis]

    assert ranks_from(scores, tiebreaks).tolist() == [
        [1 + sum(other > own for other in seats) for own in seats]
    ]
