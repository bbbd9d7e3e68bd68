"""The sandbox on machines that lack something, as its launcher is made to believe or is really denied."""

import os

import pyseccomp
import pytest

from matchyard.errors import MachineError
from matchyard_arena.builds import build_folder
from matchyard_arena.sandbox import libc
from matchyard_arena.sandbox.client import Sandbox

from tests.arena.bots import write_files
from tests.arena.identities import as_each_user
from tests.arena.test_sandbox import run_python
from tests.support import need_program

REFEREE = """
    import os, signal, subprocess
    script = "kill -0 $PPID && echo reached its referee; echo; exec sleep 60"
    bot = subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE)
    print(bot.stdout.readline().strip().decode())
    bot.terminate()
    print(bot.wait(), flush=True)
    signal.raise_signal(signal.SIGUSR1)
"""


def pretend(folder, code):
    write_files(folder / "site", {"sitecustomize.py": code})
    os.environ["PYTHONPATH"] = str(folder / "site")


@as_each_user
def test_before_linux_6_12_a_referee_can_stop_its_bot(folder):
    pretend(folder, "import landlockpy; landlockpy.abi_version = lambda: 5")
    with Sandbox() as sandbox:
        finished, shares_uid = run_python(sandbox, REFEREE), "without capabilities" in sandbox.probe()

    assert finished.stdout.split()[-1] == b"-15", finished
    assert finished.code == -10
    assert not (shares_uid and b"reached" in finished.stdout)


@as_each_user
def test_under_another_supervisor_cmake_builds_and_a_build_that_needs_chmod_blames_the_machine(folder):
    need_program("cmake")
    libc.call("prctl", 38, 1, 0, 0, 0)
    above = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    above.add_rule(pyseccomp.NOTIFY, "acct")
    above.load()
    source = write_files(
        folder / "bot", {"CMakeLists.txt": "project(b NONE)\nconfigure_file(in out)", "in": ""}
    )
    with Sandbox() as sandbox:
        build_folder(sandbox, source, "cmake -B build", folder / "built")
        if "without capabilities" in sandbox.probe():
            with pytest.raises(MachineError, match="chmod has no effect"):
                build_folder(sandbox, source, "echo > tool && chmod +x tool && ./tool", folder / "other")


def test_before_linux_5_19_a_build_that_moves_a_file_blames_the_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "")
    pretend(
        tmp_path,
        "from matchyard_arena.sandbox import confinement as c; c.OWN_FOLDER &= ~c.AccessFS.REFER",
    )
    source = write_files(tmp_path / "bot", {"file": "", "folder/other": ""})
    with Sandbox() as sandbox, pytest.raises(MachineError, match=r"before Linux 5\.19"):
        build_folder(sandbox, source, "ln file folder", tmp_path / "built")
