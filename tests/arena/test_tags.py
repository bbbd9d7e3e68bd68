import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard_arena.tags import Tags, parse_fact

TEXT = """\
[TDATA] size = 16
[tdata] biome=deep sea\r
[PDATA] depth = 4
[PDATA] depth = 5
[PDATA+] nodes = 900
[PDATA+] nodes = 0.5
[PDATA][9] gold = 2.5
not a [PDATA] tag = 1
"""


@pytest.mark.parametrize(("first_wins", "depth"), [(False, 5), (True, 4)])
def test_the_tags_of_both_tools_are_read(first_wins, depth):
    tags = Tags(2, first_wins=first_wins)

    tags.read(1, TEXT)

    assert tags.match == {"size": 16, "biome": "deep sea"}
    assert tags.seats == [{}, {"depth": depth, "nodes": 900.5, "gold_t9": 2.5}]


def test_values_for_each_turn_do_not_crowd_out_the_rest():
    tags = Tags(1)

    tags.read(0, "".join(f"[PDATA][{turn}] gold = 1\n" for turn in range(500)) + "[PDATA] depth = 4")

    assert len(tags.seats[0]) == 33
    assert tags.seats[0]["depth"] == 4


@given(st.one_of(st.text(), st.integers().map(str), st.floats().map(str), st.just("1e999")))
def test_any_value_can_be_stored_as_json_and_in_a_database(written):
    fact = parse_fact(written)

    assert json.loads(json.dumps(fact, allow_nan=False)) == fact
    assert fact.isprintable() if isinstance(fact, str) else isinstance(fact, float) or abs(fact) < 2**63
