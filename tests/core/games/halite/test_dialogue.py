import numpy as np
import pytest

from matchyard.games.halite.layout import ACTION, BUILD, NOBODY, NORTH, SPAWN, STAY
from matchyard.games.interface import Reply

from tests.core.games.halite.scene import Scene


def parse(text, scene=None):
    scene, action, pending = scene or Scene(), np.zeros(1, ACTION), bytearray(text)
    reply = scene.dialogue.parse(scene.view(), pending, action)
    return reply, action[0]["commands"][: action[0]["count"]].tolist(), bytes(pending)


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        (b"", []),
        (b"m3ngc7", [(3, NORTH), (0, SPAWN), (7, BUILD)]),
        (b"\t m\v+003\fo \r", [(3, STAY)]),
        (b"c -0", [(0, BUILD)]),
        (b"c " + b"0" * 40 + b"5", [(5, BUILD)]),
        (b"g c x m 3 n", [(0, SPAWN)]),
        (b"c - 1", []),
        (b"c 9223372036854775807", [(NOBODY, BUILD)]),
        (b"c 9223372036854775808 g", []),
        (b"c -9223372036854775808", [(NOBODY, BUILD)]),
        (b"c -9223372036854775809 g", []),
    ],
)
def test_a_line_is_scanned_as_the_engine_scans_it(line, commands):
    assert parse(line + b"\n") == (Reply.COMPLETE, commands, b"")


@pytest.mark.parametrize(
    "line",
    [b"m 3", b"m", b"m x n", b"m 3 north", b"m 3 N", b"G", b"g\0", b"\xa0", b"m 9223372036854775808 n"],
)
def test_a_malformed_line_is_invalid(line):
    assert parse(line + b"\n")[0] == Reply.INVALID


def test_only_a_line_feed_ends_a_line_and_later_lines_wait():
    assert parse(b"g\r") == (Reply.INCOMPLETE, [], b"g\r")
    assert parse(b"g\nm 1 n\n") == (Reply.COMPLETE, [(0, SPAWN)], b"m 1 n\n")


def test_any_name_will_do():
    scene, action = Scene(), np.zeros(1, ACTION)

    reply = scene.dialogue.parse(scene.opening_views[0], bytearray(b"gg \xff\n"), action)

    assert (reply, action["count"]) == (Reply.COMPLETE, 0)


def test_the_highest_seat_gets_the_first_id():
    scene = Scene()

    scene.play("g", "g")

    assert scene.dialogue.prompt(scene.view()) == b"2\n0 1 0 4000\n1 8 16 0\n1 1 0 4000\n0 23 16 0\n0\n"
