import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.games.halite.layout import MOST_TURNS

from tests.core.games.halite.scene import Scene


def test_a_move_is_paid_from_the_cargo_and_one_that_cannot_be_paid_mines():
    scene = Scene(halite=101)
    rich, poor = scene.put_ship(0, 0, 0, 10), scene.put_ship(0, 5, 5, 9)

    scene.play(f"m {rich} w m {poor} n")

    assert scene.ships == {rich: (31, 0, 0), poor: (5, 5, 9 + 26)}


def test_ships_that_swap_pass_and_ships_that_meet_sink():
    scene = Scene(halite=1)
    for seat, x, cargo in [(0, 0, 0), (1, 1, 0), (0, 4, 100), (1, 5, 200), (0, 6, 300)]:
        scene.put_ship(seat, x, 0, cargo)

    scene.play("m 0 e m 2 e m 4 w", "m 1 w")

    assert scene.ships == {0: (1, 0, 0), 1: (0, 0, 0)}
    assert scene.view()[0]["halite"][0, 5] == 601


def test_inspiration_triples_the_gain_but_not_what_the_cell_loses():
    scene = Scene(halite=0)
    miner = scene.put_ship(0, 0, 0)
    scene.put_ship(1, 30, 2), scene.put_ship(1, 4, 0)
    scene.put_halite(9, 9, 1)
    scene.play()
    scene.put_halite(0, 0, 100)

    scene.play()

    assert (scene.ships[miner][2], scene.view()[0]["halite"][0, 0]) == (75, 75)


@pytest.mark.parametrize(("size", "inspired"), [(8, True), (10, False)])
def test_on_a_tiny_map_one_rival_counts_once_each_way_round(size, inspired):
    scene = Scene(size=size, halite=50)
    scene.put_ship(0, 0, 0), scene.put_ship(1, 4, 0)

    scene.play()

    assert scene.view()[0]["ships"][0]["inspired"] == inspired


def test_a_dropoff_on_a_rich_cell_pays_but_cannot_fund_another_command():
    def scene_after(line):
        scene = Scene(halite=10)
        scene.put_bank(0, 0)
        scene.put_halite(0, 0, 4500)
        scene.put_ship(0, 0, 0, 700)
        scene.play(line)
        return scene

    assert scene_after("c 0").banks[0] == 1200
    assert "spent more" in scene_after("c 0 g").matches.offence(0, 0)


def test_a_spawn_sinks_a_rival_on_the_shipyard_and_takes_its_cargo():
    scene = Scene(halite=10)
    scene.put_ship(1, 8, 16, 700)

    scene.play("g")

    assert (scene.ships, scene.banks) == ({}, [4700, 5000])


@pytest.mark.parametrize(
    ("line", "offence"),
    [
        ("m 1 o", "ship 1, which is not one of its living ships"),
        ("m 65536 o", "not one of its living ships"),
        ("m 0 o m 0 o", "gave ship 0 two commands"),
        ("m 0 o" * 2000, "gave ship 0 two commands"),
        ("gg", "spawned twice"),
        ("c 0", "build on a shipyard or dropoff"),
    ],
    ids=lambda text: text[:20],
)
def test_an_illegal_line_removes_its_player_and_says_why(line, offence):
    scene = Scene(halite=10)
    scene.put_ship(0, 23, 16, 500), scene.put_ship(1, 0, 0)

    scene.play(line)

    assert offence in scene.matches.offence(0, 0)
    assert (list(scene.ships), scene.result) == ([1], ([0, 5000], [2, 1], 1))


def test_on_an_empty_map_a_lone_player_plays_on_until_its_cargo_is_home():
    scene = Scene(halite=0)
    ship = scene.put_ship(0, 8, 14, 300)

    scene.play(f"m {ship} s", None)
    assert not scene.over
    scene.play(f"m {ship} s")

    assert scene.over
    assert scene.result == ([5300, 0], [1, 2], 2)


def test_a_player_without_means_on_an_empty_map_keeps_its_bank_but_ranks_lower():
    scene = Scene(halite=0)
    scene.put_bank(0, 10), scene.put_bank(1, 900)
    scene.put_ship(0, 0, 0)

    scene.play()

    assert scene.result == ([10, 900], [1, 2], 1)


def test_when_nobody_gives_a_name_the_tie_break_numbers_decide():
    scene = Scene(seats=4, seed=112, nameless=range(4))

    assert scene.over
    assert scene.result == ([0, 0, 0, 0], [3, 1, 2, 4], 1)


def test_equal_scores_are_ranked_by_the_latest_difference_in_the_banks():
    scene = Scene()
    for lines in [("", "g"), ("g", ""), (None, None)]:
        scene.play(*lines)

    assert scene.result == ([0, 0], [1, 2], 3)


def test_a_ship_from_every_seat_in_every_turn_fits_the_records():
    scene = Scene(seats=4, size=64, halite=1)
    for seat in range(4):
        scene.put_bank(seat, 10**6)
    free = iter(np.argwhere(scene.state["structure_at"] < 0).tolist())
    for _ in range(MOST_TURNS):
        for seat, (x, y) in enumerate([(21, 21), (42, 21), (21, 42), (42, 42)]):
            if (ship_id := scene.state["ship_at"][y, x]) >= 0:  # Carry it off to a cell of its own.
                ship, (to_y, to_x) = scene.state["ships"][ship_id], next(free)
                assert ship["owner"] == seat
                scene.state["ship_at"][y, x], scene.state["ship_at"][to_y, to_x] = -1, ship_id
                ship["x"], ship["y"] = to_x, to_y
        scene.play("g", "g", "g", "g")

    assert sorted(scene.ships) == list(range(2000))
    assert scene.dialogue.prompt(scene.view()).count(b"\n") == 1 + 4 + 2000 + 1 + 1996


@given(st.integers(0, 2**32 - 1), st.sampled_from([2, 4]))
def test_halite_is_conserved_and_no_two_ships_share_a_cell(seed, seats):
    scene, random = Scene(seats, 8, seed, halite=9), np.random.default_rng(seed)
    wealth = scene.state["halite"].sum() + sum(scene.banks)
    for _ in range(25):
        if scene.over:
            break
        view = scene.view()[0]
        lines = ["g" if bank >= 1000 and random.random() < 0.3 else "" for bank in scene.banks]
        wealth -= 1000 * lines.count("g")
        for ship_id, x, y, _, owner, _ in view["ships"][: view["ship_count"]].tolist():
            ways = "neswooo" if view["halite"][y, x] < 10 else "o"  # Only moves that burn nothing
            lines[owner] += f" m {ship_id} {random.choice(list(ways))}"
        scene.play(*lines)

        ships = scene.ships.values()
        held = scene.state["halite"].sum() + sum(scene.banks) + sum(cargo for *_, cargo in ships)
        assert held == wealth + scene.state["players"]["bonus"].sum()
        assert len({ship[:2] for ship in ships}) == len(ships)
        assert scene.state["halite_left"] == scene.state["halite"].sum()
