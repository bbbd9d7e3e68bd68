import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from matchyard_bots.halite.assignment import assign, assign_in_turn


def crowded_problem(seed, rows):
    """Ships on a 6 by 6 torus, with tied, negative and forbidden prices."""
    random = np.random.default_rng(seed)
    ys, xs = np.divmod(random.permutation(36)[:rows, np.newaxis], 6)
    cells = (ys + np.array([0, -1, 0, 1, 0])) % 6 * 6 + (xs + np.array([0, 0, 1, 0, -1])) % 6
    prices = random.normal(size=(rows, 5)).round(seed % 3)
    prices[random.random(rows) < 0.2, 1:] = np.inf
    return cells, prices


@given(st.integers(0, 10**6), st.integers(0, 36))
def test_the_total_price_is_the_least_that_scipy_finds(seed, count):
    (cells, prices), rows = crowded_problem(seed, count), np.arange(count)
    dense = np.full((count, 36), np.inf)
    dense[rows[:, np.newaxis], cells] = prices

    chosen = assign(cells, prices)

    assert len(set(cells[rows, chosen])) == count
    assert prices[rows, chosen].sum() == pytest.approx(dense[linear_sum_assignment(dense)].sum())


@given(st.integers(0, 10**6), st.integers(0, 36))
def test_choosing_in_turn_also_gives_distinct_and_allowed_cells(seed, count):
    (cells, prices), rows = crowded_problem(seed, count), np.arange(count)

    chosen = assign_in_turn(cells, prices)

    assert len(set(cells[rows, chosen])) == count
    assert np.isfinite(prices[rows, chosen]).all()
