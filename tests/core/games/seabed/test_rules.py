"""What the recorded matches are too few to show. tests/core/games/test_contract.py replays those."""

import numpy as np
import pytest

from matchyard.games.interface import Fault
from matchyard.games.seabed.game import GAME
from matchyard.games.seabed.java_random import GENERATOR, draw_below, draw_word, seed_generator
from matchyard.games.seabed.layout import ALL_FISH
from matchyard.games.seabed.motion import rounded
from matchyard.games.seabed.scoring import gain

from tests.core.games.seabed.playing import started


def wait(matches):
    matches.step(np.zeros((1, 2), GAME.action_dtype))


@pytest.mark.parametrize(
    ("seed", "draws"),
    [(1, (950, 203, 1714755920)), (-1, (2340, 483, 494753579)), (2**63 - 1, (1370, 226, 2**32 - 47661626))],
)
def test_the_generator_draws_what_java_draws(seed, draws):
    generator = np.zeros(1, GENERATOR)[0]

    seed_generator(generator, seed)

    assert (draw_below(generator, 8000), draw_below(generator, 500), draw_word(generator)) == draws


def test_halves_round_upward():
    assert [rounded(2.5, -2.5), rounded(-0.5, 0.49)] == [(3, -2), (0, 0)]


def test_everything_is_worth_96_to_the_first_and_48_to_the_second():
    assert (gain(0, ALL_FISH, 0), gain(0, ALL_FISH, ALL_FISH)) == (96, 48)


def test_a_fish_between_two_equally_near_ones_avoids_their_mean():
    matches = started(1)
    creatures = matches.state[0]["creatures"]
    creatures[[0, 1, 6]] = [(5000, 4000, 0, 0), (4700, 4400, 0, 0), (5300, 4400, 0, 0)]

    wait(matches)

    assert creatures[0].tolist() == (5000, 4000, 0, -200)


def test_fish_on_one_spot_stop():
    matches = started(1)
    creatures = matches.state[0]["creatures"]
    creatures[[0, 1]] = [(4800, 4000, 200, 0), (5200, 4000, -200, 0)]

    wait(matches)

    assert creatures[:2].tolist() == [(5000, 4000, 0, 0)] * 2


def test_a_cruising_monster_avoids_one_exactly_600_away_which_rests_on():
    matches = started(1)
    creatures = matches.state[0]["creatures"]
    creatures[[12, 13]] = [(6130, 9000, 270, 0), (7000, 9000, 0, 0)]

    wait(matches)

    assert creatures[12:14].tolist() == [(6400, 9000, -200, 0), (7000, 9000, 0, 0)]


def test_the_farthest_target_is_a_full_step_towards_it():
    matches, actions = started(1), np.zeros((1, 2), GAME.action_dtype)
    actions["move"], actions["x"], actions["y"] = 1, -(2**31), 2**31 - 1

    matches.step(actions)

    assert matches.state[0]["drones"][0][["x", "y"]].tolist() == (2000 - 424, 500 + 424)


def test_two_seats_that_fault_together_draw():
    matches = started(1)
    matches.faults[0] = Fault.TIMEOUT

    wait(matches)

    outcomes = matches.outcomes(np.array([0]))
    assert not matches.asked.any()
    assert (outcomes.scores.tolist(), outcomes.ranks.tolist()) == ([[-1, -1]], [[1, 1]])
