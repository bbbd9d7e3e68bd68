import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.errors import InvalidInputError
from matchyard_bots.search.spaces import Choice, Number
from matchyard_training.tuning.configs import configured
from matchyard_training.tuning.declarations import read_space


@pytest.mark.parametrize(
    ("text", "parameter"),
    [
        ("3:1..10", Number(start=3, low=1, high=10)),
        ("-1.5..0.5", Number(start=-0.5, low=-1.5, high=0.5)),
        ("0.01 .. 1:LOG", Number(start=0.1, low=0.01, high=1, log=True)),
        ("True", Choice(start=True, choices=(False, True))),
        ("shy|bold|4", Choice(start="shy", choices=("shy", "bold", 4))),
    ],
)
def test_each_form_of_declaration(text, parameter):
    assert read_space(None, [f"x={text}"]) == {"x": parameter}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x=5", "Expected text of the form"),
        ("x=1..inf", "Expected text of the form"),
        ("x=9..1", "low must be less than high"),
        ("x=0:1..9", "the start between them"),
        ("x=0..9:log", "low above 0"),
        ("x=a|a", "two or more"),
        (f"x=0..{10**400}", "must lie within"),
        ("a b=1..2", "needs a name"),
    ],
)
def test_a_bad_declaration_names_its_cause(text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read_space(None, [text])


@given(st.text("0123456789.:|-eElogtru "))
def test_any_declaration_is_read_or_refused_cleanly(text):
    try:
        parameter = read_space(None, [f"x={text}"])["x"]
    except InvalidInputError:
        return
    assert (
        parameter.start in parameter.choices
        if "|" in text or text.strip() == "true"
        else parameter.low <= parameter.start <= parameter.high
    )


def test_a_file_from_windows_is_read_with_its_tables_and_the_command_line_overrides_it(tmp_path):
    file = tmp_path / "space.toml"
    file.write_bytes(b'\xef\xbb\xbfram = true\r\n\r\ndepth = "1..3"\r\n[ship]\r\ncargo = "1..9"\r\n')

    space = read_space(file, ["depth=7:5..9"])

    assert {name: one.start for name, one in space.items()} == {"ram": True, "depth": 7, "ship.cargo": 5}


def test_a_json_config_keeps_its_other_keys():
    original = b'\xef\xbb\xbf{"name": "mine", "ship": {"cargo": 1, "hull": 2}, "a.b": 0}'

    written = configured("config.json", original, {"ship.cargo": 9, "a.b": True})

    assert json.loads(written) == {"name": "mine", "ship": {"cargo": 9, "hull": 2}, "a.b": True}


def test_a_config_of_lines_keeps_its_comments_quotes_and_line_ends():
    original = b"[bot]\r\ndepth = 1  # plies\r\nmax_depth: 4\r\n  mode='shy'\r\nram = False\r\n"

    written = configured("bot.ini", original, {"depth": 12, "mode": "bold", "ram": True})

    assert written == b"[bot]\r\ndepth = 12  # plies\r\nmax_depth: 4\r\n  mode='bold'\r\nram = True\r\n"


def test_a_config_that_the_bot_lacks_is_written_whole():
    values = {"mode": "bold", "ram": True, "rate": 0.5}

    assert tomllib.loads(configured("bot.toml", None, values).decode()) == values
    assert configured("bot.env", None, values) == b"mode=bold\nram=true\nrate=0.5\n"


@pytest.mark.parametrize(
    ("name", "original", "cause"),
    [
        ("c.json", b'{"dept": 1}', "no key 'depth'"),
        ("c.json", b"{", "not valid JSON"),
        ("c.cfg", b"depth=1\ndepth=2\n", "2 lines"),
        ("c.cfg", "depth=1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_config_in_which_the_value_has_no_one_place_is_refused(name, original, cause):
    with pytest.raises(InvalidInputError, match=cause):
        configured(name, original, {"depth": 3})
