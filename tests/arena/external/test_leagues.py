"""External referees through a real server and worker."""

import json

from tests.support import wait_until

FEW_GAMES = ["--set", "placing_games=4"]


def names(yard, league, *flags):
    rows = json.loads(yard.run("leaderboard", "--league", league, "--json", *flags).stdout)
    return [row["name"] for row in rows if row["games"]]


def test_a_league_is_rated_by_its_referee_and_again_after_the_rules_change(yard, folder):
    yard.run("league", "create", "highest", "--referee", "python3 brutal.py", *FEW_GAMES)
    (folder / "rules.py").write_text(
        (folder / "rules.py").read_text().replace("return int", "return 9 - int")
    )
    for bot in ("low.sh", "high.sh"):
        yard.run("submit", bot, "--league", "highest", "--wait")
    yard.run("league", "fork", "highest", "lowest", "--referee", "python3 brutal.py")

    assert names(yard, "highest") == names(yard, "highest", "--where", "size=16") == ["high", "low"]
    wait_until(lambda: yard.client.league("lowest").matches >= 2)  # These bots have only one round to play.
    assert names(yard, "lowest") == ["low", "high"]


def test_a_referee_that_keeps_failing_pauses_its_league_and_scores_nothing(yard, folder):
    (folder / "bad.sh").write_text("echo no map today >&2; exit 1")
    yard.run("league", "create", "broken", "--referee", "sh bad.sh")
    yard.run("submit", "low.sh", "--league", "broken", "--wait")

    refused = yard.run("submit", "high.sh", "--league", "broken", "--wait", expect=2)

    assert "exited with status 1" in refused.stderr
    assert "no map today" in yard.client.referee_log("broken")
    assert yard.client.league("broken").paused
    assert yard.client.league("broken").matches == 0


def test_a_program_that_only_a_worker_may_have_is_warned_of(yard, folder):
    done = yard.run("league", "create", "typo", "--referee", "pyhton brutal.py")

    assert "starts pyhton, which is not installed here" in done.stderr


def test_a_referee_that_is_given_no_seed_is_not_said_to_ignore_it(yard, folder):
    yard.run("league", "create", "seedless", "--referee", "echo %P1% %P2%")

    (notice,) = yard.client.league("seedless").notices

    assert "has no {SEED}" in notice


def test_a_benched_bots_log_has_its_stderr_though_the_referee_keeps_none(yard, folder):
    (folder / "broken.sh").write_text("echo 'no such move' >&2; exit 1")
    yard.run("league", "create", "quiet", "--referee", "python3 arena.py {SEED} {PLAYERS}", *FEW_GAMES)
    for bot in ("echo.sh", "broken.sh"):
        yard.run("submit", bot, "--league", "quiet")

    wait_until(lambda: yard.client.entrant("quiet", "broken").status == "benched")

    assert "no such move" in yard.client.entrant_log(yard.client.entrant("quiet", "broken").id)
