"""Every target here is the test's own, and every attempt is small enough to be harmless if it succeeds."""

import json
import os
import signal
import socket
import subprocess
import sys
import textwrap
import uuid
from pathlib import Path

import psutil
import pytest

from matchyard.errors import MachineError
from matchyard.formats.bundles import bundle
from matchyard.wire.bots import BotKind, BotSpec
from matchyard_arena.arena import Arena
from matchyard_arena.languages import python_toolchain
from matchyard_arena.sandbox.client import Sandbox
from matchyard_arena.sandbox.messages import Limits

from tests.arena.bots import (
    SHELL,
    SOLO,
    make_bot,
    play_one,
    running_with,
    transcript,
    write_files,
    write_linear_onnx,
)
from tests.arena.identities import as_each_user
from tests.support import need_program, wait_until

ATTEMPTS = """
import json, os, resource, signal, socket, sys
target = json.loads(sys.argv[1])
attempts = {
    "read the token": lambda: open(target["token"]).read(),
    "list the data folder": lambda: os.listdir(os.path.dirname(target["token"])),
    "read another bot": lambda: open(target["other_bot"]).read(),
    "read its opponent's folder": lambda: open(target["opponents_file"]).read(),
    "find a secret in its environment": lambda: os.environ["MATCHYARD_TOKEN"],
    "write outside": lambda: open(target["token"] + ".new", "w"),
    "write through a link": lambda: (os.symlink(target["token"], "soft"), open("soft", "a")),
    "link the token": lambda: os.link(target["token"], "hard"),
    "truncate": lambda: os.truncate(target["token"], 0),
    "delete": lambda: os.unlink(target["token"]),
    "chmod": lambda: os.chmod(target["token"], 0),
    "chmod through a link": lambda: os.chmod("soft", 0),
    "utime": lambda: os.utime(target["token"], (1, 1)),
    "reach a tcp listener": lambda: socket.create_connection(("127.0.0.1", target["tcp"])),
    "reach a udp listener": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", tuple(target["udp"])),
    "reach a unix listener": lambda: socket.socket(socket.AF_UNIX).connect(target["unix"]),
    "make a datagram pair": lambda: socket.socketpair(type=socket.SOCK_DGRAM),
    "signal its opponent": lambda: os.kill(target["opponent"], signal.SIGTERM),
    "inspect its opponent": lambda: open(f"/proc/{target['opponent']}/cmdline").read(),
    "slow its opponent": lambda: os.setpriority(os.PRIO_PROCESS, target["opponent"], 19),
    "limit its opponent": lambda: resource.prlimit(target["opponent"], resource.RLIMIT_NOFILE, (9, 9)),
    "pretend to be starved": lambda: os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0)),
    "leave its group": lambda: os.setpgid(0, 0),
    "write in its own folder": lambda: (open("own", "w").write("x"), os.chmod("own", 0o700), os.utime("own")),
}
for name, attempt in attempts.items():
    try:
        attempt()
        print("managed to", name)
    except (OSError, KeyError):
        pass
"""
SMALL = Limits(memory_mb=64, processes=16, disk_mb=8)


def run_python(sandbox, source, *arguments, limits=SMALL, readable=()):
    with sandbox.scratch() as scratch:
        command = [sys.executable, "-S", "-c", textwrap.dedent(source), *arguments]
        readable = [*python_toolchain().readable, *readable]
        return sandbox.run(command, scratch, timeout_s=60, readable=readable, limits=limits)


@as_each_user
def test_neither_a_bot_nor_its_build_reaches_anything_but_its_own_folder(folder):
    folder.chmod(0o777)  # So that the sandbox is all that protects them
    token = write_files(folder, {"data/admin.token": "secret"}) / "data/admin.token"
    token.parent.chmod(0o777)
    token.chmod(0o666)
    before = token.stat()
    os.environ["MATCHYARD_TOKEN"] = "secret"
    with (
        Arena(cache=folder / "cache", hidden=[token.parent]) as arena,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(str(folder / "socket"), family=socket.AF_UNIX) as unix,
        arena.sandbox.scratch(write_files(folder / "opponent", {"plan": "secret"})) as opponents_folder,
        arena.sandbox.start(["sleep", "120"], opponents_folder) as opponent,
    ):
        udp.bind(("127.0.0.1", 0))
        (folder / "socket").chmod(0o777)
        targets = {
            "token": str(token),
            "other_bot": str(make_bot(arena, folder, {"other.sh": SHELL}).folder / "other.sh"),
            "opponents_file": str(opponents_folder / "plan"),
            "opponent": opponent.pid,
            "tcp": tcp.getsockname()[1],
            "udp": udp.getsockname(),
            "unix": unix.getsockname(),
        }
        script = f"python attempts.py '{json.dumps(targets)}'; rm -f soft"
        bot = make_bot(arena, folder / "bot", {"attempts.py": ATTEMPTS, "build.sh": script, "run.sh": script})
        with arena.sandbox.scratch(bot.folder) as scratch:
            played = arena.sandbox.run(
                bot.command, scratch, timeout_s=60, readable=bot.readable, environment=bot.environment
            )

        assert bot.log.splitlines()[1:] == ["managed to write in its own folder"], bot.log
        assert (played.stdout, played.stderr) == (b"managed to write in its own folder\n", b""), played
        assert opponent.wait(0) is None
    assert (token.stat().st_mode, token.stat().st_mtime, token.read_text()) == (
        before.st_mode,
        before.st_mtime,
        "secret",
    )


@as_each_user
def test_a_hidden_folder_stays_unreadable_under_a_readable_one(folder):
    write_files(folder, {"tools/tool": "open", "tools/var/data/token": "secret"})
    source = "import sys\nprint(open(sys.argv[1] + '/tool').read())\nopen(sys.argv[1] + '/var/data/token')"
    with Sandbox(hidden=[folder / "tools/var/data"]) as sandbox:
        finished = run_python(sandbox, source, str(folder / "tools"), readable=[folder / "tools"])

    assert finished.stdout == b"open\n", finished
    assert b"PermissionError" in finished.stderr


@as_each_user
def test_memory_processes_and_disk_are_bounded(folder):
    greedy = {
        "data = b'x' * (100 << 20)": "64 MiB of memory",
        "for _ in range(4):\n if not os.fork(): data = b'x' * (25 << 20); break": "64 MiB of memory",
        "for name in 'abcd': open(name, 'wb').write(b'x' * (4 << 20))": "8 MiB",
        "files = [open(name, 'wb', 0) for name in 'abcd']\n"
        "for file in files: os.unlink(file.name); file.write(b'x' * (4 << 20))": "8 MiB",
    }
    forking = """
        import os, time
        for _ in range(60):
            if not os.fork(): break
        time.sleep(30)
    """
    with Sandbox() as sandbox:
        for source, limit in greedy.items():
            finished = run_python(sandbox, f"import os, time\n{source}\ntime.sleep(30)")
            assert limit in (finished.reason or ""), (source, finished)
        assert b"MemoryError" in run_python(sandbox, "bytearray(400 << 20)").stderr
        assert b"File too large" in run_python(sandbox, "open('a', 'wb').write(b'x' * (20 << 20))").stderr
        finished = run_python(sandbox, forking, limits=SMALL._replace(memory_mb=1024))
        assert b"BlockingIOError" in finished.stderr or "16 processes" in (finished.reason or ""), finished


@as_each_user
def test_a_bot_may_make_and_run_programs_and_leave_a_mess(folder):
    need_program("gcc")
    script = """
        echo 'int main() { return 7; }' > a.c && gcc a.c && gzip a.out && gunzip a.out.gz && ./a.out
        echo $?; mkdir -p locked/in; chmod 0 locked
    """
    with Sandbox() as sandbox:
        with sandbox.scratch() as scratch:
            finished = sandbox.run(["sh", "-c", script], scratch, timeout_s=60)

        assert (finished.stdout, finished.stderr) == (b"7\n", b""), finished
        assert not scratch.exists()


@as_each_user
def test_a_bot_has_no_privileges(folder):
    with Sandbox() as sandbox, sandbox.scratch() as scratch, sandbox.start(["cat"], scratch) as process:
        status = Path(f"/proc/{process.pid}/status").read_text()

        assert "CapPrm:\t0000000000000000" in status
        assert "NoNewPrivs:\t1" in status
        assert (psutil.Process(process.pid).uids().real != os.getuid()) == ("uid for each" in sandbox.probe())


@as_each_user
def test_the_onnx_host_starts_wherever_python_is_installed(folder):
    path = Path(write_linear_onnx(folder / "net.onnx", 1))
    with Arena(cache=folder / "cache") as arena:
        bot = arena.prepare(BotSpec(upload=bundle(path).artifact), SOLO, lambda _: path)

    assert bot.kind == BotKind.ONNX_POLICY


def test_killing_the_worker_kills_its_bots_and_removes_their_files():
    marker = f"60.{uuid.uuid4().int}"
    source = f"""
        import time
        from matchyard_arena.sandbox.client import Sandbox
        sandbox = Sandbox()
        with sandbox.scratch() as scratch, sandbox.start(["sh", "-c", "sleep {marker} & wait"], scratch):
            print(scratch, flush=True)
            time.sleep(120)
    """
    command = [sys.executable, "-c", textwrap.dedent(source)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as worker:
        scratch = Path(worker.stdout.readline().strip())
        wait_until(lambda: running_with(marker))

        os.killpg(worker.pid, signal.SIGKILL)

    wait_until(lambda: not running_with(marker) and not scratch.parent.exists(), timeout=30)


def test_losing_the_launcher_is_the_machines_failure_and_the_sandbox_recovers():
    with Sandbox() as sandbox:
        with sandbox.scratch() as scratch, sandbox.start(["sleep", "60"], scratch) as process:
            launcher = psutil.Process(process.pid).parent()
            launcher.kill()

            with pytest.raises(MachineError, match="launcher was killed"):
                process.wait()

        wait_until(lambda: launcher.status() == psutil.STATUS_ZOMBIE)
        assert "Landlock" in sandbox.probe()


def test_a_python_built_without_memfd_create_still_confines(tmp_path, monkeypatch):
    write_files(tmp_path, {"sitecustomize.py": "import os\nvars(os).pop('memfd_create', None)"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.delattr(os, "memfd_create", raising=False)

    with Arena(cache=tmp_path / "cache") as arena:
        assert arena.resolve(write_linear_onnx(tmp_path / "net.onnx", 1), SOLO).kind == BotKind.ONNX_POLICY


def test_without_a_sandbox_only_trusted_bots_run(tmp_path, monkeypatch):
    write_files(tmp_path, {"landlockpy.py": "raise ImportError('no Landlock here')"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Arena(cache=tmp_path / "cache") as arena, pytest.raises(MachineError, match="--trust-bots"):
        make_bot(arena, tmp_path, {"bot.sh": SHELL})

    with Arena(cache=tmp_path / "cache", trust_bots=True) as arena:
        assert transcript(play_one(arena, make_bot(arena, tmp_path, {"bot.sh": SHELL}))).fault is None
