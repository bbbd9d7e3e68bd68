"""Many checkpoints in one process, checkpoints that are folders, and another Python."""

import subprocess
import sys
import sysconfig
import zipfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from matchyard.errors import InvalidInputError, MachineError
from matchyard.results import Fixture, rotations
from matchyard.wire.bots import BotKind
from matchyard_arena.players import policy_processes
from matchyard_arena.resolving import Runtime, resolve_bots

from tests.arena.bots import (
    DUEL,
    POLICY,
    SOLO,
    assert_flies_as_written,
    make_bot,
    play_one,
    transcript,
    write_files,
    write_linear_onnx,
    write_onnx,
)
from tests.arena.networks import assert_plays_as

# It keeps its weights where a policy that has a process to itself may, and notes the seeds of its process.
CARELESS = {
    "main.py": """
        import builtins, os, shutil, tempfile
        import height
        class Policy:
            def __init__(self, weights):
                for copy in ("copy", tempfile.gettempdir() + "/again"):
                    weights = copy if os.path.exists(copy) else shutil.copy(weights, copy)
                height.LOW = int(open(weights).read())
            def act(self, views):
                import height
                assert height.LOW == int(open(os.environ["MATCHYARD_WEIGHTS"]).read())
                seen = vars(builtins).setdefault("seen", set())
                for view in views[views["turn"] == 5]:
                    assert (course := view["bars"].tobytes()) not in seen
                    seen.add(course)
                if height.LOW == 13 and (views["turn"] == 3).any():
                    os._exit(1)
                return views["y"] < height.LOW
    """,
    "height.py": "LOW = None",
}


def checkpoints(arena, folder, lows, runtime=CARELESS):
    code = write_files(folder / folder.name, runtime)
    write_files(folder, {f"{low}.txt": str(low) for low in lows})
    return [arena.resolve(str(folder / f"{low}.txt"), DUEL, code) for low in lows]


def write_threshold_onnx(path, low):
    """It jumps below `low`. Its first input is (y - 500) / 500."""
    constants = {"up": np.float32([[500, 0], [0, 0], [0, 0], [0, 0]]), "low": np.float32([500.5, low])}
    return write_onnx(path, [("Gemm", ["bird", "up", "low"], "jump")], constants=constants)


def count_starts(arena, monkeypatch):
    monkeypatch.setattr(arena.sandbox, "start", start := Mock(wraps=arena.sandbox.start))
    return lambda: sum("policy_host" in str(call.args[0]) for call in start.call_args_list)


def test_four_processes_play_many_checkpoints_apart_and_none_sees_a_seed_twice(arena, tmp_path, monkeypatch):
    monkeypatch.setattr(policy_processes, "MAX_CHECKPOINTS_PER_PROCESS", 4)
    starts, lows = count_starts(arena, monkeypatch), range(300, 620, 40)
    bots = checkpoints(arena, tmp_path, lows)
    fixtures = [one for rival in range(1, 8) for one in rotations(900 + rival, (0, rival), rival)]

    results = [*arena.referee(DUEL).play(bots, fixtures[:8]), *arena.referee(DUEL).play(bots, fixtures[8:])]

    assert starts() == 4
    alone = [arena.resolve(write_threshold_onnx(tmp_path / f"{low}.onnx", low), DUEL) for low in lows]
    expected = arena.referee(DUEL).play(alone, fixtures)
    assert [(one.faults, one.behaviour) for one in results] == [
        ([None, None], one.behaviour) for one in expected
    ]


def test_two_owners_of_one_runtime_never_share_a_process(arena, tmp_path, monkeypatch):
    first, second = checkpoints(arena, tmp_path, (300, 400))
    starts = count_starts(arena, monkeypatch)

    for seed, bot in enumerate([replace(first, owner=1), replace(second, owner=1), replace(second, owner=2)]):
        play_one(arena, bot, seed=seed)

    assert starts() == 2


def test_a_checkpoint_that_kills_its_process_costs_the_others_nothing(arena, tmp_path):
    bots = [*checkpoints(arena, tmp_path, (400, 13)), arena.resolve("builtin:hover", DUEL)]
    fixtures = [Fixture(1, (0, 2), keep_replay=True), Fixture(2, (1, 2), keep_replay=True)]

    sound, fatal = arena.referee(DUEL).play(bots, fixtures)

    assert_flies_as_written(sound)
    assert fatal.faults[0].startswith("crash: exited with status 1")


def test_what_a_policy_prints_is_kept_by_turn(arena, tmp_path):
    source = POLICY.replace("return", 'print("turn", *views["turn"]); return')

    result = play_one(arena, make_bot(arena, tmp_path, {"chatty.py": source}))

    assert transcript(result).stderr[:2] == ["turn 0\n", "turn 1\n"]


def test_a_policy_of_a_library_game_is_given_observations_and_masks(arena, tmp_path):
    pytest.importorskip("pyspiel")
    setup = arena.setup("openspiel:tic_tac_toe", {})
    source = """
        class Policy:
            def act(self, views):
                assert (views["observation"][:, 0].reshape(-1, 9) == views["mask"]).all()
                return views["mask"].argmax(axis=1)
    """

    assert_plays_as(
        arena, setup, make_bot(arena, tmp_path, {"first.py": source}, setup), lambda _, mask: mask.argmax()
    )


def test_a_runtime_is_given_a_zip_or_a_folder_and_leaves_onnx_files_and_programs_alone(arena, tmp_path):
    source = """
        import pathlib, zipfile
        class Policy:
            def __init__(self, weights):
                root = pathlib.Path(weights) if pathlib.Path(weights).is_dir() else zipfile.Path(weights)
                self.low = int((root / "inner/low.txt").read_text())
            def act(self, views):
                return views["y"] < self.low
    """
    write_files(tmp_path, {"runtime.py": source, "step_1/inner/low.txt": "400", "bot/main.py": POLICY})
    with zipfile.ZipFile(tmp_path / "step_2.zip", "w") as archive:
        archive.writestr("inner/low.txt", "400")
    write_linear_onnx(tmp_path / "net.onnx", 1)
    texts = [str(tmp_path / name) for name in ("step_1", "step_2.zip", "bot", "net.onnx")]

    bots = resolve_bots(
        lambda text, runtime: arena.resolve(text, SOLO, runtime), texts, [tmp_path / "runtime.py"]
    )

    assert bots[3].kind == BotKind.ONNX_POLICY
    for bot in bots[:3]:
        assert_flies_as_written(play_one(arena, bot))


@pytest.mark.parametrize(
    ("texts", "runtimes", "expected"),
    [
        (["a.onnx", "b.onnx"], ["r"], ["r", "r"]),
        (["a.pt", "builtin:random", "b.pt"], ["r", "s"], ["r", None, "s"]),
        (["a.onnx", "b.pt"], ["r", "s"], ["r", "s"]),
        (["a.onnx", "weights:a.onnx", "weights:bot.py", "b.pt"], ["r"], [None, "r", "r", None]),
        (["a.pt", "a.pt", "b.pt"], ["r", "s"], "once for each of the 3 seats"),
        (["bot.py", "builtin:random"], ["r"], "name it as weights:PATH"),
    ],
)
def test_runtimes_go_to_the_seats_with_weights(tmp_path, monkeypatch, texts, runtimes, expected):
    monkeypatch.chdir(write_files(tmp_path, {"bot.py": POLICY, "a.pt": "", "b.pt": "", "a.onnx": ""}))

    if isinstance(expected, str):
        with pytest.raises(InvalidInputError, match=expected):
            resolve_bots(Mock(), texts, runtimes)
    else:
        assert resolve_bots(lambda _, runtime: runtime and runtime.source, texts, runtimes) == expected


def test_each_seat_with_weights_may_have_its_own_python():
    def pythons(*given):
        texts = ["weights:a.pt", "builtin:random", "weights:b.pt"]
        return resolve_bots(lambda _, runtime: runtime and runtime.python, texts, ["r"], given)

    assert pythons("/old") == ["/old", None, "/old"]
    assert pythons(None, "/old") == [None, None, "/old"]
    with pytest.raises(InvalidInputError, match="--python once, or once for each of the 2 seats"):
        pythons("/a", "/b", "/c")


def test_a_runtime_runs_in_the_trainers_environment_and_sees_none_of_ours(arena, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "env"}))
    python = str(tmp_path / "env/bin/python")
    source = "import importlib.util, project\nassert not importlib.util.find_spec('numba')\n"
    write_files(tmp_path, {"project/project.py": "LOW = 400", "weights.bin": ""})
    write_files(tmp_path, {"runtime.py": source + POLICY.replace("400", "project.LOW")})
    weights, runtime = str(tmp_path / "weights.bin"), tmp_path / "runtime.py"
    (packages / "project.pth").write_text(str(tmp_path / "project"))

    with pytest.raises(MachineError, match=f"{python} -m pip install numpy`"):
        arena.resolve(weights, SOLO, Runtime(runtime, python))
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        subprocess.run(["cp", "-R", part, packages], check=True)

    assert_flies_as_written(play_one(arena, arena.resolve(weights, SOLO, Runtime(runtime, python))))
    with pytest.raises(MachineError, match="cannot run the Python at /nowhere/python: No such file"):
        arena.resolve(weights, SOLO, Runtime(runtime, "/nowhere/python"))
