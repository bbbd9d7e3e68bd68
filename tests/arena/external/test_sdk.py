import pytest

from matchyard_arena.arena import Arena

from tests.arena.external.toys import build_sdk_game, furnish, play, results_of
from tests.arena.test_clock import THINKER, three_busy_loops
from tests.support import run_matchyard


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = furnish(tmp_path_factory.mktemp("sdk"))
    build_sdk_game(folder)
    return folder


def test_each_match_in_a_warm_jvm_starts_afresh_with_its_seed_and_parameters(folder):
    options = ["--option=bonus=100", "--option=league_level=3", "--seed=5", "--games=4"]

    matches = play(folder, "--referee", "game.jar", "echo.sh", "high.sh", *options)

    assert [match["scores"] for match in matches] == [[305, 302], [302, 305], [306, 302], [302, 306]]
    assert (matches[0]["facts"], matches[0]["seat_facts"]) == ({"size": 16}, [{}, {"depth": 4}])


def test_bots_are_read_as_codingame_reads_them(folder):
    (folder / "cr.sh").write_text(r"printf '4\r'; sleep 5")
    (folder / "endless.sh").write_text("head -c 20000 /dev/zero; sleep 5")
    (folder / "silent.sh").write_text("sleep 60")

    [match] = play(
        folder, "--referee", "game.jar", "cr.sh", "endless.sh", "silent.sh", "broken.sh", "--seed=1"
    )

    assert match["scores"] == [4, -1, -1, -1]
    assert [fault and fault.partition(":")[0] for fault in match["faults"]] == [
        None,
        "invalid",
        "timeout",
        "crash",
    ]


def test_an_exception_in_the_game_fails_the_match_with_its_trace(folder):
    done = run_matchyard(
        "play", "--referee", "game.jar", "low.sh", "high.sh", "--seed=13", cwd=folder, expect=2
    )

    assert "IllegalStateException: unlucky" in done.stderr
    assert not done.stdout


def test_the_digest_follows_the_opening_and_the_replies_and_not_the_seed(folder, arena):
    (folder / "padded.sh").write_text("echo 01")

    def digests(first, **options):
        return [
            one.digest for one in results_of(arena, folder, "game.jar", [first, "high.sh"], (1, 2), **options)
        ]

    assert len(set(digests("low.sh"))) == 2
    assert len(set(steady := digests("low.sh", says="0"))) == 1
    assert digests("padded.sh", says="0") != steady


def test_a_negative_score_is_a_fault_only_where_the_game_threw_the_bot_out(folder, arena):
    for name, reply in (("minus.sh", "-1"), ("lower.sh", "-7"), ("babbles.sh", "boo")):
        (folder / name).write_text(f"echo {reply}")

    [result] = results_of(arena, folder, "game.jar", ["minus.sh", "lower.sh", "babbles.sh"], [1])

    assert result.scores == [-1, -7, -1]
    assert result.faults == [None, None, "error: the referee disqualified it: not a number (turn 1)"]


def test_the_referee_is_told_the_time_on_the_fair_clock(folder):
    (folder / "thinker.c").write_text(THINKER.replace("done", "0").replace("*arguments[1] == 's'", "0"))
    bots, options = ["thinker.c", "low.sh"], {"says": "30", "scores_time": "1"}
    with three_busy_loops(), Arena(cache=folder / "cache") as busy:
        [result] = results_of(busy, folder, "game.jar", bots, [1], **options)

    assert 25 <= result.scores[0] < 50
