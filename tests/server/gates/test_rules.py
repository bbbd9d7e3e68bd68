"""Seeds and timing differ from run to run, so strengths are far enough apart to leave no real chance."""

import pytest

from matchyard.errors import ConflictError, InvalidInputError, NotFoundError
from matchyard.wire.entrants import Challenge, EntrantChange
from matchyard.wire.matches import MatchQuery
from matchyard.wire.work import Cause, Failure, Report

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


@pytest.mark.parametrize(("cause", "state"), [(Cause.BOT, "failed"), (Cause.MACHINE, "undecided")])
def test_a_bot_that_does_not_build_fails_unless_the_machine_is_at_fault(house, cause, state):
    house.place(old=0)
    failures = [Failure(cause=cause, message="No such header.")]
    house.worker.report = lambda job: Report(worker_id=house.worker.id, seconds=0, failures=failures)

    gate = house.gate("new")

    assert gate.state == state
    assert "No such header." in gate.reason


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
