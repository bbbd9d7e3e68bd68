import os
import subprocess
import sys

CALLER = """
from matchyard.jit import kernel
from toy.rules import POINTS

@kernel
def score(fish):
    return fish * POINTS
"""
REPORT = "from toy.caller import score; print(score(2), sum(score.stats.cache_hits.values()))"


def start(folder):
    env = os.environ | {"MATCHYARD_CACHE": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.Popen([sys.executable, "-c", REPORT], cwd=folder, env=env, stdout=subprocess.PIPE)


def test_a_kernel_compiles_once_for_all_processes_and_again_when_an_import_changes(tmp_path):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy/caller.py").write_text(CALLER)
    (tmp_path / "toy/rules.py").write_text("POINTS = 3")

    together = [start(tmp_path), start(tmp_path)]
    assert sorted(process.communicate()[0] for process in together) == [b"6 0\n", b"6 1\n"]

    (tmp_path / "toy/rules.py").write_text("POINTS = 4")
    assert start(tmp_path).communicate()[0] == b"8 0\n"
