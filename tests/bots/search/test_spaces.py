import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.games.registry import game_names
from matchyard_bots.registry import builtins_of, parse_builtin
from matchyard_bots.search.builtins import repertoire_of
from matchyard_bots.search.proposals import centre, neighbour, suggestions
from matchyard_bots.search.race import Trial
from matchyard_bots.search.spaces import Choice, Number, space_of, start_of


def test_a_built_ins_space_follows_from_its_bounds_and_starts_at_the_values_given():
    space = space_of(parse_builtin("flappy", "builtin:tree:depth=3,retry=false")[1])

    assert space["depth"] == Number(start=3, low=0, high=32)
    assert (space["depth"].is_integer, space["survival"].is_integer) == (True, False)
    assert space["retry"] == Choice(start=False, choices=(False, True))
    assert space["heuristic"].choices == ("convex", "geometric", "exact")


def test_built_ins_that_differ_only_in_their_defaults_are_one_family():
    repertoire = repertoire_of("flappy")

    assert set(repertoire.spaces) == {"tree", "hover", "random"}
    texts = [repertoire.text_of(trial) for trial in repertoire.race(0, 1).trials]
    assert texts == [f"builtin:{name}" for name in builtins_of("flappy")]


@pytest.mark.parametrize("game", game_names())
def test_every_proposal_names_a_built_in_with_just_those_values(game):
    repertoire, chance = repertoire_of(game), random.Random(0)
    for family, space in repertoire.spaces.items():
        tried = [neighbour(space, start_of(space), chance) for _ in range(12)]
        for values in [*tried, centre(space, tried), *suggestions(space, tried, 2, chance)]:
            parameters = parse_builtin(game, repertoire.text_of(Trial(family=family, values=values)))[1]

            assert start_of(space_of(parameters)) == values


@given(st.floats(1e-9, 1e9), st.floats(1e-6, 1e6), st.floats(-1, 2), st.booleans())
def test_a_rounded_value_stays_in_its_range_and_near_its_position(low, growth, position, log):
    number = Number(start=low, low=low, high=low * (2 + growth), log=log)

    value = number.value_at(position)

    assert number.low <= value <= number.high
    assert number.position_of(value) == pytest.approx(min(max(position, 0), 1), abs=0.01)
