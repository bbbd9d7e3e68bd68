import contextlib
import csv
import io
import json
import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.errors import InvalidInputError, TooLargeError
from matchyard.formats.histories.lines import write_lines
from matchyard.formats.histories.match_rows import write_match_rows
from matchyard.formats.histories.reading import read_history
from matchyard.formats.histories.records import PastMatch, past_match

GOOD_LINE = '{"players": ["a", "b"], "ranks": [1, 2]}\n'
ANN_WINS = PastMatch(("ann", "bob"), (1, 2))
TABLE = "bot,ann,bob,cy\nann,0.5,0.75,0.3\nbob,0.25,0.5,\ncy,0.7,,0.5\n"


def read(content, games_per_pair=None):
    return list(
        read_history(io.BytesIO(content.encode() if isinstance(content, str) else content), games_per_pair)
    )


def wins(matches):
    return Counter(
        (match.players[match.ranks.index(1)], match.players[match.ranks.index(2)]) for match in matches
    )


def test_one_file_may_hold_the_lines_of_every_psyleague_version():
    matches = read(
        "a b 0 1\r\n"
        "a b 1 0 1\r\n"
        "\r\n"
        "a b 0 0 0 1\r\n"
        '{"players": ["a", "b", "c"], "ranks": [2, 0, 0], "errors": [1, 0, 0], '
        '"test_data": {"seed": -42, "size": 16}, "player_data": [{}, {"depth": 4}, {}]}'
    )

    assert matches == [
        PastMatch(("a", "b"), (1, 2)),
        PastMatch(("a", "b"), (2, 1), faults=["error", None]),
        PastMatch(("a", "b"), (1, 1), faults=[None, "error"]),
        PastMatch(
            ("a", "b", "c"),
            (3, 1, 1),
            -42,
            faults=["error", None, None],
            facts={"size": 16},
            seat_facts=[{}, {"depth": 4}, {}],
        ),
    ]


def test_a_bots_value_that_is_not_a_number_is_left_out():
    line = {
        "players": ["NaN", "b"],
        "ranks": [0, 1],
        "player_data": [{"x": math.nan, "y": 1}, {"x": -math.inf}],
    }

    assert read(json.dumps(line)) == [PastMatch(("NaN", "b"), (1, 2), seat_facts=[{"y": 1}, {}])]


def test_a_seed_that_is_no_64_bit_integer_is_kept_as_a_fact():
    (match,) = read('{"players": ["a", "b"], "scores": [3, 9], "seed": "desert"}')

    assert match == PastMatch(("a", "b"), (2, 1), scores=[3, 9], facts={"seed": "desert"})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"players": ["a", "b"], "ran', "JSON"),
        (b'{"players": ["a", "b"], "ranks": [1]}', "each of 2 players"),
        (b'{"players": ["a", "b"], "ranks": [1, true]}', "numbers"),
        (b'{"players": ["a", "b"]}', "neither ranks nor scores"),
        (b'{"players": ["a", ["b"]], "ranks": [1, 2]}', "names"),
        (b'{"players": ["a", " "], "ranks": [1, 2]}', "name"),
        (b'{"players": ["a", "b\\u001b"], "ranks": [1, 2]}', "printable"),
        (b'{"players": ["a", "\xe9"], "ranks": [1, 2]}', "UTF-8"),
        (b'{"players": ' + b"[" * 5000, "JSON"),
        (b"a b 0", "a b 0 1"),
        (b'[{"players": ["a", "b"], "ranks": [1, 2]}]', "one to a line"),
        (b"x" * 1_000_001, "longer"),
    ],
    ids=lambda value: repr(value[:40]),
)
def test_a_bad_line_is_named_by_number(line, cause):
    with pytest.raises(InvalidInputError, match=f"line 32: .*{cause}"):
        read(GOOD_LINE.encode() * 30 + b"\n" + line + b"\n" + GOOD_LINE.encode())


@pytest.mark.parametrize(
    "text",
    [
        "player1,player2,rank1,rank2\nann,bob,0,1\n",
        "\ufeffResults of May\r\n\r\nPlayer 1;Player 2;Rank 1;Rank 2\r\n;;;\r\n ann ; bob ;1;2\r\n",
        "p2_rank\tp2\tp1\tp1_rank\n2\tbob\tann\t1\n",
        "white,black,result\nann,bob,1-0\n",
        "a,b,winner\nann,bob,ann\n",
        "a,b,winner\nann,bob,Ann\n",
        "White,Black,Winner\nann,bob,white\n",
        "winner,loser\nann,bob\n",
        'players,ranks\n"[""ann"", ""bob""]","[1, 2]"\n',
        "player1,player2,player3,rank1,rank2,rank3\nann,bob,,1,2,\n",
    ],
)
def test_csv_is_read_as_people_save_it(text):
    assert read(text) == [ANN_WINS]


def test_csv_scores_decide_the_ranks_and_other_columns_are_facts():
    (match,) = read(
        "player1;player2;score1;score2;error1;error2;seed;map;size\nann;bob;2,5;10;0;1;7;desert;16\n"
    )

    facts = {"map": "desert", "size": 16}
    assert match == PastMatch(("ann", "bob"), (2, 1), 7, [2.5, 10], faults=[None, "error"], facts=facts)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1\xa0240", 1240),
        ("1'240.5", 1240.5),
        ("1,240.5", 1240.5),
        ("\N{MINUS SIGN}1.240,125", -1240.125),
        ("1,240,000", 1_240_000),
        ("1240,500", 1240.5),
    ],
)
def test_thousands_may_be_set_apart_where_that_is_plain(cell, value):
    assert read(f"a;b;score_a;score_b\nann;bob;{cell};0\n")[0].scores == [value, 0]


def test_turns_are_whole_however_they_are_written():
    assert read('# In May\n{"players": ["a"], "scores": [1], "turns": 100.0}')[0].turns == 100
    for cell, cause in (("1.200", "ambiguous"), ("1,5", "a count")):
        with pytest.raises(InvalidInputError, match=cause):
            read(f"a;b;result;turns\nann;bob;1;{cell}\n")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("ann;bob;1.200;950;1", "ambiguous"),
        ("ann;bob;1,200;950;1", "ambiguous"),
        ("ann;bob;1;;1", "number"),
        ("ann;bob;1;2;3;4", "more cells"),
    ],
)
def test_a_doubtful_csv_row_is_refused(row, cause):
    with pytest.raises(InvalidInputError, match=f"line 3: .*{cause}"):
        read(f"player1;player2;score1;score2;seed\nann;bob;1;2;3\n{row}\n")


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "Win rates\n;ANN;BOB;CY;Remarks\nann;-;75%;30%;new\nbob;25%;-;n/a;\ncy;70%;n/a;-;\n",
        ",ann,bob,cy\nann,,75,30\nbob,25,,\ncy,70,,\n",
        "".join(f",{line}\n" for line in TABLE.splitlines()),
        "cy,bob,ann,bot\n0.3,0.75,,ann\n,,,bob\n,,,cy\n",
        ",cy,bob,ann\nann,0.3,0.75,\nbob,,,\ncy,,,\n",
    ],
)
def test_a_table_gives_each_pair_that_met_its_games(text):
    matches = read(text, games_per_pair=40)

    assert wins(matches) == {("ann", "bob"): 30, ("bob", "ann"): 10, ("ann", "cy"): 12, ("cy", "ann"): 28}
    assert sum(match.players[0] == "ann" for match in matches) == 40


def test_half_a_game_of_a_table_is_a_draw():
    assert sorted(match.ranks for match in read(",a,b\na,,0.5\nb,0.5,\n", 3)) == [(1, 1), (1, 2), (2, 1)]


@pytest.mark.parametrize(
    ("text", "games", "cause"),
    [
        (TABLE, None, "--games-per-pair N"),
        (GOOD_LINE, 10, "square CSV table"),
        (",a,b\na,0,312.5\nb,-310,0\n", 10, "line 2: .*win rate"),
        (",a,b\na,,0.9\nb,0.9,\n", 10, "cannot win"),
        (TABLE.rpartition("cy,0.7")[0], 10, "'cy' has a column but no row"),
    ],
)
def test_a_doubtful_table_is_refused(text, games, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(text, games)


def test_a_table_cannot_ask_for_endless_matches():
    with pytest.raises(TooLargeError):
        read(TABLE, 10**9)


NAMES = st.text(st.sampled_from("ab@=+-'\",; é<1"), min_size=1, max_size=6).filter(str.strip)
NUMBERS = st.integers(-(10**9), 10**9) | st.floats(-1e9, 1e9).map(lambda value: round(value, 3))
FACTS = st.dictionaries(NAMES, NAMES | NUMBERS, max_size=2)


@st.composite
def past_matches(draw):
    seats = draw(st.integers(1, 4))

    def by_seat(values):
        return st.lists(values, min_size=seats, max_size=seats)

    details = (
        st.integers(-(2**63), 2**63 - 1),
        by_seat(NUMBERS),
        st.integers(0, 500),
        by_seat(st.sampled_from([None, "timeout: 51 ms", "=crash"])),
        FACTS,
        by_seat(FACTS),
    )
    optional = [draw(st.none() | detail) for detail in details]
    return past_match(draw(by_seat(NAMES)), draw(by_seat(st.integers(0, 3))), *optional)


@given(st.lists(past_matches(), max_size=5))
def test_both_exports_read_back_whole(matches):
    assert read(b"".join(write_lines(matches))) == matches
    assert read(b"".join(write_match_rows(matches, seats=4))) == matches


def test_no_exported_cell_is_a_formula():
    match = PastMatch(("=1+1", "@SUM(A1)"), (1, 2), seed=-7, faults=["+x", "-y"])

    _, row = csv.reader(io.StringIO(b"".join(write_match_rows([match], seats=2)).decode()))

    assert row == ["'=1+1", "'@SUM(A1)", "1", "2", "", "", "'+x", "'-y", "-7", "", "", ""]


@given(st.sampled_from([GOOD_LINE, TABLE, "p1,p2,score1,score2,turns\na,b,1,2,3\n"]), st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes_the_reader(text, data):
    content = bytearray(text.encode())
    for _ in range(3):
        place = data.draw(st.integers(0, len(content)))
        content[place : place + 1] = data.draw(
            st.binary(max_size=2) | st.sampled_from([b'"', b",", b"\n", b"["])
        )
    with contextlib.suppress(InvalidInputError):
        matches = read(bytes(content), 4 if text == TABLE else None)
        assert all(len(match.players) == len(match.ranks) and 1 in match.ranks for match in matches)
