import secrets
from functools import partial
from pathlib import Path

import psutil
import pytest

from matchyard.errors import InvalidInputError
from matchyard.formats.peer_configs import read_referee
from matchyard.replays import decode_replay
from matchyard.results import Fixture
from matchyard_arena.external.game import ExternalGame
from matchyard_arena.resolving import resolve_bot

from tests.arena.external.toys import play, results_of
from tests.support import need_program, run_matchyard


def attempt(arena, command, bots, seeds, **options):
    source = read_referee(command, None, options)
    game = ExternalGame.from_archive(arena, source.spec, source.archive)
    ready = [resolve_bot(bot, None, partial(game.prepare, arena)) for bot in bots]
    return game.referee(arena).attempt(ready, [Fixture(seed, tuple(range(len(bots)))) for seed in seeds])


def test_a_brutaltester_referee_gives_scores_and_the_tags_in_its_log(folder):
    first, second = play(
        folder, "--referee", "python3 brutal.py", "high.sh", "echo.sh", "--seed=7", "--games=2"
    )

    assert (first["scores"], first["ranks"]) == ([2, 7], [2, 1])
    assert (second["players"], second["scores"]) == (["echo.sh", "high.sh"], [7, 2])
    assert (first["facts"], first["seat_facts"]) == ({"size": 16, "seed": 7}, [{"depth": 4}, {}])


def test_a_bot_ends_only_once_all_that_it_wrote_has_arrived_and_as_it_would_alone(folder, arena):
    # The referee reads nothing yet, so what is left of 100 kB has nowhere to go.
    (folder / "waits.py").write_text(
        "import subprocess, sys, time\n"
        "long, dying = (subprocess.Popen(sys.argv[seat], stdout=subprocess.PIPE) for seat in (2, 4))\n"
        "long.stdout.read(1), dying.stdout.read(), time.sleep(0.3)\n"
        "print(int(long.poll() is None), -dying.wait())\n"
        "long.terminate(), long.wait()"
    )
    (folder / "long.sh").write_text("exec head -c 100000 /dev/zero")
    (folder / "dying.sh").write_text("kill -TERM $$")

    [result], _ = attempt(arena, "python3 waits.py", ["long.sh", "dying.sh"], [1])

    assert result.scores == [1, 15]


def test_the_seed_goes_where_the_command_puts_it(folder, arena):
    [result], _ = attempt(arena, "python3 brutal.py -seed {SEED}", ["echo.sh", "low.sh", "low.sh"], [9])

    assert (result.scores, result.ranks) == ([9, 1, 1], [1, 2, 2])


@pytest.mark.parametrize(("setting", "is_fault"), [("true", True), ("false", False)])
def test_a_negative_score_is_a_fault_unless_the_game_has_them(folder, arena, setting, is_fault):
    [result], _ = attempt(arena, "python3 brutal.py", ["broken.sh", "low.sh"], [1], negative_is_fault=setting)

    assert result.ranks == [2, 1]
    assert [fault is not None for fault in result.faults] == [is_fault, False]


@pytest.mark.parametrize("players", ["%DIR%/%ALL_PLAYERS%.exe", "%P1% %P2%", "./bots/%P1% ./bots/%P2%"])
def test_a_psyleague_script_finds_the_bots_where_its_command_says(folder, arena, players):
    [result], _ = attempt(arena, f"python3 psy.py {players}", ["low.sh", "high.sh"], [1])

    assert (result.ranks, result.scores, result.facts) == ([2, 1], None, {"size": 16})
    assert result.seat_facts == [{"said": 1}, {"said": 2}]


def test_a_psyleague_config_builds_bots_its_own_way(folder):
    need_program("gcc")
    (folder / "psyleague.cfg").write_text(
        'dir_bots = "built"\n'
        'cmd_bot_setup = "gcc -DSCALE=10 %SRC%.c -o %DIR%/%NAME%.exe"\n'
        'cmd_play_game = "python psy.py %DIR%/%ALL_PLAYERS%.exe"\n'
    )
    for number in (1, 2):
        source = f'#include <stdio.h>\nint main() {{ printf("%d", {number} * SCALE); }}'
        (folder / f"v{number} $(id).c").write_text(source)

    first, second = play(folder, "--from", "psyleague.cfg", "v1 $(id).c", "v2 $(id).c", "--games=2")

    assert first["seat_facts"] == second["seat_facts"][::-1] == [{"said": 10}, {"said": 20}]


def test_a_cgarena_config_builds_and_runs_bots_its_own_way(folder):
    (folder / "build.sh").write_bytes(b'cp "$1/source.txt" "$1/bot.$2"\r\n')
    (folder / "cgarena_config.toml").write_text(
        "[game]\nmin_players = 2\nmax_players = 2\n[[workers]]\n"
        'cmd_build = "sh build.sh {DIR} {LANG}"\n'
        'cmd_run = "sh {DIR}/bot.{LANG}"\n'
        'cmd_play_match = "python arena.py {SEED} {PLAYERS}"\n'
    )

    [match] = play(folder, "--from", ".", "echo.sh", "broken.sh", "--seed=77")

    assert (match["ranks"], match["facts"], match["seat_facts"]) == (
        [1, 2],
        {"given": 77},
        [{"said": 77}, {}],
    )
    assert match["faults"] == [None, "error: reported by the referee"]


@pytest.mark.parametrize(
    ("script", "cause", "kept"),
    [
        ("echo 1; echo oops >&2; exit 3", "exited with status 3", "oops"),
        ("echo nonsense", "scores for 0 of 2 bots", "nonsense"),
        ("echo 5", "scores for 1 of 2 bots", "5"),
        ("echo thinking; sleep 60", "took more than 2 s", "thinking"),
        ("yes flood", "printed over 4 MiB", "flood"),
        ("""echo 1 1; echo '{"failCause": "no map"}' > $8""", "log says that it failed", "no map"),
    ],
)
def test_a_failing_referee_fails_the_match_and_its_output_is_kept(folder, arena, script, cause, kept):
    (folder / "bad.sh").write_text(script)

    results, [failure] = attempt(arena, "sh bad.sh", ["low.sh", "high.sh"], [1], time_limit_s="2")

    assert not results
    assert cause in str(failure)
    assert kept in failure.log


def test_other_matches_go_on_until_three_fail_in_a_row(folder, arena):
    (folder / "even.sh").write_text("[ $(( ${6#seed=} % 2 )) = 0 ] && echo 1 0")

    results, failures = attempt(arena, "sh even.sh", ["low.sh", "high.sh"], [1, 2, 3, 4, 5, 7, 9, 10])

    assert [result.seed for result in results] == [2, 4]
    assert len(failures) == 5


def test_play_reports_a_failed_referee_and_exits_2(folder):
    done = run_matchyard("play", "--referee", "sh -c ./missing", "low.sh", "high.sh", cwd=folder, expect=2)

    assert "--referee-file" in done.stderr
    assert not done.stdout


def test_nothing_that_a_referee_starts_outlives_it(folder, arena):
    duration = f"60.{secrets.randbelow(10**9)}"
    (folder / "messy.sh").write_text(f"sleep {duration} & echo 1 0")

    results, _ = attempt(arena, "sh messy.sh", ["low.sh", "high.sh"], [1, 2])

    assert len(results) == 2
    assert not [one for one in psutil.process_iter(["cmdline"]) if one.info["cmdline"] == ["sleep", duration]]


def test_a_referee_reads_only_its_own_files(folder, arena, tmp_path_factory):
    secret = Path(tmp_path_factory.mktemp("private"), "secret")
    secret.write_text("5 0")
    (folder / "nosy.sh").write_text(f"cat {secret} || echo 0 5")

    [result], _ = attempt(arena, "sh nosy.sh", ["low.sh", "high.sh"], [1])

    assert result.scores == [0, 5]


def test_a_bot_reaches_neither_its_rival_nor_the_referee(folder, arena):
    reaches = [
        "cat low.sh",
        "cat ../../1/home/low.sh",
        "cat ../../../rules.py",
        "true > ../../1.sh",
        "kill -0 $PPID",
    ]
    attempts = "".join(f"({reach}) >/dev/null 2>&1 && count=$((count + 1))\n" for reach in reaches)
    (folder / "nosy.sh").write_text(f"count=0\n{attempts}echo kept > notes && echo $count")

    [result], _ = attempt(arena, "python3 brutal.py", ["nosy.sh", "low.sh"], [1])

    assert result.scores == [0, 1]


COUNTING_FILES = {
    "py": "import glob\nprint(len(glob.glob(FILES)))",
    "sh": "shopt -s nullglob; pattern=FILES; set -- $pattern; echo $#",
}


@pytest.mark.parametrize(
    ("suffix", "built", "interpreter", "shebang"),
    [
        ("py", ".py", "python3", ""),
        ("py", "", "python3", "#!/usr/bin/env python3\n"),
        ("py", ".exe", "env", "#!/usr/bin/env python3\n"),
        ("sh", ".sh", "bash", ""),
        ("sh", ".sh", "bash", "#!/bin/sh\n"),
    ],
)
def test_scripts_built_by_psyleague_do_not_see_each_other(folder, suffix, built, interpreter, shebang):
    source = shebang + COUNTING_FILES[suffix]
    (folder / "by_name.sh").write_text(
        f'python3 psy.py "{interpreter} bots/$1{built}" "{interpreter} bots/$2{built}"'
    )
    (folder / "psyleague.cfg").write_text(
        f'cmd_bot_setup = "cp %SRC%.{suffix} %DIR%/%NAME%{built}"\n'
        'cmd_play_game = "sh by_name.sh %P1% %P2%"\n'
    )
    (folder / f"near.{suffix}").write_text(source.replace("FILES", "'bots/*'"))
    (folder / f"far.{suffix}").write_text(source.replace("FILES", "'../../../bots/*'"))

    [match] = play(folder, "--from", "psyleague.cfg", f"near.{suffix}", f"far.{suffix}")

    assert match["seat_facts"] == [{"said": 1}, {"said": 0}]


def test_a_psyleague_build_of_many_files_does_not_see_the_referee(folder):
    (folder / "psyleague.cfg").write_text(
        'cmd_bot_setup = "mkdir %DIR%/%NAME% && cp %SRC%.py %DIR%/%NAME%/main.py && cd %DIR%/%NAME% '
        '&& touch $(seq 70)"\n'
        "cmd_play_game = \"python3 psy.py 'python3 %DIR%/%P1%/main.py' 'python3 %DIR%/%P2%/main.py'\"\n"
    )
    (folder / "own.py").write_text(COUNTING_FILES["py"].replace("FILES", "'bots/*/*'"))
    (folder / "referees.py").write_text(COUNTING_FILES["py"].replace("FILES", "'psy.py'"))

    [match] = play(folder, "--from", "psyleague.cfg", "own.py", "referees.py")

    assert match["seat_facts"] == [{"said": 71}, {"said": 0}]


def test_own_commands_play_but_do_not_take_an_upload_out_of_the_sandbox(folder):
    [match] = play(folder, "--referee", "python3 brutal.py", "cmd:sh high.sh", "cmd:sh low.sh")
    refused = run_matchyard(
        "play", "--referee", "python3 brutal.py", "cmd:sh high.sh", "low.sh", cwd=folder, expect=2
    )

    assert match["scores"] == [2, 1]
    assert "--trust-bots" in refused.stderr


def test_a_setup_that_would_not_build_the_upload_is_refused_with_the_way_out(folder):
    (folder / "main.sh").write_text("echo 0")
    (folder / "psyleague.cfg").write_text(
        'cmd_bot_setup = "cp main.sh %DIR%/%NAME%.sh"\n'
        'cmd_play_game = "python psy.py %DIR%/%ALL_PLAYERS%.sh"\n'
    )
    arguments = ["--from", "psyleague.cfg", "low.sh", "high.sh"]

    refused = run_matchyard("play", *arguments, cwd=folder, expect=2)
    [match] = play(folder, *arguments, "--option=bot_build=cp %SRC%.sh %DIR%/%NAME%.sh")

    assert "no %SRC%" in refused.stderr
    assert match["ranks"] == [2, 1]


@pytest.mark.parametrize(
    ("name", "config", "cause"),
    [
        ("psyleague.cfg", 'cmd_bot_setup = "cp %SRC% bot"\ncmd_play_game = "true %P1%"', "no %NAME%"),
        ("psyleague.cfg", 'cmd_play_game = "python psy.py"', "names no players"),
        (
            "cgarena_config.toml",
            '[[workers]]\ncmd_build = ""\ncmd_run = "sh low.sh"\ncmd_play_match = "true {PLAYERS}"',
            "no {DIR}",
        ),
    ],
)
def test_other_commands_that_make_all_bots_one_are_refused(folder, name, config, cause):
    (folder / name).write_text(config)

    with pytest.raises(InvalidInputError, match=cause):
        read_referee(None, folder / name, {})


PERL_COUNTER = 'print scalar(() = glob("bots/* ../../*/home/bots/*"));'
JAVA_COUNTER = """class Player { public static void main(String[] words) {
    System.out.println(new java.io.File("bots").list().length); } }"""


@pytest.mark.parametrize(
    ("source", "setup", "start", "said"),
    [
        (PERL_COUNTER, "cp %SRC% bots/%NAME%", "perl -w bots/$1", 1),
        (PERL_COUNTER, "cp %SRC% bots/%NAME%.txt", "perl $PWD/bots/$1.txt", 1),
        (PERL_COUNTER, "cp %SRC% bots/%NAME%.pl", "/usr/bin/perl bots/$1.pl", -1),
        ("#!/usr/bin/perl\n" + PERL_COUNTER, "cp %SRC% bots/%NAME%.pl", "bots/$1.pl", 1),
        (
            JAVA_COUNTER,
            "javac -J-Xmx256m -d out %SRC%.java && "
            "jar -J-Xmx256m cfe bots/%NAME%.jar Player -C out . && rm -r out",
            "java -XX:-UsePerfData -Xmx64m -jar bots/$1.jar",
            1,
        ),
    ],
    ids=["no suffix", "whole path", "past the PATH", "by itself", "jar"],
)
def test_a_jar_or_script_built_by_psyleague_sees_only_itself_or_does_not_run(
    folder, arena, source, setup, start, said
):
    need_program("javac" if "javac" in setup else "perl")
    (folder / "by_name.sh").write_text(f'python3 psy.py "{start}" "{start.replace("$1", "$2")}"')
    for name in ("one", "other"):
        (folder / name).write_text(source)

    [result], _ = attempt(arena, "sh by_name.sh %P1% %P2%", ["one", "other"], [1], bot_build=setup)

    assert result.seat_facts == [{"said": said}] * 2


def test_a_script_may_not_import_a_bot(folder, arena):
    (folder / "imports.py").write_text("import sys\nsys.path.append('bots')\n__import__(sys.argv[1])")
    (folder / "bot.py").write_text("print('0 1')")

    results, [failure] = attempt(
        arena, "python3 imports.py %P1% %P2%", ["bot.py"] * 2, [1], bot_build="cp %SRC% bots/%NAME%.py"
    )

    assert not results
    assert "could read its rivals" in failure.log


@pytest.mark.parametrize("command", ["python3 brutal.py", "python3 arena.py {SEED} {PLAYERS}"])
def test_the_digest_and_stderr_are_taken_from_the_bots_where_the_referee_tells_neither(
    folder, arena, command
):
    (folder / "padded.sh").write_text("echo 01")

    first, second = attempt(arena, command, ["low.sh", "high.sh"], [1, 2])[0]
    [other], _ = attempt(arena, command, ["padded.sh", "high.sh"], [1])

    assert first.digest == second.digest != other.digest
    assert "depth = 4" in decode_replay(first.replay).stderr[1]


def test_a_cgarena_referee_table_plays_and_its_replay_is_kept(folder, arena):
    (folder / "run.sh").write_text('exec sh "$1/source.txt"')
    (folder / "play.sh").write_text('echo "{}" > "$1"; shift; exec python3 arena.py "$@"')
    (folder / "cgarena_config.toml").write_text(
        '[[workers]]\ncmd_build = ""\ncmd_run = "sh run.sh {DIR}"\n[workers.referee]\ntype = "command"\n'
        'play_match = "sh play.sh {REPLAY_PATH} {SEED} {PLAYERS}"\nwatch_replay = "false"\n'
    )

    [result] = results_of(arena, folder, None, ["low.sh", "high.sh"], [1], config=folder)

    assert (result.ranks, result.faults) == ([2, 1], [None, None])
    assert decode_replay(result.replay).file_text == "{}\n"


def test_a_referee_for_brutaltesters_old_mode_is_named_as_such(folder, arena):
    (folder / "old.sh").write_text('read start || exit 1; echo "###Input 0"; echo "###Output 0 1"')

    _, [failure] = attempt(arena, "sh old.sh", ["low.sh", "high.sh"], [1])

    assert "old mode" in str(failure)


def test_each_seats_input_is_saved_though_the_referee_starts_the_bots(folder):
    play(folder, "--referee", "python3 brutal.py", "echo.sh", "echo.sh", "--seed=9", "--save-input=read")

    assert [file.read_text() for file in (folder / "read").iterdir()] == ["9\n", "9\n"]
