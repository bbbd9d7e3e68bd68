import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from matchyard.games.seabed.fish_lists import add_fish
from matchyard.games.seabed.layout import ALL_FISH, FISH, SAVE_DEPTH
from matchyard.games.seabed.races import race
from matchyard.games.seabed.scoring import gain
from matchyard.games.seabed.tensors import HEADINGS, PERSPECTIVE, PERSPECTIVES_SHAPE, SOUGHT
from matchyard_bots.registry import parse_builtin

from tests.core.games.seabed.playing import SETUP, live_views, started, step
from tests.support import ROOT

SECOND = SETUP.with_features(2)
LANE = np.array([0])


def rows_of(inputs):
    return inputs["drones"].view(PERSPECTIVE)[..., 0]


def test_the_guesses_are_far_nearer_to_hidden_fish_than_the_radars_boxes_are():
    matches, features, (diver, style) = (
        started(*range(40)),
        SECOND.features(80),
        parse_builtin("seabed", "diver"),
    )
    brain, errors = diver.create(SETUP, style, 80), []

    for turn in range(20):
        views, lanes = live_views(matches)
        features.encode(views, lanes)
        truth, guesses = matches.state["creatures"][lanes // 2, :FISH], features._minds["guesses"][lanes]
        boxes = features._memory["creatures"][lanes, :FISH]
        hidden = (views["present"] & ~views["visible"])[:, None] >> np.arange(FISH) & 1 > 0
        places = [(guesses["x"].mean(-1), guesses["y"].mean(-1)), (boxes["x"], boxes["y"])]
        if turn >= 10:
            errors.append([np.hypot(x - truth["x"], y - truth["y"])[hidden].mean() for x, y in places])
        step(matches, lanes, brain.act(views, lanes))

    guessed, boxed = np.mean(errors, axis=0)
    assert guessed < boxed / 3


@pytest.mark.parametrize("seat", [0, 1])
def test_each_drone_that_follows_its_own_bearing_reaches_its_fish(seat):
    matches, features, lanes = started(*range(8)), SECOND.features(16), np.arange(seat, 16, 2)

    for _ in range(9):
        views = matches.views(*np.divmod(lanes, 2))
        rows = rows_of(features.encode(views, lanes))
        angles = np.arctan2(rows["bearing_y"][..., SOUGHT - 1], rows["bearing_x"][..., SOUGHT - 1])
        headings = np.rint(angles * HEADINGS / (2 * np.pi)).astype(int) % HEADINGS
        actions = features.actions(views, lanes, {"move": headings, "light": np.zeros_like(headings)})
        dx = (actions["x"] - views["drones"]["x"][:, :2]) * np.array([1, -1]) * (1 - 2 * seat)
        np.testing.assert_allclose(dx / 600, rows["bearing_x"][..., SOUGHT - 1], atol=0.1)
        step(matches, lanes, actions)

    assert matches.state["drones"]["scans"]["count"][:, 2 * seat : 2 * seat + 2].mean() > 0.7


def test_masks_and_logits_are_mirrored_as_choices_are():
    matches, features = started(1), SECOND.features(1)
    matches.state[0]["drones"]["x"][:2], matches.state[0]["drones"]["y"][:2] = (0, 9999), 2000
    views = matches.views(LANE, LANE)
    features.encode(views, LANE)
    logits = {"move": np.zeros((1, 2, HEADINGS), np.float32), "light": np.zeros((1, 2, 2), np.float32)}
    logits["move"][..., 0] = 1

    assert features.masks(views, LANE)["move"][0, :, [0, HEADINGS // 2]].tolist() == [[True] * 2, [False] * 2]
    assert features.best_actions(views, LANE, logits)["x"].tolist() == [[600, 9399]]


def test_a_drone_keeps_out_of_a_corner_that_is_safe_for_only_one_turn():
    def hit_in_the_end(setup, heading):
        matches, features = started(1), setup.features(1)
        state = matches.state[0]
        state["creature_count"], state["present"] = FISH + 2, (1 << FISH + 2) - 1
        state["drones"][0]["x"], state["drones"][0]["y"] = 400, 9600
        state["creatures"][FISH : FISH + 2] = [(1200, 9650, -540, 0), (2500, 2600, 0, 0)]
        for _ in range(4):
            views = matches.views(LANE, LANE)
            features.encode(views, LANE)
            logits = {
                "move": np.zeros((1, 2, HEADINGS), np.float32),
                "light": np.zeros((1, 2, 2), np.float32),
            }
            logits["move"][:] = np.cos((np.arange(HEADINGS) - heading) * 2 * np.pi / HEADINGS)
            step(matches, LANE, features.best_actions(views, LANE, logits))
        return bool(state["drones"][0]["emergency"])

    down_and_left = 3 * HEADINGS // 8
    assert hit_in_the_end(SETUP, down_and_left)
    assert not hit_in_the_end(SECOND, down_and_left)


def test_a_lane_forgets_the_match_before():
    features, matches = SECOND.features(2), started(3)
    for _ in range(12):
        views, lanes = live_views(matches)
        features.encode(views, lanes)
        step(matches, lanes, np.zeros(2, SETUP.game.action_dtype))
    views, lanes = live_views(started(4))

    np.testing.assert_equal(features.encode(views, lanes), SECOND.features(2).encode(views, lanes))


@given(st.lists(st.tuples(st.integers(0, ALL_FISH), st.integers(1, 3)), min_size=4, max_size=4))
@settings(max_examples=60)
def test_the_race_is_what_the_referee_scores_when_all_rise(cargoes):
    matches = started(1)
    for drone, (scans, turns) in zip(matches.state[0]["drones"], cargoes, strict=True):
        drone["y"] = SAVE_DEPTH + 600 * turns - 599
        for fish in (fish for fish in range(FISH) if scans >> fish & 1):
            add_fish(drone["scans"], fish)
    lead, final, open_points = race(matches.views(LANE, LANE)[0], *cargoes)

    for _ in range(3):
        views, lanes = live_views(matches)
        actions = np.zeros(len(lanes), SETUP.game.action_dtype)
        actions["move"], actions["x"] = 1, views["drones"]["x"][:, :2]
        step(matches, lanes, actions)

    (ours, theirs), (own, rivals) = matches.state[0]["scores"], matches.state[0]["saved"]["bits"].tolist()
    assume(matches.asked.any())  # A match that ends unloads every drone at once.
    assert lead == ours - theirs
    assert final + open_points == lead + gain(own, ALL_FISH, rivals) - gain(rivals, ALL_FISH, ALL_FISH)


def test_the_manual_gives_the_input_its_shape():
    shape = " x ".join(map(str, PERSPECTIVES_SHAPE))

    assert f"`drones`, of {shape}" in (ROOT / "docs/games/seabed.md").read_text()
