"""Real workers, on each broker."""

import json
import time

import pytest

from matchyard.client.entrants import Upload
from matchyard.errors import UnplayableBotError
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.leagues import LeagueChange
from matchyard_workers.membership import AbandonedError, Lease

from tests.support import wait_until
from tests.workers.conftest import NEVER_JUMPS, QUICK_START, SLOW_BOT, bots_of, small_league
from tests.yard import Yard, still_running


@pytest.fixture(scope="module")
def yard(tmp_path_factory, broker_flags):
    with Yard(tmp_path_factory.mktemp("yard"), *broker_flags, env=QUICK_START) as running:
        yield running


def start_slow_job(yard, league):
    small_league(yard.client, league, placing_games=2)
    yard.client.submit(league, "builtin:hover")
    slow = yard.client.submit(league, SLOW_BOT)
    return slow, wait_until(lambda: bots_of(yard))


def counts_agree(client, league):
    matches = list(client.matches(league))
    return (
        len(matches)
        == len({(match.seed, *match.entrants) for match in matches})
        == client.league(league).matches
    )


def test_an_upload_is_fetched_built_played_and_rated(yard):
    league = small_league(yard.client, "plain")
    yard.client.submit(league, "builtin:hover")

    entrant = yard.client.submit(league, NEVER_JUMPS, EntrantDraft(name="stone"))
    yard.client.wait_until_placed(league, entrant.id)

    hover, stone = yard.client.leaderboard(league)
    assert (hover.name, stone.name, stone.faults) == ("builtin:hover", "stone", 0)


def test_a_bot_that_does_not_build_is_marked_with_its_log(yard):
    league = small_league(yard.client, "broken")
    entrant = yard.client.submit(league, Upload("bot.py", b"def broken(:\n"))

    with pytest.raises(UnplayableBotError) as caught:
        yard.client.wait_until_placed(league, entrant.id)

    assert "SyntaxError" in caught.value.log


def test_a_killed_worker_takes_its_bots_along_and_its_job_is_played_again(yard):
    slow, bots = start_slow_job(yard, "worker-killed")
    (worker,) = yard.children("matchyard_workers")

    worker.kill()

    assert yard.client.wait_until_placed("worker-killed", slow.id).entrant.games >= 2
    assert not still_running(bots)
    assert counts_agree(yard.client, "worker-killed")


def test_a_job_outlives_a_killed_server(yard):
    slow, _ = start_slow_job(yard, "server-killed")
    (server,), workers = yard.children("matchyard_server"), yard.children("matchyard_workers")

    server.kill()

    assert yard.client.wait_until_placed("server-killed", slow.id).entrant.games >= 2
    assert yard.children("matchyard_workers") == workers
    assert counts_agree(yard.client, "server-killed")


def test_an_external_referee_plays_through_a_worker(yard, tmp_path):
    (tmp_path / "referee.sh").write_text("echo 3; echo 1\n")
    (tmp_path / "bot.sh").write_bytes(NEVER_JUMPS.content)
    yard.run("league", "create", "external", "--referee", "sh referee.sh", cwd=tmp_path)
    yard.client.change_league("external", LeagueChange(settings={"placing_games": 4}))

    yard.client.submit("external", NEVER_JUMPS)
    placed = yard.run("submit", "bot.sh", "--league", "external", "--wait", "--json", cwd=tmp_path)

    assert json.loads(placed.stdout)["status"] == "placed"
    wait_until(lambda: yard.client.league("external").matches)
    assert {tuple(match.scores) for match in yard.client.matches("external")} == {(3, 1)}


def test_a_lease_is_renewed_only_while_turns_advance():
    lease = Lease(1)
    assert lease.advanced_since(time.monotonic()), "preparing counts as advancing"

    before = time.monotonic()
    lease.advance(0)

    assert lease.advanced_since(before)
    assert not lease.advanced_since(time.monotonic() + 1)
    lease.abandoned = True
    with pytest.raises(AbandonedError):
        lease.advance(1)
