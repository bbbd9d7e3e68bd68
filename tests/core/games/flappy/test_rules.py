import numpy as np
import pytest

from matchyard.errors import InvalidInputError
from matchyard.games.flappy.course import draw_next_bar
from matchyard.games.flappy.game import GAME
from matchyard.games.flappy.state import ACTION, MATCH, PHYSICS
from matchyard.games.interface import Fault, Reply

FIRST = np.zeros(1, np.int64)


def started(setting, seats=1, seed=7):
    matches = GAME.setup({"setting": setting}, seats).matches(1)
    matches.reset(FIRST, FIRST + seed)
    return matches


def step(matches, *jumps):
    matches.step(np.array([jumps], np.uint8).view(ACTION))


@pytest.mark.parametrize(
    ("setting", "first_bars", "count", "heights"),
    [
        ("classic", [(1, 1, 346), (6, 1, 305), (7, 0, 485), (8, 1, 356)], 334, 87266),
        ("hard", [(1, 1, 338), (11, 1, 136), (25, 0, 392), (36, 1, 243)], 173, 87749),
    ],
)
def test_seed_7_gives_the_known_course(setting, first_bars, count, heights):
    match, physics, bars = np.zeros(1, MATCH)[0], PHYSICS[setting], []
    match["seed"] = 7

    draw_next_bar(match, physics)
    while match["next_birth"] <= physics.turns:
        bars.append((match["next_birth"], *match["next_bar"][["side", "height"]].item()))
        draw_next_bar(match, physics)

    assert (bars[:4], len(bars), sum(height for *_, height in bars)) == (first_bars, count, heights)


def test_an_action_that_is_neither_jump_nor_fall_puts_out_that_bird_alone():
    matches = started("hard", seats=2)

    step(matches, 2, 1)

    assert matches.faults.tolist() == [[Fault.INVALID, Fault.NONE]]
    assert matches.asked.tolist() == [[False, True]]
    assert matches.outcomes(FIRST).ranks.tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("written", "reply", "jump", "left"),
    [
        (b" \t1\r\n0\n", Reply.COMPLETE, 1, b"0\n"),
        (b"1", Reply.INCOMPLETE, 0, b"1"),
        (b"\n1\n", Reply.INVALID, 0, b"1\n"),
        (b"01\n", Reply.INVALID, 0, b""),
        (b"\x0c1\n", Reply.INVALID, 0, b""),
    ],
)
def test_a_reply_is_one_padded_digit_on_a_line(written, reply, jump, left):
    pending, action = bytearray(written), np.zeros(1, ACTION)

    parsed = GAME.setup().dialogue().parse(started("classic").views(FIRST, FIRST), pending, action)

    assert (parsed, action["jump"][0], pending) == (reply, jump, left)


def test_the_features_show_a_bar_in_the_turns_in_which_it_is_level():
    matches = started("classic")
    step(matches, 1)  # The bird is now at 550, and a bar of height 346 stands at x = 1000.

    inputs = GAME.setup({}, 1).features(1).encode(matches.views(FIRST, FIRST), FIRST)

    below, above, pays = inputs["corridor"][0].T
    assert inputs["bird"][0] == pytest.approx([0.1, 50 / (2 * 50 * 1000) ** 0.5, 0.001, 0])
    assert below == pytest.approx([1.1] * 9 + [(550 - 346) / 500] * 3 + [1.1] * 12)
    assert above == pytest.approx([0.9] * 24)
    assert np.flatnonzero(pays).tolist() == [11]


def test_a_network_jumps_when_its_second_logit_is_the_higher():
    views = started("classic", seats=2).views(np.array([0, 0]), np.array([0, 1]))

    actions = (
        GAME.setup().features(2).best_actions(views, np.arange(2), {"jump": np.array([[0, 1.0], [1.0, 0]])})
    )

    assert actions["jump"].tolist() == [1, 0]


@pytest.mark.parametrize(("options", "seats", "cause"), [({"setting": "easy"}, 2, "easy"), ({}, 5, "not 5")])
def test_an_unknown_setting_or_a_fifth_bird_is_refused(options, seats, cause):
    with pytest.raises(InvalidInputError, match=cause):
        GAME.setup(options, seats)
