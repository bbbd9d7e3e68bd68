import pytest

from tests.arena.external.toys import build_sdk_game, furnish, play, results_of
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


def test_the_digest_follows_the_replies_and_not_the_seed(folder, arena):
    steady, seeded = (
        [result.digest for result in results_of(arena, folder, "game.jar", bots, seeds=(1, 2))]
        for bots in (["low.sh", "high.sh"], ["low.sh", "echo.sh"])
    )

    assert steady[0] == steady[1] == seeded[1] != seeded[0]
