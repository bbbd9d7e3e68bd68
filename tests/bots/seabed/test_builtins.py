from importlib.resources import files
from itertools import combinations

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matchyard.games.seabed.game import GAME
from matchyard_arena.arena import Arena
from matchyard_arena.series import series
from matchyard_bots.registry import builtins_of
from matchyard_bots.seabed.catalog import NETWORK
from matchyard_bots.seabed.styles import Style

from tests.support import need_program

SETUP = GAME.setup()
STYLES = [name for name in builtins_of("seabed") if name not in ("random", "network")]


@pytest.fixture(scope="module")
def arena():
    with Arena() as arena:
        yield arena


def play(arena, one, other, games):
    bots = [arena.resolve(one, SETUP), arena.resolve(other, SETUP)]
    return arena.referee(SETUP).play(bots, series(GAME.seeds, 1, 2, games))


def won(results):
    return np.mean([result.ranks[1 - result.players.index(0)] == 2 for result in results])


@pytest.fixture(scope="module")
def habits(arena):
    """Each style's mean behaviour against itself."""
    results = {name: play(arena, f"builtin:{name}", f"builtin:{name}", 200) for name in STYLES}
    means = {
        name: np.mean([one.behaviour for one in played], axis=(0, 1)) for name, played in results.items()
    }
    return {name: dict(zip(GAME.behaviour_names, mean, strict=True)) for name, mean in means.items()}


@pytest.mark.parametrize("name", STYLES)
def test_every_style_beats_random_play(arena, name):
    assert won(play(arena, f"builtin:{name}", "builtin:random", 100)) >= 0.95


def test_the_styles_live_up_to_their_names(habits):
    def ranked(behaviour):
        return sorted(STYLES, key=lambda name: habits[name][behaviour])

    assert ranked("first_save_turn")[0] == "banker"
    assert habits["diver"]["depth"] > habits["banker"]["depth"] + 0.05
    assert ranked("light_use")[0] == "cautious"


def test_herding_drives_far_more_fish_off_the_map_than_chance_does(arena):
    column = GAME.behaviour_names.index("fish_pushed_out")

    herding, by_chance = (
        sum(one.behaviour[one.players.index(0)][column] for one in play(arena, pusher, "builtin:racer", 300))
        for pusher in ("builtin:pusher", "builtin:pusher:push_range=0")
    )

    assert herding > 1.5 * by_chance


def test_no_two_styles_behave_alike(habits):
    for one, other in combinations(habits.values(), 2):
        assert list(one.values()) != pytest.approx(list(other.values()), rel=0.2)


@pytest.mark.parametrize("name", STYLES)
def test_the_network_beats_every_style(arena, name):
    assert won(play(arena, "builtin:network", f"builtin:{name}", 100)) >= 0.85


def test_the_network_plays_as_its_file_does_beside_one_of_the_first_features(arena):
    rival = str(files("matchyard_bots.seabed") / "checkpoints" / "step_1060864.onnx")

    built_in, uploaded = (play(arena, one, rival, 100) for one in ("builtin:network", str(NETWORK)))

    assert [one.scores for one in built_in] == [one.scores for one in uploaded]
    assert won(uploaded) >= 0.8


def test_a_file_without_metadata_is_known_by_its_input(arena, tmp_path):
    model = onnx.load(NETWORK)
    model.ClearField("metadata_props")
    onnx.save(model, tmp_path / "bare.onnx")

    assert arena.resolve(str(tmp_path / "bare.onnx"), SETUP).features == 2


def test_two_styles_and_the_network_are_held_out():
    assert [name for name, builtin in builtins_of("seabed").items() if builtin.held_out] == [
        "pusher",
        "racer",
        "network",
    ]


@given(
    st.fixed_dictionaries(
        {
            name: st.sampled_from([bounds["minimum"], bounds["maximum"]])
            for name, bounds in Style.model_json_schema()["properties"].items()
        }
    )
)
@settings(max_examples=15)
def test_every_corner_of_the_parameter_space_plays_legally(arena, corner):
    assignments = ",".join(f"{name}={value}" for name, value in corner.items())

    results = play(arena, f"builtin:diver:{assignments}", "builtin:banker", 4)

    assert not any(fault for result in results for fault in result.faults)


def test_the_two_starters_play_alike_and_beat_random_play(arena):
    need_program("g++")
    starters = files("matchyard_bots.seabed") / "starters"

    python, cpp = (play(arena, str(starters / name), "builtin:random", 4) for name in ("main.py", "main.cpp"))

    assert [result.scores for result in python] == [result.scores for result in cpp]
    assert won(python) >= 0.75
