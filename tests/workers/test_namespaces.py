"""Each scenario runs in a process with namespaces of its own, so that the machine's are never touched."""

import os
import subprocess
import sys

import pytest

from matchyard.client.entrants import Upload
from matchyard.errors import MatchyardError
from matchyard.wire.entrants import Challenge

from tests.postgres import Postgres
from tests.redis_server import Redis
from tests.support import MATCHYARD, ROOT, need_program, wait_until
from tests.workers.conftest import NEVER_JUMPS, QUICK_START, small_league
from tests.yard import Supervised, Yard

NEAR, FAR = "10.77.0.1", "10.77.0.2"


def run_apart(scenario, folder):
    unshare = [need_program("unshare"), "--net", "--mount"]
    if subprocess.run([*unshare, need_program("ip"), "link"], capture_output=True).returncode:
        pytest.skip("needs the right to make namespaces")
    code = f"import pathlib, sys, {__name__} as tests; tests.{scenario.__name__}(pathlib.Path(sys.argv[1]))"
    script = 'ip link set lo up && exec "$@"'
    done = subprocess.run(
        [*unshare, "sh", "-c", script, "sh", sys.executable, "-c", code, folder],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_worker_on_another_network_plays_through_redis_and_postgresql(tmp_path):
    need_program("redis-server")
    Postgres()  # Skips if there is none
    run_apart(play_from_another_network, tmp_path)


def test_a_full_disk_gives_a_clear_error_and_loses_nothing(tmp_path):
    run_apart(fill_the_disk, tmp_path)


def play_from_another_network(folder):
    with Supervised(["unshare", "--net", "sleep", "600"], folder / "far.log") as far:
        enter = connect_to(far.process.pid)
        with Redis(["127.0.0.1", NEAR]) as redis, Postgres() as postgres:
            flags = ["--host", "0.0.0.0", "--broker", redis.url, "--database", postgres.url]
            with Yard(folder, *flags, command="server") as yard:
                token = (yard.data / "worker.token").read_text()
                env = {
                    "MATCHYARD_URL": f"http://{NEAR}:{yard.port}",
                    "MATCHYARD_TOKEN": token,
                    "no_proxy": "*",
                }
                command = [*enter, *MATCHYARD, "worker", "--workers", 1, "--machine", "far"]
                with Supervised(command, folder / "worker.log", QUICK_START | env):
                    league = small_league(yard.client)
                    yard.client.submit(league, "builtin:hover")
                    entrant = yard.client.submit(league, NEVER_JUMPS)
                    wait_until(lambda: yard.client.entrant(league, entrant.name).status == "placed")
                assert {match.worker for match in yard.client.matches(league)} == {"far/worker-1"}


def connect_to(pid):
    """Lay a cable to that process's network. Returns the words that run a command there."""
    wait_until(lambda: os.readlink(f"/proc/{pid}/ns/net") != os.readlink("/proc/self/ns/net"))  # noqa: PTH115
    enter = ["nsenter", f"--target={pid}", "--net"]
    subprocess.run(f"ip link add near type veth peer name far netns {pid}".split(), check=True)
    for prefix, link, address in (([], "near", NEAR), (enter, "far", FAR)):
        for command in (f"ip address add {address}/24 dev {link}", f"ip link set {link} up"):
            subprocess.run([*prefix, *command.split()], check=True)
    return enter


def fill_the_disk(folder):
    (folder / "data").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", folder / "data"], check=True)
    with Yard(folder, env=QUICK_START | {"MATCHYARD_JOB_S": "0.05"}) as yard:
        client, league = yard.client, small_league(yard.client)
        first, second = (client.submit(league, bot) for bot in ("builtin:hover", "builtin:random"))
        client.challenge(first.id, Challenge(opponent=second.name, rounds=5000))
        wait_until(lambda: client.league(league).matches)

        subprocess.run(["cp", "/dev/zero", yard.data / "filler"], capture_output=True)
        client.patience_s = 0
        with pytest.raises(MatchyardError, match=r"(?i)disk"):
            client.submit(league, Upload("late.sh", NEVER_JUMPS.content))
        wait_until(lambda: "disk is full" in yard.log.read_text())
        (yard.data / "filler").unlink()

        client.patience_s = 60
        wait_until(lambda: client.league(league).matches >= 10_000)
        wait_until(lambda: not (client.status().queued_jobs or client.status().running_jobs))
        played = [
            (match.seed, *match.entrants) for match in client.matches(league) if match.kind == "challenge"
        ]
        assert len(played) == len(set(played)) == 10_000
        assert len(client.entrants(league)) == 2
