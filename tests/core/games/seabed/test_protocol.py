import re
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matchyard.games.interface import Reply
from matchyard.games.seabed.game import GAME
from matchyard.games.seabed.reading import read_views

from tests.core.games.seabed.playing import SETUP, recorded_lines, recorded_views
from tests.support import recorded_matches

VIEW = np.zeros(1, GAME.view_dtype)
COMMAND = re.compile(rb"(?:MOVE (-?\d+) (-?\d+)|WAIT) ([01])(?:[ \t\v\f].*)?", re.IGNORECASE | re.DOTALL)
GAPS = st.sampled_from([b" "] * 12 + [b"", b"  ", b"\t", b"\0"])
NUMBERS = st.sampled_from(
    b"0 1 0 1 -0 007 -5 +5 5.0 2 2147483647 2147483648 -2147483648 -2147483649 x".split()
)
KEYWORDS = st.sampled_from([b"MOVE", b"move", b" MoVe", b"WAIT", b"\x01wait", b"MOV", b""])
LINES = st.builds(
    lambda word, rest: word + b"".join(rest),
    KEYWORDS,
    st.lists(st.builds(bytes.__add__, GAPS, NUMBERS), max_size=4),
)


def parse(dialogue, pending):
    action = np.zeros(1, GAME.action_dtype)
    return dialogue.parse(VIEW, pending, action), action[0]


@given(LINES)
@settings(max_examples=400)
def test_a_line_is_judged_as_the_referees_pattern_judges_it(line):
    found = COMMAND.fullmatch(line.strip(bytes(range(33))))
    numbers = [int(group or 0) for group in found.groups()] if found else []

    reply, action = parse(SETUP.dialogue(), bytearray(b"WAIT 1\n" + line + b"\n"))

    if found and all(-(2**31) <= number < 2**31 for number in numbers):
        assert (reply, [action[field][1] for field in ("x", "y", "light")]) == (Reply.COMPLETE, numbers)
    else:
        assert (reply, action["valid_lines"], action["light"].tolist()) == (Reply.INVALID, 1, [1, 0])


@given(st.lists(st.sampled_from([b"\n", b"\r", b"\r\n"]), min_size=6, max_size=6), st.integers(1, 20))
def test_replies_do_not_depend_on_line_endings_or_on_how_they_arrive(endings, chunk):
    written = b"".join(b"MOVE %d 0 0%s" % numbered for numbered in enumerate(endings))
    dialogue, pending, targets = SETUP.dialogue(), bytearray(), []

    for start in range(0, len(written), chunk):
        pending += written[start : start + chunk]
        while (parsed := parse(dialogue, pending))[0] == Reply.COMPLETE:
            targets += parsed[1]["x"].tolist()

    assert targets == list(range(6))


@pytest.mark.parametrize(
    ("length", "ending", "expected"),
    [
        (10_000, b"\n", Reply.COMPLETE),
        (10_001, b"\n", Reply.INVALID),
        (9_999, b"x", Reply.INCOMPLETE),
        (10_000, b"x", Reply.INVALID),
    ],
)
def test_a_reply_must_end_within_10000_bytes(length, ending, expected):
    written = b"WAIT 0\r\n" + b"WAIT 0 ".ljust(length - len("WAIT 0\n") - 1, b"x") + ending

    assert parse(SETUP.dialogue(), bytearray(written))[0] == expected


def test_a_view_holds_exactly_what_the_official_text_tells():
    for name, recording in recorded_matches("seabed").items():
        for seat, views in enumerate(recorded_views(recording)):
            read = islice(read_views(iter(recorded_lines(recording, seat)).__next__), len(views))

            assert b"".join(view.tobytes() for view in read) == views.tobytes(), name
