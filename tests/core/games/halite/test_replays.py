import json

import numpy as np
import zstandard

from matchyard.games.halite.game import GAME

from tests.core.games.halite.scene import ONLY, Scene
from tests.support import recorded_matches, run_matchyard


def export(scene, seed=1):
    names = ["ü", "b", "c", "d"][: scene.setup.seats]
    return json.loads(
        zstandard.decompress(GAME.official_replay(scene.setup.options, seed, names, scene.steps))
    )


def test_a_frame_has_the_ships_before_its_turn_and_the_events_and_banks_after_it():
    scene = Scene()
    for lines in [("g", "g"), ("m 1 n", "g"), ("c 1", "")]:
        scene.play(*lines)

    replay = export(scene)

    _, first, second, third, last = replay["full_frames"]
    assert (first["entities"], first["energy"]) == ({"0": {}, "1": {}}, {"0": 4000, "1": 4000})
    assert second["entities"]["0"] == {"1": {"energy": 0, "is_inspired": False, "x": 8, "y": 16}}
    assert second["moves"] == {"0": [{"direction": "n", "id": 1, "type": "m"}], "1": [{"type": "g"}]}
    assert second["events"] == [
        {"energy": 0, "id": 2, "location": {"x": 23, "y": 16}, "owner_id": 1, "type": "spawn"},
        {"location": {"x": 23, "y": 16}, "ships": [0, 2], "type": "shipwreck"},
    ]
    assert third["events"] == [{"id": 1, "location": {"x": 8, "y": 15}, "owner_id": 0, "type": "construct"}]
    assert third["cells"] == [{"production": 0, "x": 8, "y": 15}]
    assert (last["cells"], last["energy"]) == ([], {"0": 18, "1": 3000})
    builder, spawner = replay["game_statistics"]["player_statistics"]
    assert (builder["number_dropoffs"], spawner["self_collisions"], spawner["last_turn_ship_spawn"]) == (
        1,
        2,
        2,
    )


def test_a_turn_without_any_line_repeats_the_cells_of_the_turn_before():
    scene = Scene()
    for lines in [("g", ""), ("", ""), (None, "?")]:
        scene.play(*lines)

    frames = export(scene)["full_frames"]

    assert frames[2]["cells"] == frames[3]["cells"] == [{"production": 0, "x": 8, "y": 16}]


def test_a_player_that_gave_no_name_is_marked_so():
    replay = export(Scene(nameless=(0, 1)))

    assert [(player["name"], player["energy"]) for player in replay["players"]] == [
        ("(failed to initialize)", 0)
    ] * 2
    assert (len(replay["full_frames"]), replay["game_statistics"]["number_turns"]) == (3, 2)


def test_both_kinds_of_replay_of_a_recorded_match_agree_with_what_its_bots_read():
    recording = recorded_matches("halite")["2p-32-seed101.json.xz"]
    scene = Scene(seed=101)
    exchanges = [player["exchanges"] for player in recording["players"]]
    halite = np.array([row.split() for row in exchanges[0][0]["in"].splitlines()[-32:]], int).ravel()
    for one, other in zip(exchanges[0][1:], exchanges[1][1:], strict=True):
        scene.play(one["out"][:-1], other["out"][:-1])
        cells = scene.matches.frame(0)["cells"]
        halite[cells[::2]] = cells[1::2]

    replay = export(scene, 101)

    assert (halite == scene.view()[0]["halite"][:32, :32].ravel()).all()
    statistics = replay["game_statistics"]["player_statistics"]
    assert [player["final_production"] for player in statistics] == recording["scores"]
    for frame, exchange in zip(replay["full_frames"][1:-1], exchanges[0][1:], strict=True):
        lines = exchange["in"].splitlines()
        ships = {
            f"{key} {ship['x']} {ship['y']} {ship['energy']}" for key, ship in frame["entities"]["0"].items()
        }
        assert ships == set(lines[2 : 2 + int(lines[1].split()[1])])
    assert scene.matches.outcomes(ONLY).behaviour[0, 0, GAME.behaviour_names.index("dropoffs_built")] > 0


def test_play_writes_an_official_replay(tmp_path):
    bots, path = ["builtin:random"] * 4, tmp_path / "match.hlt"

    played = run_matchyard("play", "halite", *bots, "--seed", 42, "--games", 1, "--json", "--replay", path)

    statistics = json.loads(zstandard.decompress(path.read_bytes()))["game_statistics"]["player_statistics"]
    assert [player["rank"] for player in statistics] == json.loads(played.stdout)["ranks"]
