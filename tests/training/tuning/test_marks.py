import json

import pytest

from matchyard.errors import InvalidInputError
from matchyard_bots.search.spaces import start_of
from matchyard_training.tuning.marks import MarkedSource

from tests.arena.bots import SHELL, write_files
from tests.support import run_matchyard

SOURCE = (
    "#define WIDTH 8 // tune 1..64\r\n"
    "constexpr float RATE = 1.0f;  // tune 0.01..2:log\r\n"
    "const DEPTH: i32 = -3; //tune -5..5\r\n"
    "RAM = True  # tune\r\n"
    "int other = 5; // we should tune\r\n"
)


def test_only_the_marked_numbers_change_and_they_keep_their_kind(tmp_path):
    marked = MarkedSource(write_files(tmp_path, {"bot.cpp": SOURCE.encode()}) / "bot.cpp", print)

    changed = marked.entry({"WIDTH": 12, "RATE": 2, "DEPTH": 4, "RAM": False}).content.decode()

    assert start_of(marked.space) == {"WIDTH": 8, "RATE": 1.0, "DEPTH": -3, "RAM": True}
    expected = (
        SOURCE.replace(" 8 ", " 12 ").replace("1.0f", "2.0f").replace("-3", "4").replace("True", "False")
    )
    assert changed == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("int a = 2 * b; // tune 1..9", "Line 1 of bot.c"),
        ("int a = 2; // tune 0.5..9", "whole number"),
        ("int a = 2; // tune", "needs a range"),
        ("int a = 2; // tune 1..3\nint a = 2; // tune 1..3", "Two constants"),
    ],
)
def test_a_mark_that_cannot_be_followed_is_refused(tmp_path, line, cause):
    with pytest.raises(InvalidInputError, match=cause):
        MarkedSource(write_files(tmp_path, {"bot.c": line}) / "bot.c", print)


def test_a_marked_constant_is_tuned_and_the_source_left_alone(tmp_path):
    source = "JUMPS=false # tune\n" + SHELL.replace(
        "echo $((y < 400))", "$JUMPS && echo $((y < 400)) || echo 0"
    )
    write_files(tmp_path, {"bot.sh": source})
    flags = ["--games=60", "--seed=1", "--jobs=1", "--against=builtin:hover", "--json"]

    done = run_matchyard("tune", "flappy", "bot.sh", *flags, cwd=tmp_path)

    assert json.loads(done.stdout)["bot"] == "bot.sh with JUMPS = true"
    assert (tmp_path / "bot.sh").read_text() == source
