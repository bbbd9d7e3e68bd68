"""How a typed filter is split into conditions, and which matches pass it."""

import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from matchyard.stats.pairs import count_pairs
from matchyard_server.accounts.service import authenticate
from matchyard_server.histories.entrants import import_entrants
from matchyard_server.leagues.service import find_league
from matchyard_server.matches import blocks
from matchyard_server.matches.columns import MatchColumns
from matchyard_server.matches.facts import FactColumn, understood
from matchyard_server.matches.filters import COMPARISONS, Condition, parse_conditions
from matchyard_server.matches.models import Block
from matchyard_server.matches.storage import store_matches
from matchyard_server.ratings.fitting import current_snapshot
from matchyard_server.ratings.standings import filtered_snapshot

from tests.support import wait_until

CONDITIONS = st.builds(
    Condition,
    st.sampled_from(["size", "turns", "map_name", "sand"]),
    st.sampled_from(list(COMPARISONS)),
    st.sampled_from([48, -1.5, "desert", "salt flat"]),
)


@given(
    st.lists(CONDITIONS, min_size=1, max_size=4),
    st.sampled_from([" ", ",", ", ", " and ", " AND ", " && ", "; "]),
    st.sampled_from(["", " "]),
)
def test_conditions_mean_the_same_however_they_are_spaced_and_joined(conditions, between, space):
    typed = between.join(space.join([one.name, one.comparison, str(one.value)]) for one in conditions)

    assert parse_conditions([typed]) == set(conditions)


def test_a_name_may_have_spaces_and_a_value_an_equals_sign():
    parsed = parse_conditions(["map size>48", "config=lr=0.1", "order=a,b", "wind=3, map width<5"])

    assert parsed == {
        Condition("map size", ">", 48),
        Condition("config", "=", "lr=0.1"),
        Condition("order", "=", "a,b"),
        Condition("wind", "=", 3),
        Condition("map width", "<", 5),
    }


def passes(condition, fact):
    fact = understood(fact) if isinstance(fact, str) else fact
    if isinstance(fact, str) != isinstance(condition.value, str):
        return condition.comparison == "!="
    return COMPARISONS[condition.comparison](fact, condition.value)


NEAR_LIMITS = st.sampled_from([0, 2**53, 2**63, -(2**63)]).flatmap(lambda at: st.integers(at - 2, at + 2))
VALUES = NEAR_LIMITS | NEAR_LIMITS.map(float) | st.floats(allow_nan=False) | st.sampled_from(["a", "b"])


@given(
    st.lists(NEAR_LIMITS) | st.lists(VALUES | st.sampled_from(["1", "TRUE", "nan", float("nan")])),
    st.lists(VALUES, min_size=1),
)
def test_a_column_of_facts_compares_as_each_fact_does_alone(facts, values):
    column = FactColumn.of(facts, None)

    for condition in (Condition("x", comparison, value) for comparison in COMPARISONS for value in values):
        assert condition.holds(column, len(facts)).tolist() == [passes(condition, fact) for fact in facts]


def store_mixed_tables(site, batches, seed):
    """Tables of 2 and 3 seats, whose facts come and go. Returns each match's names, ranks and facts."""
    chance, admin, played = random.Random(seed), authenticate(site.server, site.token), []
    with site.server.writing() as db:
        league = find_league(db, "spring", admin)
        ids = import_entrants(site.server, db, league, admin, list("abcde"))
        for number in range(batches):
            # Only one batch in eight seats `e`.
            names, seats = "abcd" if number % 8 else "abcde", chance.choice([2, 3])
            tables = [[ids[name] for name in chance.sample(names, seats)] for _ in range(20)]
            ranks = [[chance.randint(1, 2) for _ in table] for table in tables]
            facts = [
                {"size": chance.choice([32, 48.5, "huge"])} if chance.random() < 0.8 else {} for _ in tables
            ]
            own = [
                [{"depth": chance.randrange(4)} if chance.random() < 0.5 else {} for _ in one]
                for one in tables
            ]
            turns = [chance.randrange(300) for _ in tables]
            columns = MatchColumns(
                np.array(tables), np.array(ranks), turns=turns, facts=facts, seat_facts=own
            )
            store_matches(site.server, db, league, columns, "import", rated=number != 5)
            if number != 5:
                every = [
                    [one, *seat, {"turns": n, "seats": seats}]
                    for one, seat, n in zip(facts, own, turns, strict=True)
                ]
                played += zip(tables, ranks, every, strict=True)
    return league.id, ids, played


def test_filters_count_the_same_from_blocks_as_from_each_match_also_after_a_deletion(site, monkeypatch):
    def check(*texts):
        conditions = parse_conditions(texts)
        kept = [
            (table, ranks)
            for table, ranks, facts in played
            if all(
                any(passes(one, fact[one.name]) for fact in facts if one.name in fact) for one in conditions
            )
        ]
        filtered = filtered_snapshot(site.server, current_snapshot(site.server, league_id), texts)
        np.testing.assert_allclose(filtered.pairs.rows(), count_pairs(*zip(*kept, strict=True)).rows())
        games = {one: sum(one in table for table, _ in kept) for one in filtered.entrants}
        assert {one.id: one.games for one in filtered.entrants.values()} == games

    def stored_blocks():
        with site.server.reading() as db:
            return db.scalars(select(Block.id).order_by(Block.after_batch)).all()

    site.league(game=None)
    monkeypatch.setattr(blocks, "BLOCK_MATCHES", 60)
    monkeypatch.setattr("matchyard_server.matches.storage.BLOCK_MATCHES", 60)
    league_id, ids, played = store_mixed_tables(site, 11, seed=1)
    wait_until(lambda: len(stored_blocks()) == 3)
    for texts in (["size>40"], ["size!=32", "seats=3"], ["depth>=2 turns<150"]):
        check(*texts)

    played += store_mixed_tables(site, 9, seed=2)[2]
    before = wait_until(lambda: len(found := stored_blocks()) == 6 and found)
    check("size>40")

    with monkeypatch.context() as paused:
        paused.setattr(blocks, "_write_missing_block", lambda *_: False)
        site.admin.delete_entrant(ids["e"])
        played = [match for match in played if ids["e"] not in match[0]]
        assert set() < set(stored_blocks()) < set(before)
        check("size>40")
    site.server.wake(blocks.write_blocks)
    wait_until(lambda: len(stored_blocks()) == 6)
    check("depth=1")
