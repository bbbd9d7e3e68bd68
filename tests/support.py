"""What tests of every package share."""

import json
import lzma
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
OUTSIDE_DATA = Path(os.environ.get("MATCHYARD_TEST_DATA", ROOT.parent / "shared"))
MATCHYARD = [sys.executable, "-m", "matchyard_cli"]
BELOW_EPHEMERAL_PORTS = range(23_000, 32_000)

_claims = []


def outside_data(relative):
    """A recorded match or sample file that is kept outside the repository."""
    path = OUTSIDE_DATA / relative
    if not path.exists():
        pytest.skip(f"needs {relative} in the folder that MATCHYARD_TEST_DATA names")
    return path


def recorded_matches(game):
    """The larger set, which is kept outside the repository."""
    return _read_recordings(outside_data(f"conformance/{game}").glob("*seed*.json.xz"))


def own_recordings(game):
    return _read_recordings(ROOT.glob(f"tests/core/games/recordings/{game}-*.json.xz"))


def _read_recordings(paths):
    return {path.name: json.loads(lzma.decompress(path.read_bytes())) for path in sorted(paths)}


def need_program(name):
    path = shutil.which(name)
    if path is None:
        pytest.skip(f"needs {name}")
    return path


def run_matchyard(*arguments, env=None, cwd=None, expect=0, timeout=240):
    """Run the real command, and check its exit code."""
    done = subprocess.run(
        [*MATCHYARD, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=timeout,
    )
    assert done.returncode == expect, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def install(source, target):
    """Put a project in a folder, with no network and without its dependencies."""
    pytest.importorskip("hatchling", reason="needs hatchling to build without a network")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", *offline]
    subprocess.run([*pip, "--target", target, source], check=True)
    return target


def wait_until(condition, timeout=120, interval=0.05):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {timeout} s: {condition}"
        time.sleep(interval)
    return value


def free_port():
    """One that stays free: the kernel gives it to nobody, and other test processes see its UDP twin held."""
    for port in BELOW_EPHEMERAL_PORTS:
        with suppress(OSError), ExitStack() as claim, socket.socket() as listener:
            claim.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            listener.bind(("127.0.0.1", port))
            _claims.append(claim.pop_all())
            return port
    raise AssertionError("no port is free")
