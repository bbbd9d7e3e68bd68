"""Seeds and timing differ from run to run, so strengths are far enough apart to leave no real chance."""

import re

import pytest

from matchyard.errors import ConflictError, InvalidInputError, NotFoundError
from matchyard.wire.entrants import Challenge, EntrantChange
from matchyard.wire.matches import MatchQuery
from matchyard.wire.work import Cause, Failure, Report
from matchyard_cli.gating.reports import sprt_block

from tests.server.conftest import sqlite_only
from tests.server.gates.conftest import Gatehouse


def outline(gate):
    return [(check.kind, check.opponent, check.state) for check in gate.checks]


def test_a_better_bot_passes_and_is_rated_on_fresh_games_only(house):
    house.place(strong=200, weak=0)

    gate = house.gate("new", 500)

    assert gate.state == "passed"
    assert outline(gate) == [("no_worse", "strong", "passed"), ("pool", "weak", "passed")]
    assert gate.rule.startswith("no worse than strong (logistic Elo [-20, 0], alpha 0.05, beta 0.01)")
    assert gate.games >= 80
    house.worker.place(house.league)
    matches = list(house.admin.matches(house.league, MatchQuery(entrant=gate.entrant_id)))
    assert house.listed()["new"].games == sum(match.kind != "gate" for match in matches) > 0
    assert next(iter(house.listed())) == "new"


def test_a_worse_bot_fails_and_stays_off_the_leaderboard(house):
    house.place(old=0)

    gate = house.gate("new", -300)

    test = gate.checks[0].sprt
    assert gate.state == "failed"
    assert "no worse than old" in gate.reason
    assert test.path[0] == (0, 0)
    assert test.path[-1] == (gate.games, test.llr)
    assert test.llr <= test.fail_at
    assert 2 * sum(test.pentanomial) == gate.games == gate.checks[0].wins + gate.checks[0].losses
    assert list(house.listed()) == ["old"]
    margins = [max(match.scores) - min(match.scores) for match in house.admin.worst_losses(gate.id)]
    assert len(margins) == 5
    assert margins == sorted(margins, reverse=True)


def test_an_unchanged_bot_passes_at_once_but_cannot_be_better(house):
    house.place(old=300, other=0)

    same = house.gate("copy", content=b"old")
    better = house.gate("copy2", content=b"old", against="old", better=True)

    assert (same.state, same.games) == ("passed", 0)
    assert (better.state, better.games) == ("failed", 0)


def test_scissors_is_stopped_for_losing_to_rock(house):
    house.fix_winners({("paper", "rock"), ("scissors", "paper"), ("rock", "scissors")})

    rock, paper, scissors = (house.gate(name, promote=True) for name in ("rock", "paper", "scissors"))

    assert (rock.promoted, paper.promoted, scissors.state) == (True, True, "failed")
    assert "rock" in scissors.reason
    assert outline(scissors)[1:] == [("pool", "rock", "failed"), ("excuse", "rock", "failed")]
    assert [champion.name for champion in house.admin.champions(house.league)] == ["rock", "paper"]
    assert house.gate("scissors", against="paper").state == "passed"


def test_a_loss_that_the_champion_shares_is_excused(house):
    house.fix_winners({("nemesis", "old"), ("nemesis", "new"), ("new", "old")})
    house.gate("old", promote=True)
    house.place(nemesis=0)

    gate = house.gate("new")

    assert gate.state == "passed"
    assert outline(gate)[1:] == [("pool", "nemesis", "excused"), ("excuse", "nemesis", "passed")]


def test_an_equal_bot_passes_but_takes_no_title(house):
    house.fix_winners(set())
    house.gate("first", promote=True)

    gate = house.gate("second", promote=True)

    assert (gate.state, gate.promoted) == ("passed", False)
    assert outline(gate) == [("no_worse", "first", "passed"), ("promotion", "first", "failed")]
    assert gate.checks[0].games == 2 * 60
    assert gate.reason.startswith("It passes every rule. It does not take the title from first.")
    assert "fails the rule" not in gate.reason


def test_two_gates_at_once_cannot_both_replace_the_same_champion(house):
    house.fix_winners({("left", "old"), ("right", "old")})
    house.gate("old", promote=True)

    opened = [house.open(name, promote=True) for name in ("left", "right")]
    gates = [house.finish(gate) for gate in opened]

    assert [gate.state for gate in gates] == ["passed", "passed"]
    (winner,) = [gate.name for gate in gates if gate.promoted]
    (loser,) = [gate for gate in gates if not gate.promoted]
    assert outline(loser)[-1] == ("promotion", winner, "failed")
    assert [champion.name for champion in house.admin.champions(house.league)] == ["old", winner]


def test_a_retired_champion_gives_the_title_back(house):
    house.fix_winners({("second", "first"), ("third", "first")})
    house.gate("first", promote=True)
    second = house.gate("second", promote=True)

    house.admin.change_entrant(second.entrant_id, EntrantChange(retired=True))

    assert outline(house.gate("third", against="champion")) == [("no_worse", "first", "passed")]
    assert [(one.name, one.current) for one in house.admin.champions(house.league)] == [
        ("first", True),
        ("second", False),
    ]
    page = house.site.http.get(f"{house.site.url}/leagues/{house.league}/gates").text
    assert ["first" in line for line in page.splitlines() if "★" in line] == [True]
    with pytest.raises(ConflictError, match="second is retired"):
        house.open("second", promote=True)
    back = house.gate("again", content=b"second", promote=True)
    assert back.id != second.id
    assert house.admin.champions(house.league)[-1].name == "again"


@sqlite_only
def test_a_dethroned_champion_is_not_told_again_that_it_is_the_new_one(house):
    house.fix_winners({("first", "weak"), ("second", "weak"), ("second", "first")})
    house.place(weak=0)
    house.gate("first", against="weak", promote=True)
    house.gate("second", promote=True)

    again = house.gate("first", against="weak", promote=True)

    assert (again.state, again.promoted) == ("passed", False)
    assert "does not take the title from second" in again.reason


@sqlite_only
@pytest.mark.parametrize("own_rules", [{"against": "paper"}, {"pool": ["paper"]}])
def test_a_candidates_own_rules_do_not_spare_it_the_titles_pool(house, own_rules):
    house.fix_winners({("paper", "rock"), ("scissors", "paper"), ("rock", "scissors")})
    for name in ("rock", "paper"):
        house.gate(name, promote=True)

    gate = house.gate("scissors", promote=True, **own_rules)

    assert (gate.state, gate.promoted) == ("passed", False)
    assert "no loss of 60 Elo to rock, to become champion" in gate.reason


def test_other_rules_are_no_second_chance_at_the_title(house):
    house.fix_winners(set())
    house.gate("old", promote=True)
    assert not house.gate("new", promote=True).promoted
    house.fix_winners({("new", "old")})  # As luck may have it

    gates = [house.gate("new", promote=True, better=True, alpha=alpha) for alpha in (0.05, 0.049)]

    assert [(gate.state, gate.promoted) for gate in gates] == [("passed", False)] * 2


@sqlite_only
def test_a_bid_that_was_cut_short_is_carried_on(house):
    house.fix_winners(set())
    house.gate("old", promote=True)
    lenient = {"promote": True, "elo": (-400, 0)}
    cut = house.gate("new", budget={"max_games": 60}, **lenient)
    house.fix_winners({("new", "old")})

    gate = house.gate("new", alpha=0.04, **lenient)

    assert (cut.promoted, cut.checks[-1].draws) == (False, 60)
    assert (gate.promoted, gate.checks[-1].draws) == (True, 60)


def test_each_rival_gets_a_check(house):
    house.place(weak=0, strong=900)

    gate = house.gate("new", 450, against=["strong", "weak"])
    passing = house.gate("best", 1500, against=["weak", "best", "strong"])

    assert [check[:2] for check in outline(gate)] == [("no_worse", "strong"), ("no_worse", "weak")]
    assert gate.state == "failed"
    assert outline(passing) == [("no_worse", "weak", "passed"), ("no_worse", "strong", "passed")]
    assert house.open("new", against=["strong", "weak"]).id == gate.id


@sqlite_only
@pytest.mark.parametrize(
    ("broken", "state", "faults"),
    [("old", "undecided", (0, 40)), ("new", "failed", (40, 0)), ("old new", "undecided", (40, 40))],
)
def test_games_in_which_one_side_always_crashes_pass_nobody(house, broken, state, faults):
    house.place(old=0)
    house.fix_winners({("new", "old")})

    def crash(names, result):
        result.faults = ["crash: status 127" if name in broken else None for name in names]

    house.worker.on_result = crash
    gate = house.gate("new", against="old", better=True)

    assert (gate.state, (gate.checks[0].faults, gate.checks[0].opponent_faults)) == (state, faults)
    assert "crash: status 127" in gate.reason
    assert "new" not in house.listed()


@sqlite_only
def test_a_gate_starts_afresh_once_its_opponent_is_mended_and_gives_both_sides_faults(house):
    house.place(old=0)
    house.fix_winners({("new", "old")})

    def crash_every(rounds):
        def crash(names, result):
            result.faults[names.index("old")] = None if result.round % rounds else "timeout"

        house.worker.on_result = lambda names, result: "new" in names and crash(names, result)

    crash_every(1)
    assert house.gate("new", against="old").state == "undecided"
    crash_every(4)
    gate = house.gate("new", against="old")

    assert gate.reason == "It passes every rule. Faults in 40 games: 0 of its own, 10 by opponents (timeout)."


@sqlite_only
def test_a_gate_with_nobody_to_meet_is_undecided(house):
    gate = house.gate("alone")

    assert (gate.state, list(house.listed())) == ("undecided", [])
    assert "nobody to compare it with" in gate.reason


def test_a_minimum_rating_alone_compares_with_nobody(house):
    house.place(strong=400, weak=0)

    gates = [house.gate(f"new{bar}", 200, min_rating=bar) for bar in (18, 32)]

    assert [outline(gate) for gate in gates] == [
        [("min_rating", None, "passed")],
        [("min_rating", None, "failed")],
    ]
    assert "Its rating is 2" in gates[1].reason


def test_a_minimum_rating_in_an_empty_league_is_undecided(house):
    gate = house.gate("alone", min_rating=20)

    assert gate.state == "undecided"
    assert "no rated entrant" in gate.reason


def test_a_winner_that_faults_too_often_fails(house):
    house.place(old=0)

    def crash_now_and_then(names, result):
        if "shaky" in names and result.round % 10 == 0:
            result.faults[names.index("shaky")] = "crash"

    house.worker.on_result = crash_now_and_then
    shaky = house.gate("shaky", 500, against="old", max_fault_rate=0.02)
    steady = house.gate("steady", 500, against="old", max_fault_rate=0.02)

    assert outline(shaky) == [("no_worse", "old", "passed"), ("fault_rate", None, "failed")]
    assert steady.state == "passed"
    assert steady.games >= 150


def test_a_cycle_is_a_new_finding(house):
    house.fix_winners(
        {("paper", "rock"), ("scissors", "paper"), ("rock", "scissors"), ("well", "paper"), ("well", "rock")}
    )
    house.place(rock=0, paper=0)
    house.admin.challenge(house.listed()["rock"].id, Challenge(opponent="paper", rounds=50))
    house.worker.work_until(lambda: house.listed()["rock"].games >= 100)

    scissors = house.gate("scissors", against="paper", no_new_findings=True)
    well = house.gate("well", against="paper", no_new_findings=True)

    assert outline(scissors)[1] == ("findings", None, "failed")
    assert well.state == "passed"


@pytest.mark.parametrize("seats", [1, 3, 4])
def test_other_numbers_of_seats(site, seats):
    house = Gatehouse(site, seats=seats)
    house.place(old=0)

    worse, better = house.gate("worse", -400), house.gate("better", 400)

    assert (worse.state, better.state) == ("failed", "passed")
    assert better.games % seats == 0
    assert better.checks[0].sprt.pentanomial is None
    counts = [re.findall(r"[NWLD]: (\d+)", line) for line in sprt_block(better.checks[0]) if " W: " in line]
    assert [int(total) - sum(map(int, parts)) for total, *parts in counts] == [0]


@pytest.mark.parametrize(("cause", "state"), [(Cause.BOT, "failed"), (Cause.MACHINE, "undecided")])
def test_a_bot_that_does_not_build_fails_unless_the_machine_is_at_fault(house, cause, state):
    house.place(old=0)
    failures = [Failure(cause=cause, message="No such header.")]
    house.worker.report = lambda job: Report(worker_id=house.worker.id, seconds=0, failures=failures)

    gate = house.gate("new")

    assert gate.state == state
    assert "No such header." not in gate.reason  # It is public, and a build may quote the upload.
    assert "No such header." in house.admin.entrant(house.league, "new").problem


def test_an_opponent_that_cannot_play_is_refused_by_name(house):
    house.site.http.post(
        f"/leagues/{house.league}/history",
        files={"file": ("a.jsonl", b'{"players":["a","b"],"ranks":[1,2]}')},
    ).raise_for_status()

    with pytest.raises(NotFoundError, match="nobody"):
        house.open("new", against="nobody")
    with pytest.raises(ConflictError, match="only its results"):
        house.open("new", against="a")
    with pytest.raises(InvalidInputError, match="below the second"):
        house.admin.send(
            "POST", f"/leagues/{house.league}/gates", json={"entrant_id": 1, "rules": {"elo": [5, 0]}}
        )
