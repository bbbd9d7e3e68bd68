import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matchyard.games.halite.layout import BUILD, CONTEST_SIDES, SPAWN
from matchyard_bots.halite.parameters import PheromoneParameters
from matchyard_bots.halite.pheromone.scent import diffuse

from tests.bots.halite.support import brain_of, play
from tests.core.games.halite.scene import ONLY, Scene

FEATURES = [name for name, field in PheromoneParameters.model_fields.items() if field.annotation is bool]


def run(scene, turns, parameters=""):
    """Let the bot play seat 0, without a bank to spawn from, while its rivals stand still."""
    brain = brain_of(f"pheromone:spawn_sides=8,spawn_halite_2p=5000,{parameters}", scene.setup)
    scene.put_bank(0, 0)
    brain.act(scene.opening_views[0], ONLY)
    for _ in range(turns):
        scene.play(brain.act(scene.view(), ONLY))


@pytest.mark.parametrize(
    "rivals", [[(9, 16)], [(9, 16), (8, 15), (8, 17)], [(9, 16), (6, 16), (8, 17), (8, 14)]]
)
def test_a_ship_unloads_while_rivals_stand_next_to_its_structure(rivals):
    scene = Scene(halite=1)
    scene.put_ship(0, 7, 16, 1000)
    for x, y in rivals:
        scene.put_ship(1, x, y)

    run(scene, 1)

    assert scene.banks[0] == 1000


def test_a_rival_that_squats_on_the_shipyard_is_ignored():
    scene = Scene(halite=1)
    scene.put_ship(0, 5, 16, 1000), scene.put_ship(1, 8, 16)

    run(scene, 3)

    assert (scene.ships, scene.banks[0] >= 1000) == ({}, True)


@pytest.mark.parametrize("source", [(0, 0), (0, 9), (9, 0), (31, 31)])
def test_scent_crosses_every_edge_as_it_crosses_the_middle(source):
    def spread_from(cell):
        scent, emitted = np.zeros((2, 32, 32), np.float32)
        emitted[cell] = 1000
        diffuse(scent, emitted, 0.01, 40)
        return np.roll(scent, np.subtract((16, 16), cell), axis=(0, 1))

    np.testing.assert_array_equal(spread_from(source), spread_from((16, 16)))
    assert spread_from(source)[15, 16] == spread_from(source)[16, 17] > 0


@pytest.mark.parametrize(("start", "treasure"), [((1, 5), (27, 5)), ((15, 1), (15, 27))])
def test_by_scent_alone_a_ship_finds_halite_across_the_left_and_top_edges(start, treasure):
    scene = Scene(halite=0)
    scene.put_halite(*treasure, 1000)
    ship = scene.put_ship(0, *start)

    run(scene, 7, "prospecting=false,absorption=false")

    assert scene.ships[ship] == (*treasure, 250)


def test_with_nothing_to_follow_a_ship_moves_away_from_home():
    scene = Scene(halite=0)
    scene.put_halite(24, 0, 1)
    ship = scene.put_ship(0, 8, 16)

    run(scene, 4, "pheromones=false")

    x, y, _ = scene.ships[ship]
    assert abs(x - 8) + abs(y - 16) == 4


@pytest.mark.parametrize(("dijkstra", "delivered"), [(True, 1000), (False, 800)])
def test_delivery_goes_round_cells_that_are_dear_to_leave(dijkstra, delivered):
    scene = Scene(halite=0)
    scene.put_halite(8, 14, 2000)
    scene.put_ship(0, 8, 13, 1000)

    run(scene, 5 if dijkstra else 3, f"dijkstra={dijkstra}")

    assert scene.banks[0] == delivered


@pytest.mark.parametrize(("avoidance", "x"), [(True, 7), (False, 8)])
def test_a_laden_ship_keeps_out_of_a_rivals_reach(avoidance, x):
    scene = Scene(halite=0)
    ship = scene.put_ship(0, 7, 8, 1000)
    scene.put_ship(1, 9, 8)

    run(scene, 1, f"avoidance={avoidance}")

    assert scene.ships[ship][0] == x


@pytest.mark.parametrize(
    ("friends", "ramming", "sinks"), [(True, True, True), (False, True, False), (True, False, False)]
)
def test_a_heavier_rival_is_rammed_only_if_friends_can_take_the_spill(friends, ramming, sinks):
    scene = Scene(halite=9)
    scene.put_ship(0, 14, 5)
    prey = scene.put_ship(1, 15, 5, 900)
    scene.put_ship(1, 19, 5)
    scene.put_ship(0, *((15, 7) if friends else (15, 15)))

    run(scene, 1, f"ramming={ramming}")

    assert (prey not in scene.ships) == sinks


@pytest.mark.parametrize(("inspiration", "x"), [(True, 13), (False, 11)])
def test_a_ship_prefers_a_poorer_cell_where_it_would_be_inspired(inspiration, x):
    scene = Scene(halite=0)
    scene.put_halite(13, 5, 200), scene.put_halite(11, 5, 300)
    ship = scene.put_ship(0, 12, 5)
    scene.put_ship(1, 17, 5), scene.put_ship(1, 16, 6)

    run(scene, 1, f"inspiration={inspiration}")

    assert scene.ships[ship][0] == x


@pytest.mark.parametrize("size", CONTEST_SIDES)
def test_it_beats_the_starters_behaviour_on_every_size(size):
    outcomes, _ = play(["pheromone", "random"], [1, 2, 3], size)

    assert (outcomes.ranks[:, 0] == 1).all()


@pytest.mark.parametrize("seats", [2, 4])
def test_it_builds_and_its_ships_meet_only_on_their_structures_in_the_last_turns(seats):
    _, players = play(["pheromone"] * seats, [1, 2], 40)
    _, without_last_trip = play(["pheromone:go_home=false"] * seats, [1, 2], 40)

    assert players["orders"][..., BUILD].any()
    assert (players["sunk_by_own"] <= players["sunk_at_home"]).all()
    assert not without_last_trip["sunk_by_own"].any()


@pytest.mark.parametrize("feature", FEATURES)
def test_switching_a_feature_off_changes_the_match(feature):
    usual, _ = play(["pheromone", "pheromone"], [3])

    switched, _ = play([f"pheromone:{feature}=false", "pheromone"], [3])

    assert (switched.scores != usual.scores).any()


def test_it_stops_spawning_when_ships_can_no_longer_pay():
    _, players = play(["pheromone", "pheromone:spawn_halite_2p=0,spawn_sides=0,payback=0"], [2])

    assert players["orders"][0, 0, SPAWN] < 0.75 * players["orders"][0, 1, SPAWN]


def bounded(field):
    if field.annotation is bool:
        return st.booleans()
    return st.sampled_from([field.metadata[0].ge, field.default, field.metadata[1].le])


@settings(max_examples=25)
@given(
    st.fixed_dictionaries({name: bounded(field) for name, field in PheromoneParameters.model_fields.items()}),
    st.sampled_from([8, 16, 32]),
    st.sampled_from([2, 4]),
)
def test_no_parameters_make_it_fault_or_collide_by_accident(values, size, seats):
    bot = "pheromone:" + ",".join(f"{name}={value}" for name, value in values.items())

    _, players = play([bot] + ["pirate"] * (seats - 1), [5], size)

    assert (players["sunk_by_own"] <= players["sunk_at_home"]).all()
