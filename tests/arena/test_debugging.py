"""Finding out why a bot lost."""

import json
import subprocess

import pytest

from matchyard.excerpts import crash_excerpt

from tests.arena.bots import SHELL, C, make_bot, play_one, transcript, write_files
from tests.support import need_program, run_matchyard


@pytest.mark.parametrize(
    ("tool", "mistake", "report"),
    [
        ("asan", "int *few = malloc(4); volatile int *at = few; at[1] = y;", "AddressSanitizer: heap-buffer"),
        ("gdb", "*(volatile int *)0 = y;", "received signal SIGSEGV"),
    ],
)
def test_a_crash_is_shown_with_its_line_under_a_debugger(tmp_path, tool, mistake, report):
    need_program("gdb" if tool == "gdb" else "gcc")
    source = "#include <stdlib.h>\n" + C.replace(
        "fflush(stdout);", f"fflush(stdout);\nif (y < 400) {{ {mistake} }}"
    )
    write_files(tmp_path, {"bot.c": source.replace("malloc(4)", "malloc(4 + y / 999)")})

    done = run_matchyard("play", "flappy", f"{tool}:bot.c", "--seed=7", cwd=tmp_path)

    assert report in done.stderr
    assert "bot.c:10" in done.stderr
    assert f"To play it again: matchyard play flappy {tool}:bot.c --seed=7" in done.stderr


def test_a_slow_bot_plays_on_with_no_time_limit_and_its_saved_input_feeds_it_again(tmp_path):
    write_files(tmp_path, {"bot.sh": SHELL.replace("echo $", '[ "$turn" = 2 ] && sleep 0.3; echo $')})
    flags = ["--seed=7", "--no-time-limit", "--save-input=read", "--json"]

    match = json.loads(run_matchyard("play", "flappy", "bot.sh", *flags, cwd=tmp_path).stdout)
    again = subprocess.run(
        "sh bot.sh < read/seat-1.txt", shell=True, cwd=tmp_path, capture_output=True, check=True
    )

    assert match["faults"] == [None]
    assert len(again.stdout.split()) == match["turns"]


def test_the_error_line_survives_between_chatter_and_a_long_stack(arena, tmp_path):
    error = 'Exception in thread "main" java.lang.StackOverflowError'
    script = f"(seq 3000; echo '{error}'; yes '  at Player.search(Player.java:9)' | head -1024) >&2; exit 1"

    result = play_one(arena, make_bot(arena, tmp_path, {"bot.sh": script}))

    assert crash_excerpt("".join(transcript(result).stderr))[0] == error
