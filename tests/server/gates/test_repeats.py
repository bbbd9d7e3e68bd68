"""A pair whose rounds never vary has played one round: on the ladder, in gates and in picks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.results import MatchResult, digest_of
from matchyard_server.entrants.models import Entrant
from matchyard_server.leagues.repeats import without_repeats

from tests.server.conftest import sqlite_only
from tests.server.gates.conftest import Gatehouse


def play_without_chance(house, but=()):
    """The higher name wins. Matches of those in `but` all differ."""
    house.worker.performances = lambda names, seed: [ord(name[-1]) for name in names]

    def set_digest(names, result):
        result.digest = digest_of(names, result.seed if set(but) & set(names) else 0)

    house.worker.on_result = set_digest


def games(house):
    return {name: row.games for name, row in house.listed().items()}


@pytest.mark.parametrize(("seats", "matches"), [(1, 1), (2, 2), (3, 3)])
def test_the_ladder_counts_one_round_and_says_so(site, seats, matches):
    house = Gatehouse(site, seats=seats)
    play_without_chance(house)

    house.place(a=0, b=0)

    league = site.admin.league(house.league)
    assert league.matches in ((matches, 2 * matches) if seats == 3 else (matches,))  # a-b-b and b-a-a differ.
    assert "very same round" in league.notices[0]
    assert min(row.elo_margin for row in house.listed().values()) > 100


@sqlite_only
def test_only_the_pair_that_never_varies_is_cut_down(house):
    play_without_chance(house, but=["c"])

    house.place(a=0, b=0, c=0)

    assert games(house)["a"] + games(house)["b"] - games(house)["c"] == 2 * 2
    assert games(house)["c"] >= 100


@sqlite_only
def test_the_notice_of_repeats_goes_with_the_bots_that_repeat(site, house):
    play_without_chance(house)
    house.place(a=0, b=0)

    site.admin.delete_entrant(site.admin.entrant(house.league, "a").id)

    assert site.admin.league(house.league).notices == []


def test_equal_rounds_count_as_soon_as_one_differs_and_voided_ones_are_counted_anew(house):
    play_without_chance(house)
    house.place(a=0, b=0)
    house.admin.void_worker(house.worker.id)
    house.worker.match_s, rounds = 0.2, {}

    def differ_late(names, result):
        result.digest = digest_of(names, len(rounds.setdefault(result.seed, rounds)) == 10)

    house.worker.on_result = differ_late
    house.worker.place(house.league)

    assert house.admin.league(house.league).matches == 2 * len(rounds) > 20


@sqlite_only
@pytest.mark.parametrize("rules", [{"against": "a", "better": True}, {"min_rating": 20}])
def test_a_gate_on_such_a_pair_is_undecided_and_says_why(house, rules):
    play_without_chance(house)
    house.place(a=0, b=0)

    gate, again = (house.gate("c", **rules) for _ in range(2))

    assert (gate.state, again.state, again.id) == ("undecided", "undecided", gate.id)
    assert gate.games <= 4
    assert "Elo" not in gate.checks[0].summary
    assert "played the very same round on 32 seeds" in gate.reason


@sqlite_only
def test_a_gate_counts_every_round_of_a_pair_that_mostly_repeats_itself(house):
    house.place(a=0)
    house.worker.match_s = 0.2
    house.worker.performances = lambda names, seed: [name == "b" for name in names]
    house.worker.on_result = lambda names, result: setattr(
        result, "digest", digest_of(names, result.round == 15)
    )

    gate = house.gate("b", against="a", better=True)

    assert (gate.state, gate.games) == ("passed", 40)


@sqlite_only
def test_a_picks_fresh_games_count_one_round_of_each_pair(house):
    play_without_chance(house)
    house.place(**{"a": 0, "run@1": 0, "run@2": 0})

    path = f"/leagues/{house.league}/playoffs"
    path += f"/{house.site.http.post(path, json={'run': 'run', 'budget': 400}).json()['id']}"
    house.worker.work_until(lambda: house.site.http.get(path).json()["done"])

    assert house.site.http.get(path).json()["played"] == 2 * 2


@sqlite_only
def test_however_rounds_are_cut_into_jobs_all_count_once_or_only_the_first(house):
    ids = [house.site.enter(house.league, name).id for name in "ab"]
    server = house.site.server

    @given(st.lists(st.lists(st.sampled_from([0, 0, 0, 0, 0, 1]), min_size=1, max_size=5), max_size=6))
    def check(jobs):
        counted, played = [], []
        with server.reading() as db:  # Never committed
            league = db.get_one(Entrant, ids[0]).league
            for courses in jobs:
                ids.reverse()  # Each job numbers its players in its own way.
                results = [
                    MatchResult(number, players, number, None, [1, 2], 1, [None] * 2, digest=course)
                    for number, course in enumerate(courses, len(played))
                    for players in ((0, 1), (1, 0))
                ]
                played += courses
                counted += [one.seed for one in without_repeats(server, db, league, "test", 1, ids, results)]

        rounds = len(played) if len(set(played)) > 1 else len(played[:1])
        assert counted == sorted(2 * list(range(rounds)))

    check()
