import numpy as np
import pytest

from matchyard.games.seabed import piloting
from matchyard.games.seabed.fish_lists import add_fish
from matchyard.games.seabed.layout import DRONE, FISH
from matchyard.games.seabed.piloting import _rotated, turn_clear
from matchyard.games.seabed.tensors import CONTRACT, INPUT_ROWS
from matchyard.games.seabed.tracking import TRACKS, track

from tests.core.games.seabed.playing import SETUP, live_views, started, step
from tests.support import ROOT

LANE = np.array([0])
DOWN = 8


def encoded(matches):
    """Features that have seen seat 0's view, that view, and the inputs as records."""
    features, views = SETUP.features(1), matches.views(LANE, LANE)
    inputs = features.encode(views, LANE)
    return features, views, {name: inputs[name].view(row)[0, ..., 0] for name, (row, _) in INPUT_ROWS.items()}


def carry(matches, drone, depth, *fish):
    matches.state[0]["drones"][drone]["y"] = depth
    for one in fish:
        add_fish(matches.state[0]["drones"][drone]["scans"], one)


def favouring(heading):
    logits = {name: np.zeros((1, *shape), np.float32) for name, shape in CONTRACT.outputs.items()}
    logits["move"][..., heading] = 1
    return logits


def test_both_seats_see_one_game_while_they_choose_alike():
    matches, features, random = started(*range(20)), SETUP.features(40), np.random.default_rng(0)

    for _ in range(6):
        views, lanes = live_views(matches)
        inputs, masks = features.encode(views, lanes), features.masks(views, lanes)
        choices = {"move": random.integers(5, 12, (20, 2)), "light": random.integers(0, 2, (20, 2))}
        step(
            matches,
            lanes,
            features.actions(views, lanes, {name: one.repeat(2, 0) for name, one in choices.items()}),
        )

    # A fish on a drone's own x is to its left from both seats, so a rare radar line differs.
    for tensor in (*inputs.values(), *masks.values()):
        assert np.isclose(tensor[::2], tensor[1::2], atol=0.002).mean() > 0.995


def test_hidden_monsters_are_where_the_rules_put_them_and_hidden_fish_near_their_estimates():
    matches, tracks, random = started(*range(30)), np.zeros(60, TRACKS), np.random.default_rng(0)
    features, monster_errors, fish_errors = SETUP.features(60), [], []

    for turn in range(24):
        views, lanes = live_views(matches)
        for view, lane in zip(views, lanes, strict=True):
            track(tracks[lane], view)
            guess, truth = tracks[lane]["creatures"], matches.state[lane // 2]["creatures"]
            errors = np.hypot(guess["x"] - truth["x"], guess["y"] - truth["y"])
            monster_errors += [
                errors[i] for i in range(18) if (tracks[lane]["monsters"] & ~view["visible"]) >> i & 1
            ]
            fish_errors += errors[:FISH].tolist() if turn > 10 else []
        choices = {
            "move": random.integers(0, 17, (len(lanes), 2)),
            "light": random.integers(0, 2, (len(lanes), 2)),
        }
        step(matches, lanes, features.actions(views, lanes, choices))

    assert len(monster_errors) > 300
    assert np.mean(np.array(monster_errors) == 0) > 0.85  # The rest met a monster that was never seen
    assert np.median(fish_errors) < 1000


@pytest.mark.parametrize(("rival_depth", "value"), [(4000, 6), (3000, 3), (2000, 3)])
def test_a_drone_is_worth_double_only_if_it_surfaces_before_its_rival(rival_depth, value):
    matches = started(1)
    carry(matches, 0, 3000, 4)
    carry(matches, 2, rival_depth, 4)

    assert encoded(matches)[2]["own_drones"]["drone"]["value"] * 96 == pytest.approx([value, 0])


def test_mates_that_arrive_together_share_their_bonus():
    matches = started(1)
    carry(matches, 0, 3000, 0, 1)
    carry(matches, 1, 3100, 6, 7)

    rows = encoded(matches)[2]

    assert rows["own_drones"]["drone"]["value"] * 96 == pytest.approx([8, 8])
    assert rows["own_team"]["value"] * 96 == pytest.approx(2 * (4 + 4))


def test_a_fish_is_worth_its_points_and_a_share_of_each_bonus_that_can_still_be_won():
    matches = started(1)
    carry(matches, 0, 3000, 0)
    matches.state[0]["present"] &= ~(1 << 5)  # Type 2 is out of reach

    values = encoded(matches)[2]["fish"]["values"][:, 0] * 8

    assert values[[0, 2, 4, 5]] == pytest.approx([0, 2 * (2 + 3 / 2 + 4 / 4), 2 * (3 + 3 / 2), 0])


def beside_a_monster():
    matches = started(1)
    matches.state[0]["drones"][0]["y"] = 6000
    matches.state[0]["creatures"][FISH:] = (9000, 9000, 0, 0)
    matches.state[0]["creatures"][FISH] = (2000, 6900, 0, -200)
    return matches


def is_hit(matches, actions):
    step(matches, LANE, actions)
    return bool(matches.state[0]["drones"][0]["emergency"])


def test_the_mask_forbids_exactly_the_headings_that_end_in_a_hit():
    features, views, _ = encoded(beside_a_monster())
    choices = [{"move": np.full((1, 2), heading), "light": np.zeros((1, 2))} for heading in range(32)]

    hits = [is_hit(beside_a_monster(), features.actions(views, LANE, one)) for one in choices]

    assert 0 < sum(hits) < 32
    assert features.masks(views, LANE)["move"][0, 0].tolist() == [not hit for hit in hits]


def test_the_masks_forbid_rising_from_the_surface_and_light_without_battery():
    matches = started(1)
    matches.state[0]["drones"][1]["battery"] = 4
    features, views, _ = encoded(matches)

    masks = features.masks(views, LANE)

    assert np.flatnonzero(masks["move"][0, 0]).tolist() == list(range(17))
    assert masks["light"][0].tolist() == [[True, True], [True, False]]


def test_a_move_into_a_monster_is_turned_just_clear_of_it():
    features, views, _ = encoded(beside_a_monster())

    action = features.best_actions(views, LANE, favouring(DOWN))

    angle = np.arctan2(action["x"][0, 0] - 2000, action["y"][0, 0] - 6000) * (1 - 2.5 / 45)
    straighter = action.copy()
    straighter["x"][0, 0], straighter["y"][0, 0] = 2000 + 600 * np.sin(angle), 6000 + 600 * np.cos(angle)
    assert not is_hit(beside_a_monster(), action)
    assert is_hit(beside_a_monster(), straighter)


def test_a_rising_drone_stops_at_the_saving_depth():
    matches = started(1)
    matches.state[0]["drones"][0]["y"] = 700
    features, views, _ = encoded(matches)

    assert features.best_actions(views, LANE, favouring(24))["y"][0, 0] == 500


def test_the_manual_gives_each_tensor_its_shape():
    page = (ROOT / "docs/games/seabed.md").read_text()

    for name, shape in {**CONTRACT.inputs, **CONTRACT.outputs}.items():
        assert f"| `{name}` | {' x '.join(map(str, shape))} |" in page


def test_the_turn_is_the_one_that_trying_every_degree_finds():
    generator, turned = np.random.default_rng(0), 0
    drone, tracks = np.zeros(1, DRONE)[0], np.zeros(1, TRACKS)[0]
    tracks["monsters"] = threats = 0b11 << FISH
    for _ in range(400):
        drone["x"], drone["y"] = generator.choice([0, 300, 5000]), generator.choice([5000, 9800])
        for monster in (FISH, FISH + 1):
            dx, dy = generator.integers(-1100, 1100, 2)
            tracks["creatures"][monster] = (drone["x"] + dx, drone["y"] + dy, -dx // 3, -dy // 3)
        x, y = _rotated(1.0, 0.0, int(generator.integers(360)))

        def is_clear(degrees, x=x, y=y):
            return not piloting.is_hit(drone, *_rotated(x, y, degrees), tracks, threats)

        least = next(filter(is_clear, sorted(range(180, -181, -1), key=abs)), 0)
        wider = least + int(np.sign(least))
        assert turn_clear(drone, tracks, x, y, 1) == _rotated(x, y, wider if is_clear(wider) else least)
        turned += least != 0
    assert turned > 100
