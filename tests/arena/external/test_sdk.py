import pytest

from matchyard.errors import InvalidInputError, RefereeError
from matchyard.formats.peer_configs import read_referee
from matchyard_arena.arena import Arena

from tests.arena.bots import write_files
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


def test_what_the_game_printed_before_it_failed_is_kept(folder, arena):
    with pytest.raises(RefereeError) as failure:
        results_of(arena, folder, "game.jar", ["low.sh", "high.sh"], [14])

    assert failure.value.log.split() == ["no", "cards", "java.lang.NullPointerException"]


def test_seats_and_the_last_level_come_from_the_games_config(folder, arena, tmp_path):
    files = {
        "config/config.ini": b"\xef\xbb\xbf#A game\r\nmin_players=3\r\nmax_players = 3\r\ntype=multi",
        "config/level1/config.ini": "min_players=2",
        "config/level2/stub.txt": "",
        "target/game.jar": (folder / "game.jar").read_bytes(),
    }
    jar = str(write_files(tmp_path, files) / "target/game.jar")

    [result] = results_of(arena, folder, jar, ["low.sh"] * 3, [1], bonus="10")

    assert result.scores == [21] * 3
    assert [read_referee(jar, None, options).seats for options in ({}, {"league_level": "1"})] == [3, 2]
    with pytest.raises(InvalidInputError, match="for 3 bots, not 2"):
        results_of(arena, folder, jar, ["low.sh"] * 2, [1])


def test_a_cgarena_config_may_name_the_jar_or_leave_it_to_the_command_line(folder, arena):
    config = folder / "cgarena_config.toml"
    opening = '[[workers]]\ncmd_build = ""\ncmd_run = "sh {DIR}/source.txt"\n[workers.referee]\n'
    config.write_text(opening + 'type = "codingame_jar"\npath = "game.jar"\nleague = 3')

    [result] = results_of(arena, folder, None, ["low.sh", "high.sh"], [1], config=config, bonus="10")

    assert result.scores == [31, 32]
    config.write_text(opening + 'type = "managed_codingame"')
    with pytest.raises(InvalidInputError, match="Add --referee JAR"):
        read_referee(None, config, {})
