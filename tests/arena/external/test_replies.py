import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.errors import RefereeError
from matchyard.results import Fixture
from matchyard_arena.external.replies import read_ranks


def results(stdout, seats=2, first_wins=False):
    fixture = Fixture(1, tuple(range(seats)))
    return [ruling.result(fixture) for ruling in read_ranks(stdout, seats, first_wins=first_wins)]


@given(st.lists(st.integers(0, 255), min_size=1, max_size=4))
def test_only_the_order_of_ranks_matters(ranks):
    [result] = results(json.dumps({"ranks": ranks, "errors": [0] * len(ranks)}), len(ranks))

    assert min(result.ranks) == 1
    assert [[a < b for a in result.ranks] for b in result.ranks] == [[a < b for a in ranks] for b in ranks]


@given(st.text(max_size=30) | st.text(' 01{}[]":,ranks', max_size=30))
def test_any_output_gives_a_result_or_a_referee_error(stdout):
    with suppress(RefereeError):
        assert all(len(result.ranks) == 2 for result in results(stdout))


def test_a_list_is_several_games_and_bare_integers_are_early_psyleague():
    games = results('[{"ranks": [0, 1]}, {"ranks": [0, 0], "test_data": {"wind": 0.7}}]')
    [early] = results("1 0 1\r\n")

    assert [(game.ranks, game.facts) for game in games] == [([1, 2], {}), ([1, 1], {"wind": 0.7})]
    assert (early.ranks, early.faults) == ([2, 1], ["error: reported by the referee", None])


def test_cgarena_keeps_the_first_value_of_an_attribute():
    attributes = [{"name": "gold", "player": 1, "turn": 9, "value": value} for value in ("2.5", "3")]

    [result] = results(json.dumps({"ranks": [0, 1], "attributes": attributes}), first_wins=True)

    assert result.seat_facts == [{}, {"gold_t9": 2.5}]


@pytest.mark.parametrize("stdout", ["", "[]", '{"ranks": [0]}', '{"ranks": [0, NaN]}', '{"errors": [0, 0]}'])
def test_an_incomplete_result_is_never_a_draw(stdout):
    with pytest.raises(RefereeError):
        results(stdout)
