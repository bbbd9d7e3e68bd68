"""Every kind of bot on libraries' games, in the sandbox."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from matchyard.errors import InvalidInputError, RefereeError, UnplayableBotError
from matchyard.replays import decode_replay, simulate
from matchyard.wire.leagues import LeagueDraft
from matchyard_arena import environments
from matchyard_arena.rulebooks import local_rulebook
from matchyard_arena.series import series

from tests.arena.bots import write_files, write_onnx
from tests.browser import chromium
from tests.libraries.environments import RARELY, sticks, write_cfr, write_constant, write_linear
from tests.support import run_matchyard, wait_until

FIRST_LEGAL_PROGRAM = """
import json, sys
for line in sys.stdin:
    print(json.loads(line)["legal"][0], flush=True)
"""
FIRST_LEGAL_POLICY = """
class Policy:
    def act(self, views):
        assert views["observation"].shape[1:] == (3, 6, 7)
        return views["mask"].argmax(axis=1)
"""
WEIGHTS = np.random.default_rng(0).normal(size=(126, 7)).astype(np.float32)


@pytest.fixture(scope="module")
def four(arena):
    return arena.setup("openspiel:connect_four", {})


def play(arena, setup, bots, games, **options):
    ready = [arena.resolve(str(bot), setup) if isinstance(bot, str | Path) else bot for bot in bots]
    return arena.referee(setup).play(ready, series(setup.game.seeds, 1, len(bots), games, **options))


def courses(results):
    assert not any(fault for result in results for fault in result.faults)
    return [(result.scores, result.turns, result.digest) for result in results]


def share_won(results):
    return np.mean([result.ranks[result.players.index(0)] == 1 for result in results])


def test_a_program_a_python_policy_and_a_network_play_the_same_match(arena, four, tmp_path):
    (tmp_path / "program.py").write_text(FIRST_LEGAL_PROGRAM)
    (tmp_path / "policy.py").write_text(FIRST_LEGAL_POLICY)
    bots = (
        tmp_path / "program.py",
        tmp_path / "policy.py",
        write_constant(tmp_path / "n.onnx", 126, -np.arange(7)),
    )

    program, policy, network = (courses(play(arena, four, [bot, "builtin:random"], 4)) for bot in bots)

    assert program == policy == network


def test_an_illegal_action_loses_the_match_and_is_named(arena, four):
    [result] = play(arena, four, ["cmd:while read _; do echo 7; done", "builtin:random"], 1)

    assert (result.ranks, result.faults) == ([2, 1], ["invalid: action 7 is not legal here (turn 1)", None])


def test_each_round_has_its_own_opening_and_both_seatings_share_it(arena, four, tmp_path):
    greedy = write_linear(tmp_path / "greedy.onnx", WEIGHTS)

    results = play(arena, four, [greedy, greedy], 200)

    digests = [result.digest for result in results]
    assert digests[::2] == digests[1::2]
    assert len(set(digests)) > 85


def test_the_ways_to_export_a_network_all_play_alike(arena, four, tmp_path):
    def write(name, nodes, inputs, outputs=None, **constants):
        nodes = [*nodes, ("MatMul", ["flat", "weights"], "y")]
        outputs = outputs or {"y": [inputs["x"][0], 7]}
        constants["weights"] = WEIGHTS
        return write_onnx(
            tmp_path / f"{name}.onnx", nodes, inputs=inputs, outputs=outputs, constants=constants
        )

    same, flatten = [("Identity", ["x"], "flat")], [("Reshape", ["x", "shape"], "flat")]
    exports = [
        write("plain", same, {"x": ["batch", 126]}),
        write("one", flatten, {"x": [1, 3, 6, 7]}, shape=[1, 126]),
        write("five", flatten, {"x": [5, 3, 42]}, shape=[5, -1]),
        write("unbatched", same, {"x": [126]}, {"y": [7]}),
        # Its rows would be mixed up in a larger batch.
        write("mixing", [("ReduceMax", ["x"], "flat", {"axes": [0]})], {"x": [1, 126]}),
    ]

    first, *others = (courses(play(arena, four, [bot, "builtin:random"], 14)) for bot in exports)

    assert others == [first] * len(others)


def test_a_second_input_is_the_mask(arena, four, tmp_path):
    # It likes the column after a full one, so it plays differently only if it knows which are full.
    nodes = [("MatMul", ["legal", "shift"], "shifted"), ("Sub", ["bias", "shifted"], "y")]
    path = write_onnx(
        tmp_path / "masked.onnx",
        nodes,
        inputs={"x": ["batch", 126], "legal": ["batch", 7]},
        outputs={"y": ["batch", 7]},
        constants={"shift": 9 * np.roll(np.eye(7, dtype="f"), 3, axis=1), "bias": -np.arange(7, dtype="f")},
    )
    (tmp_path / "same.py").write_text(
        "import numpy as np\nclass Policy:\n    def act(self, views):\n"
        "        logits = -np.arange(7) - 9 * np.roll(views['mask'], 3, axis=1)\n"
        "        return np.where(views['mask'], logits, -99).argmax(axis=1)\n"
    )
    plain = write_constant(tmp_path / "plain.onnx", 126, -np.arange(7))

    masked, same, unmasked = (
        courses(play(arena, four, [bot, plain], 6)) for bot in (path, tmp_path / "same.py", plain)
    )

    assert masked == same != unmasked


@pytest.mark.parametrize(
    ("shape", "actions", "cause"),
    [([7, 6, 3], 7, r"\(batch, 7, 6, 3\), not"), ([126], 1, r"\(batch, 1\), not \(batch, 7\)")],
)
def test_a_wrong_shape_is_refused(arena, four, tmp_path, shape, actions, cause):
    path = write_onnx(
        tmp_path / "wrong.onnx",
        [("Flatten", ["x"], "flat"), ("MatMul", ["flat", "weights"], "y")],
        inputs={"x": ["batch", *shape]},
        outputs={"y": ["batch", actions]},
        constants={"weights": WEIGHTS[:, :actions]},
    )

    with pytest.raises(UnplayableBotError, match=cause):
        arena.resolve(path, four)


@pytest.mark.parametrize(
    ("temperature", "softmax", "share"),
    [(None, False, 0.8), (None, True, 0.8), (0.5, False, 16 / 17), (0, False, 1)],
)
def test_a_network_samples_by_its_temperature_and_a_match_repeats(
    arena, tmp_path, temperature, softmax, share
):
    setup = arena.setup("openspiel:matrix_mp", {"match.hands": 2})
    path = write_onnx(
        tmp_path / "heads.onnx",
        [("Gemm", ["x", "zeros", "logits"], "raw"), ("Softmax" if softmax else "Identity", ["raw"], "y")],
        inputs={"x": ["batch", 1]},
        outputs={"y": ["batch", 2]},
        constants={"zeros": np.zeros((1, 2), "f"), "logits": np.log(np.float32([4, 1]))},
    )
    bots = (
        replace(arena.resolve(path, setup), temperature=temperature),
        write_constant(tmp_path / "h.onnx", 1, [99, 0]),
    )

    alone, in_a_batch = play(arena, setup, bots, 1), play(arena, setup, bots, 1000)

    # The first seat wins when the coins are alike.
    assert (np.mean([result.scores[0] for result in in_a_batch]) / 2 + 1) / 2 == pytest.approx(
        share, abs=0.035
    )
    assert courses(alone) == courses(in_a_batch[:1])


def test_on_leduc_cfr_ranks_above_a_bot_that_wins_more_hands(arena, tmp_path):
    bots = (
        write_cfr(tmp_path / "cfr.onnx", "leduc_poker", 20),
        write_constant(tmp_path / "raise.onnx", 30, [0, 50, 99]),
    )
    hands = play(arena, arena.setup("openspiel:leduc_poker", {"match.hands": 1}), bots, 2000)

    matches = play(arena, arena.setup("openspiel:leduc_poker", {}), bots, 100)

    assert np.mean([result.ranks[result.players.index(0)] == 2 for result in hands]) > 0.5
    assert share_won(matches) > 0.6


def test_more_search_is_stronger(arena, four):
    for stronger, weaker in (("mcts10", "random"), ("mcts50", "mcts10"), ("mcts250", "mcts50")):
        assert share_won(play(arena, four, [f"builtin:{stronger}", f"builtin:{weaker}"], 40)) > 0.6


def test_a_replay_has_the_librarys_drawing_and_names_each_action(arena):
    setup = arena.setup("openspiel:kuhn_poker", {"match.hands": 2})
    [result] = play(arena, setup, ["builtin:random"] * 2, 1, keep_replays=True)

    playback = simulate(decode_replay(result.replay), setup)

    assert {move for frame in playback.frames for move in frame["moves"]} <= {None, "Pass", "Bet"}
    assert playback.frames[1]["moves"][0]
    assert [frame["hand"] for frame in playback.frames if "last_hand" in frame] == [1]
    assert json.loads(playback.exchanges[0][0].input).keys() == {"seat", "hand", "legal", "observation"}


def test_play_writes_a_page_from_an_environments_pictures(tmp_path):
    page_file = tmp_path / "match.html"
    game = "pettingzoo:pettingzoo.classic.tictactoe_v3"
    run_matchyard("play", game, "builtin:random", "builtin:random", "--seed=1", "--replay", page_file)

    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"{page_file.as_uri()}#turn=1")
        wait_until(lambda: len(page.evaluate("document.querySelector('canvas').toDataURL()")) > 30_000)
        assert "played" in page.inner_text("[data-part=seats]")


@pytest.mark.parametrize("entry", ["top.py", "pack/games/relative.py", "pack/games/absolute.py"])
def test_an_environment_may_lie_in_a_package(arena, tmp_path, entry):
    write_files(
        tmp_path,
        {
            "top.py": "from pack.games.relative import env",
            "pack/__init__.py": "NAME = 'pack'",
            "pack/games/__init__.py": "",
            "pack/games/absolute.py": "from pack.sticks import env",
            "pack/games/relative.py": "from .. import NAME\nfrom ..sticks import env\nimport pathlib\n"
            "(pathlib.Path(__file__).parent / 'data' / 'map.txt').read_text()",
            "pack/games/data/map.txt": "",
        },
    )
    sticks(tmp_path / "pack")

    rulebook = local_rulebook(arena, f"pettingzoo:{tmp_path / entry}", {}, 2)

    assert LeagueDraft(name="own", game=rulebook.setup.game.name).game == f"pettingzoo:{entry}"
    assert courses(play(arena, rulebook.setup, ["builtin:random"] * 2, 2))


def test_a_toss_at_the_start_does_not_take_the_place_of_random_openings(arena, tmp_path):
    game = sticks(tmp_path, reset="self.sticks += seed % 2")

    assert local_rulebook(arena, game, {}, 2).setup.game.opening_moves > 0


def test_an_environment_that_never_hands_on_its_rewards_is_refused(arena, tmp_path):
    game = sticks(tmp_path, reset="self._accumulate_rewards = lambda: None")

    with pytest.raises(RefereeError, match="must call _accumulate_rewards"):
        local_rulebook(arena, game, {}, 2)


def test_an_environments_file_brings_its_modules_and_reads_nothing_else(arena, tmp_path):
    (tmp_path / "helper.py").write_text("MORE = 2")
    (tmp_path / "unnamed").write_text("5")
    peek = "import glob, helper; self.sticks += helper.MORE; print('noise'); "
    peek += f"assert not glob.glob('{tmp_path}/unn*')"

    rulebook = local_rulebook(
        arena, sticks(tmp_path, reset=peek), {"sticks": "1", "match.opening_moves": "0"}, 2
    )
    results = play(arena, rulebook.setup, [write_constant(tmp_path / "three.onnx", 41, [0, 0, 1])] * 2, 1)

    assert (results[0].turns, results[0].scores) == (1, [1, -1])


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("1 / 0", "raised ZeroDivisionError"),
        ("time.sleep(600)", "hangs: one call took over 1 s"),
        ("__import__('os').abort()", "crashed"),
    ],
)
def test_an_environment_that_fails_in_play_scores_nothing(arena, tmp_path, monkeypatch, trouble, cause):
    setup = local_rulebook(arena, sticks(tmp_path, step=RARELY + trouble), {}, 2).setup
    monkeypatch.setattr(environments, "STEP_LIMIT_S", 1)

    with pytest.raises(RefereeError, match=cause) as raised:
        play(arena, setup, ["cmd:while read _; do echo 0; done"] * 2, 4)

    assert "in step" in raised.value.log
    monkeypatch.undo()
    assert len(courses(play(arena, setup, ["builtin:random"] * 2, 2))) == 2


def test_a_parameter_that_the_library_cannot_use_is_refused(arena):
    with pytest.raises(InvalidInputError, match="cannot load connect_four with"):
        arena.setup("openspiel:connect_four", {"rows": "-1"})


def test_a_game_may_read_a_file_that_goes_with_it(arena, tmp_path, monkeypatch):
    import pyspiel

    monkeypatch.chdir(tmp_path)
    (file := Path("kuhn.efg")).write_text(pyspiel.get_kuhn_poker_efg_data())

    setup = local_rulebook(arena, "openspiel:efg_game", {"filename": "kuhn.efg"}, 2, files=[file]).setup

    assert len(courses(play(arena, setup, ["builtin:random"] * 2, 2))) == 2
    with pytest.raises(InvalidInputError, match="cannot load efg_game"):
        arena.setup("openspiel:efg_game", {"filename": str(file.absolute())})
