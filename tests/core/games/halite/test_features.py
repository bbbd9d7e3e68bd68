import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.games.halite.game import CONTRACT
from matchyard.games.halite.layout import BUILD, EAST, PLANES, STATUS, STAY

from tests.core.games.halite.scene import ONLY, Scene


def encode(scene, seat):
    inputs = scene.setup.features(1).encode(scene.view(seat), ONLY)
    return dict(zip(PLANES, inputs["map"][0], strict=True)), dict(
        zip(STATUS, inputs["status"][0], strict=True)
    )


def test_planes_are_centred_on_the_shipyard_and_repeat_around_a_small_map():
    scene = Scene(halite=200)
    scene.put_ship(0, 10, 15, 500), scene.put_ship(1, 12, 15, 250), scene.put_ship(1, 13, 16)

    planes, status = encode(scene, 0)

    assert np.argwhere(planes["own_ship"] * planes["inside"]).tolist() == [[31, 34]]
    assert np.argwhere(planes["own_cargo"] == 0.5).tolist() == [[31, 2], [31, 34], [63, 2], [63, 34]]
    assert (planes["rival_cargo"][31, 36], planes["rival_structure"][32, 47]) == (0.25, 1)
    assert planes["inspiring"][31, 33:35].tolist() == [0, 1]
    assert (planes["distance_home"][31, 34] * 32, planes["inside"].sum()) == (3, 32 * 32)
    assert (status["own_bank"], status["rival_ships"]) == pytest.approx((0.5, 0.02))


@pytest.mark.parametrize(("seats", "size"), [(2, 40), (4, 32), (4, 64)])
def test_one_network_in_every_seat_sees_the_same_and_moves_in_mirror_image(seats, size):
    scene, random = Scene(seats, size), np.random.default_rng(0)
    features = scene.setup.features(1)
    for _ in range(20):
        logits = {name: random.normal(size=(1, *shape)) for name, shape in CONTRACT.outputs.items()}
        scene.play(*(features.best_actions(scene.view(seat), ONLY, logits) for seat in range(seats)))
        if scene.over:
            break

        first, *others = (features.encode(scene.view(seat), ONLY) for seat in range(seats))
        for other in others:
            np.testing.assert_equal(other, first)
    assert scene.state["players"]["orders"][0, EAST] > 0


def test_masks_leave_out_what_a_ship_cannot_pay_for():
    scene = Scene(halite=500)
    scene.put_bank(0, 999)
    scene.put_ship(0, 9, 16, 49), scene.put_ship(0, 10, 16, 50), scene.put_ship(0, 11, 16, 1000)
    scene.put_halite(11, 16, 2001)

    masks = scene.setup.features(1).masks(scene.view(), ONLY)

    assert masks["orders"][0, 32, 32:36].sum(axis=1).tolist() == [1, 1, 5, 6]
    assert masks["orders"][..., STAY].all()
    assert masks["spawn"].tolist() == [[True, False]]


@given(st.integers(0, 2**32 - 1), st.integers(0, 9000))
def test_no_choices_get_a_network_removed(seed, bank):
    scene, random = Scene(size=8, seed=seed), np.random.default_rng(seed)
    scene.put_bank(0, bank)
    for x in range(8):
        scene.put_ship(0, x, 4, random.integers(1001))
    choices = {"orders": random.choice([EAST, BUILD], (1, 64, 64)), "spawn": np.ones(1, np.int64)}

    scene.play(scene.setup.features(1).actions(scene.view(), ONLY, choices))

    assert not scene.matches.faults.any()
