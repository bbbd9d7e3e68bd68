import os
import signal
import socket

import pytest

from tests.support import MATCHYARD, free_port, run_matchyard, wait_until
from tests.workers.conftest import QUICK_START, SLOW_BOT, bots_of, small_league
from tests.yard import Supervised, Yard, still_running


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_behind_in_the_middle_of_a_match(tmp_path, how):
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    with Yard(tmp_path, "--trust-bots", env=QUICK_START | {"TMPDIR": str(scratch)}) as yard:
        league = small_league(yard.client)
        for bot in (SLOW_BOT, "builtin:hover"):
            yard.client.submit(league, bot)
        wait_until(lambda: bots_of(yard))
        family = yard.family()

        code = yard.stop(how)

    if how == signal.SIGKILL:
        wait_until(lambda: not still_running(family))
    else:
        assert code == 0
    assert not still_running(family)
    assert not list(scratch.iterdir())
    assert "Traceback" not in yard.log.read_text()


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    with Yard(tmp_path_factory.mktemp("yard"), "--nice", 3, env=QUICK_START) as running:
        yield running


def test_workers_give_way_to_other_programs_and_the_server_does_not(yard):
    wait_until(lambda: yard.client.status().workers)

    (server,), (worker,) = yard.children("matchyard_server"), yard.children("matchyard_workers")

    assert (server.nice(), worker.nice()) == (os.nice(0), min(os.nice(0) + 3, 19))


def test_commands_find_the_server_by_themselves(yard):
    small_league(yard.client, "found")

    listing = run_matchyard("league", "list", env={"XDG_STATE_HOME": str(yard.data.parent / "state")})

    assert "found" in listing.stdout
    assert f"Matchyard is at {yard.url}" in yard.log.read_text()


def test_a_data_folder_in_use_is_refused(yard):
    refusal = run_matchyard("up", "--data", yard.data, "--port", free_port(), expect=2)

    assert f"(process {yard.process.pid}) is using {yard.data}" in refusal.stderr


def test_a_taken_port_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refusal = run_matchyard("up", "--data", tmp_path, "--port", port, expect=2)

    assert refusal.stderr == f"Error: Port {port} is taken. Choose another with --port.\n"


def test_bots_are_trusted_only_on_loopback(tmp_path):
    refusal = run_matchyard("up", "--data", tmp_path, "--host", "0.0.0.0", "--trust-bots", expect=2)

    assert "needs a server on loopback" in refusal.stderr


def test_a_server_that_cannot_start_ends_the_command_with_its_reason(tmp_path):
    database = f"postgresql://nobody@127.0.0.1:{free_port()}/none"

    refusal = run_matchyard("server", "--data", tmp_path, "--port", 0, "--database", database, expect=2)

    assert "database" in refusal.stderr
    assert "Traceback" not in refusal.stderr


def test_a_worker_joins_with_a_url_and_a_token_and_leaves_cleanly(yard, tmp_path):
    env = QUICK_START | {
        "MATCHYARD_URL": yard.url,
        "MATCHYARD_TOKEN": (yard.data / "worker.token").read_text(),
    }

    def visitors():
        return [worker.alive for worker in yard.client.status().workers if worker.machine == "visitor"]

    with Supervised(
        [*MATCHYARD, "worker", "--workers", 1, "--machine", "visitor"], tmp_path / "log", env
    ) as crew:
        wait_until(visitors)
        assert crew.stop() == 0

    assert not any(visitors())


def test_a_worker_with_a_wrong_token_stops_and_says_so(yard):
    env = QUICK_START | {"MATCHYARD_URL": yard.url, "MATCHYARD_TOKEN": "wrong"}

    refusal = run_matchyard("worker", "--workers", 1, env=env, expect=2)

    assert "token is unknown" in refusal.stderr
