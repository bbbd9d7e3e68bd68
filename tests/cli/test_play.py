import json
import signal
import subprocess
import uuid

import pytest
import zstandard

from matchyard.results import MatchResult
from matchyard_cli.playing.report import PlayReport

from tests.arena.bots import SHELL, running_with, write_files
from tests.support import MATCHYARD, run_matchyard, wait_until


def test_json_has_a_line_for_each_match_in_rotation():
    bots = ["builtin:hover", "cmd:echo broken >&2"]

    done = run_matchyard("play", "flappy", *bots, "--seed", 5, "--games", 3, "--jobs", 1, "--json")

    matches = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(match["seed"], match["players"]) for match in matches] == [(5, bots), (5, bots[::-1]), (6, bots)]
    assert matches[1]["ranks"] == [2, 1]
    assert matches[1]["faults"] == ["crash: exited with status 0 (turn 1)", None]
    assert matches[1]["turns"] > matches[1]["scores"][1] > 0
    assert "| broken" in done.stderr


def test_a_series_is_summed_up_and_its_replays_are_written(tmp_path):
    arguments = [
        "builtin:hover",
        "builtin:random",
        "--seed",
        5,
        "--games",
        2,
        "--replay",
        tmp_path / "m.html",
    ]

    done = run_matchyard("play", "flappy", *arguments)

    assert done.stdout.splitlines()[-2].split()[:5] == ["builtin:hover", "2", "0", "0", "100.0%"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m-1.html", "m-2.html"]


def test_a_halite_match_is_written_in_the_official_format(tmp_path):
    arguments = ["--seed", 42, "--option", "size=32", "--json", "--replay", tmp_path / "match.hlt"]

    done = run_matchyard("play", "halite", "builtin:random", "builtin:random", *arguments)

    replay = json.loads(zstandard.decompress((tmp_path / "match.hlt").read_bytes()))
    players = replay["game_statistics"]["player_statistics"]
    assert [player["final_production"] for player in players] == json.loads(done.stdout)["scores"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["seabed", "builtin:random"], "is for 2 bots, not 1"),
        (["flappy", "missing.py"], "no file or folder at missing.py"),
        (["flappy", "builtin:random", "--seed", "-1"], "The seed must be from 0"),
        (["flappy", "builtin:random", "--replay", "x.hlt"], "must end in .html"),
    ],
)
def test_a_mistake_is_named_and_exits_with_2(arguments, cause):
    assert cause in run_matchyard("play", *arguments, expect=2).stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_command_leaves_no_bot_behind(tmp_path, how):
    marker = f"60.{uuid.uuid4().int}"
    write_files(tmp_path, {"bot.sh": f"sleep {marker}\n{SHELL}"})
    command = [*MATCHYARD, "play", "flappy", tmp_path / "bot.sh", "--games", "50", "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as play:
        wait_until(lambda: len(running_with(marker)) == 2)

        play.send_signal(how)

        assert "Traceback" not in play.communicate(timeout=60)[1]
    wait_until(lambda: not running_with(marker), timeout=5)


def test_starved_matches_are_reported(capsys):
    report = PlayReport(["bot"], 1, str, as_json=True)

    report.add([MatchResult(1, (0,), 0, [3], [1], 9, [None], {"starved": 1})])
    report.finish()

    assert "too busy in 1 of 1 matches" in capsys.readouterr().err


def test_the_command_that_plays_a_match_again_keeps_each_runtime_with_its_weights(tmp_path):
    write_files(tmp_path, {"a.pt": "", "b.pt": ""})
    runtimes = ["--runtime=cmd:true", "--runtime=cmd:false"]
    flags = ["--seed=7", "--games=2", "--jobs=1", "--no-time-limit", "--replay=match.html"]

    run_matchyard("play", "flappy", "a.pt", "b.pt", *runtimes, *flags, cwd=tmp_path)

    again = ["b.pt", "a.pt", "--seed=7", "--no-time-limit", *runtimes[::-1]]
    assert " ".join(again) in (tmp_path / "match-2.html").read_text()
