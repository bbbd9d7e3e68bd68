import json
import re
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from matchyard.errors import ForbiddenError, NotFoundError, TooLargeError
from matchyard.wire.entrants import EntrantChange, Status
from matchyard.wire.gates import GateDraft, GateRules
from matchyard.wire.leagues import LeagueChange
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.statuses import mark_stopped
from matchyard_server.gates import machine

from tests.server.conftest import sqlite_only
from tests.server.gates.conftest import Gatehouse
from tests.server.simulated import name_of
from tests.support import wait_until


def test_rounds_count_in_the_order_of_issue_however_they_arrive(house):
    house.place(old=0)
    gate = house.open("new", against="old")
    (slow, first), *quick = sorted(house.next_round_jobs(4), key=lambda pair: pair[1].rounds[0].first)

    for worker, job in quick:
        worker.performances = lambda names, seed: [name == "new" for name in names]
        worker.run(job)
    before = house.admin.gate(gate.id)
    slow.performances = lambda names, seed: [name == "old" for name in names]
    slow.run(first)

    assert (before.state, before.games) == ("running", 0)
    assert house.admin.gate(gate.id).checks[0].losses >= 2 * min(len(first.rounds[0].seeds), 20)


def test_quick_wins_and_slow_losses_give_the_same_test_with_one_worker_as_with_four(house):
    house.place(old=0)

    def win_three_rounds_in_ten(names, result):
        wins = result.round // 8 % 10 < 3
        result.ranks = [1 if (name != "old") == wins else 2 for name in names]

    house.worker.on_result = win_three_rounds_in_ten
    alone = house.gate("one", against="old")
    gate = house.open("four", against="old")
    crew = [house.worker, *(house.site.worker() for _ in range(3))]

    def wins(report):
        return sum(result.ranks[result.players.index(0)] == 1 for result in report.results)

    while house.admin.gate(gate.id).state == "running":
        reports = []
        for worker in crew:
            worker.on_result = win_three_rounds_in_ten
            if job := worker.client.claim_job(worker.id):
                reports.append((job.id, worker.report(job)))
        for job_id, report in sorted(reports, key=lambda pair: -wins(pair[1])):
            house.admin.report_job(job_id, report)

    together = house.admin.gate(gate.id)
    assert (together.state, together.games) == (alone.state, alone.games)
    assert together.checks[0].sprt.path == alone.checks[0].sprt.path


def test_a_retry_gets_the_same_verdict_even_under_another_name(house):
    house.place(old=0)
    first = house.gate("new", -300)

    again, renamed = house.open("new"), house.open("renamed", content=b"new")
    other_rules = house.open("new", against="old")

    assert again == renamed == first
    assert other_rules.id != first.id


def test_a_retry_of_a_passed_gate_stands_until_there_is_someone_new_to_beat(house):
    house.place(old=0)
    first = house.gate("good", 400, promote=True)
    house.worker.place(house.league)
    assert house.open("good", promote=True).id == first.id

    assert house.gate("best", 800, promote=True).promoted

    assert house.gate("good", promote=True).state == "failed"


def test_a_new_version_gated_against_its_own_name_is_retried_as_the_same_gate(house):
    house.place(bot=0)
    house.fix_winners(set())
    first = house.gate("bot", content=b"second version", against="bot")

    assert (first.state, first.checks[0].opponent, first.name) == ("passed", "bot:v1", "bot")
    assert house.open("bot", content=b"second version", against="bot").id == first.id


def test_going_back_to_a_version_that_passed_gives_it_the_name_again(house):
    house.place(old=0)
    house.fix_winners(set())
    first = house.gate("bot", content=b"first", against="old")
    house.gate("bot", content=b"second", against="old")

    reverted = house.open("bot", content=b"first", against="old")
    house.worker.place(house.league)

    assert (reverted.id, reverted.state) == (first.id, "passed")
    assert house.admin.entrant(house.league, "bot").version == 3


def test_a_failure_against_the_best_rated_does_not_outlive_its_retirement(house):
    house.place(withdrawn=900, old=0)
    assert house.gate("new", 450, against="best").state == "failed"

    house.admin.change_entrant(house.listed()["withdrawn"].id, EntrantChange(retired=True))

    retried = house.gate("new", against="best")
    assert (retried.state, retried.checks[0].opponent) == ("passed", "old")


def test_a_gate_that_lost_one_of_its_pool_is_retried_with_another_pool(house):
    house.place(strong=500, broken=0)
    gate = house.open("new", 1000)
    house.next_round_jobs(1)
    with house.site.server.writing() as db:
        broken = db.get_one(Entrant, house.listed()["broken"].id)
        mark_stopped(house.site.server, db, broken, Status.BENCHED, "It hangs.")
    assert house.admin.wait_for_gate(gate.id).reason.startswith("broken cannot play.")

    assert house.gate("new").state == "passed"


def test_a_spent_budget_is_undecided_and_a_larger_one_goes_on_from_there(house):
    house.place(old=0)
    house.fix_winners(set())

    spent = house.gate("new", budget={"max_games": 50})
    resumed = house.gate("new")

    assert (spent.state, spent.games) == ("undecided", 50)
    assert "50 games did not decide" in spent.reason
    assert (resumed.id, resumed.state, resumed.games) == (spent.id, "passed", 120)


def test_a_gate_is_undecided_when_its_time_is_spent_or_its_league_is_paused(house):
    house.place(old=0)

    late = house.admin.wait_for_gate(house.open("late", budget={"timeout_s": 0.01}).id)
    house.admin.change_league(house.league, LeagueChange(paused=True))
    paused = house.admin.wait_for_gate(house.open("paused").id)

    assert (late.state, paused.state) == ("undecided", "undecided")
    assert "time is spent" in late.reason
    assert "paused" in paused.reason


def test_a_gate_with_no_worker_does_not_wait_for_ever(start_site):
    site = start_site(heartbeat_s=0.05)
    league = site.league()
    entrant = site.enter(league, "new", candidate=True)

    gate = site.admin.wait_for_gate(site.admin.open_gate(league, GateDraft(entrant_id=entrant.id)).id)

    assert gate.state == "undecided"
    assert "No worker" in gate.reason


def test_a_resumed_gate_waits_afresh_for_a_worker(site, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(machine, "time", clock)
    league = site.league()
    draft = GateDraft(entrant_id=site.enter(league, "new", candidate=True).id)
    gate = site.admin.open_gate(league, draft)
    wait_until(lambda: "worker" in site.admin.gate(gate.id).reason)
    site.admin.cancel_gate(gate.id)
    clock.monotonic = lambda: 3600

    site.admin.open_gate(league, draft)

    assert wait_until(lambda: site.admin.gate(gate.id).reason).startswith("Waiting for a worker")


def test_a_user_runs_only_so_many_gates_at_once(house, monkeypatch):
    monkeypatch.setattr("matchyard_server.gates.service.MOST_RUNNING_FOR_A_USER", 2)
    ada = house.site.user("ada")
    first, _ = house.open("a", client=ada), house.open("b", client=ada)

    with pytest.raises(TooLargeError, match="2 gates running"):
        house.open("c", client=ada)

    assert house.open("a", client=ada).id == first.id
    assert house.open("d", client=house.site.user("bob")).state == "running"
    ada.cancel_gate(first.id)
    assert house.open("c", client=ada).state == "running"


def test_a_cancelled_gate_refuses_late_results_and_can_be_resumed(house):
    house.place(old=0)
    house.fix_winners(set())
    gate = house.open("new")
    ((worker, job),) = house.next_round_jobs(1)

    assert house.admin.cancel_gate(gate.id).state == "cancelled"

    assert not worker.run(job).accepted
    resumed = house.gate("new")
    assert (resumed.id, resumed.state, resumed.games) == (gate.id, "passed", 120)


def test_a_gate_survives_a_restart(house):
    house.place(old=0)
    house.fix_winners(set())
    gate = house.open("new")
    house.worker.work_until(lambda: house.admin.gate(gate.id).games)

    house.site.restart()

    house.admin, house.worker.client = house.site.admin, house.site.admin
    finished = house.finish(gate)
    assert (finished.state, finished.games) == ("passed", 120)


def test_a_gate_goes_ahead_of_a_backlog_of_checkpoints(house):
    house.place(old=0)
    for step in range(30):
        house.site.enter(house.league, f"run@{step}")
    house.worker.jobs.clear()
    gate = house.open("new", 500)

    house.worker.run(house.worker.next_job())
    while not house.admin.gate(gate.id, wait_s=0.2).games:
        assert len(house.worker.jobs) < 5
        house.worker.run(house.worker.next_job())

    assert name_of(house.worker.jobs[-1].bots[0]) == "new"


def test_checkpoints_that_a_gate_names_are_built_before_the_rest_of_their_backlog(house):
    house.place(old=0)
    run = [house.site.enter(house.league, f"run@{step}") for step in range(30)]
    house.worker.jobs.clear()
    draft = GateDraft(entrant_id=run[17].id, rules=GateRules(against="run@11"))
    gate = house.admin.open_gate(house.league, draft)

    while not house.admin.gate(gate.id, wait_s=0.2).games:
        assert len(house.worker.jobs) < 10
        house.worker.run(house.worker.next_job())

    assert {name_of(bot) for bot in house.worker.jobs[-1].bots} == {"run@17", "run@11"}


def test_voiding_a_worker_takes_back_its_verdicts_and_titles_and_lets_them_play_afresh(house):
    house.place(old=0)
    failed = house.gate("weak", -400, against="old")
    crowned = house.gate("strong", 600, against="old", promote=True)
    running = house.open("even", 0, against="old", elo=(-1, 0))
    house.worker.work_until(lambda: house.admin.gate(running.id).games > 0)

    house.admin.void_worker(house.worker.id)

    voided = [house.admin.gate(gate.id) for gate in (failed, crowned, running)]
    assert [(gate.state, gate.promoted) for gate in voided] == [("undecided", False)] * 3
    assert crowned.promoted
    assert house.admin.champions(house.league) == []
    again = [house.open("weak", against="old"), house.open("even", against="old", elo=(-1, 0))]
    assert [(gate.state, gate.games) for gate in again] == [("running", 0)] * 2


def test_a_candidates_status_follows_its_gate(house):
    house.place(old=0)

    house.gate("new", -400)
    rejected = house.admin.entrant(house.league, "new").status
    again = house.open("new", against="old", elo=(-900, -800))
    tried = house.admin.entrant(house.league, "new").status
    house.finish(again)

    assert (rejected, tried) == ("rejected", "candidate")
    assert house.admin.entrant(house.league, "new").status in ("placing", "placed")


@sqlite_only
def test_the_page_reaches_older_gates(house, monkeypatch):
    monkeypatch.setattr("matchyard_server.web.pages.gates.GATES_SHOWN", 2)
    for name in "abc":
        house.open(name)

    newest = house.site.http.get(f"{house.site.url}/leagues/{house.league}/gates")
    older = house.site.http.get(newest.url.join(re.search(r'href="([^"]+)">Older', newest.text)[1]))

    assert [re.findall(r">Gate (\d)<", page.text) for page in (newest, older)] == [["3", "2"], ["1"]]


def test_a_baseline_under_another_name_is_no_second_roll_of_the_dice(house):
    for name in ("main", "commit"):
        house.site.enter(house.league, name, content=b"baseline", candidate=True)
    failed = house.gate("weak", -400, against="main")

    assert (failed.state, house.open("weak", against="commit").id) == ("failed", failed.id)


def test_only_its_owner_gates_an_entrant_or_cancels_its_gate(house):
    ada, bob = house.site.user("ada"), house.site.user("bob")
    gate = house.open("new", client=ada)

    with pytest.raises(ForbiddenError):
        bob.open_gate(house.league, GateDraft(entrant_id=gate.entrant_id))
    with pytest.raises(ForbiddenError):
        bob.cancel_gate(gate.id)
    assert ada.cancel_gate(gate.id).reason == "Cancelled by ada."
    assert [one.id for one in bob.gates(house.league)] == [gate.id]


def test_a_private_league_hides_its_gates_and_badge(site):
    house = Gatehouse(site, private=True)
    gate, stranger = house.open("new"), site.user("stranger")

    for look in (stranger.gate, stranger.worst_losses, stranger.cancel_gate):
        with pytest.raises(NotFoundError):
            look(gate.id)
    assert site.http_as().get(f"/leagues/{house.league}/badge.svg").status_code == 404


def test_the_badge_shows_rank_and_elo_and_keeps_a_name_as_text(house):
    path = f"/leagues/{house.league}/badge.svg"
    assert "unrated" in house.site.http.get(path).text
    house.place(**{"<a&b>": 300, "weak": 0})

    best, named = (house.site.http_as().get(path, params=params) for params in ({}, {"name": "weak"}))

    label, value = list(ElementTree.fromstring(best.text).itertext())[1:]
    assert best.headers["content-type"] == "image/svg+xml"
    assert label == "<a&b>"
    assert value.startswith(f"#1 · {round(house.listed()['<a&b>'].elo):+d} ± ")
    assert "#2 · -" in named.text


def test_the_badge_has_the_leaderboards_rank_where_groups_have_never_met(site, tmp_path):
    matches = [{"players": list(pair), "ranks": [1, 2]} for pair in ("ab", "bc", "xy")]
    (tmp_path / "history").write_text("\n".join(map(json.dumps, matches)))
    site.admin.import_history("apart", tmp_path / "history")
    last = site.admin.leaderboard("apart")[-1]

    assert "#5 · " in site.http.get("/leagues/apart/badge.svg", params={"name": last.name}).text
