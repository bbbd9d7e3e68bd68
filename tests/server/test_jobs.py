from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.broker import celery_app
from matchyard.client.entrants import Upload
from matchyard.errors import InvalidInputError, MachineError, NotFoundError, UnplayableBotError
from matchyard.formats.bundles import archive_of
from matchyard.wire.work import Departure, Failure, Heartbeat, Report
from matchyard_server.scheduling.fleet import Fleet, queue_of
from matchyard_server.scheduling.models import Worker
from matchyard_server.worker_api.assignments import draw_seeds

from tests.server.simulated import name_of
from tests.support import wait_until
from tests.workers.conftest import broker_flags  # noqa: F401


def playing_league(site, **settings):
    """Two built-ins, which need no build."""
    league = site.league(settings=settings)
    site.admin.submit(league, "builtin:random"), site.admin.submit(league, "builtin:hover")
    return league


def fail(worker, job, cause, message, log=""):
    failure = Failure(cause=cause, message=message, log=log)
    return worker.client.report_job(job.id, Report(worker_id=worker.id, seconds=0.1, failures=[failure]))


def test_a_report_counts_once_however_often_and_by_whomever_it_is_sent(site):
    league, worker, other = playing_league(site), site.worker(), site.worker()
    job = worker.next_job()
    reports = [sender.report(job) for sender in (worker, other)] * 4

    with ThreadPoolExecutor(len(reports)) as pool:
        receipts = list(pool.map(lambda report: site.admin.report_job(job.id, report), reports))

    assert sum(receipt.accepted for receipt in receipts) == 1
    assert site.admin.league(league).matches == len(job.fixtures())
    assert [row.games for row in site.admin.leaderboard(league)] == [len(job.fixtures())] * 2


def test_a_report_that_does_not_fit_its_job_stores_nothing(site):
    league, worker = playing_league(site), site.worker()
    job = worker.next_job()
    spoilers = [
        ("players", (0, 7)),
        ("ranks", [1]),
        ("ranks", [1, 2**70]),
        ("round", 10**6),
        ("behaviour", [[1.0], []]),
    ]

    for name, value in spoilers:
        report = worker.report(job)
        for result in report.results:
            setattr(result, name, value)
        with pytest.raises(InvalidInputError):
            site.admin.report_job(job.id, report)

    assert site.admin.league(league).matches == 0
    assert worker.run(job).accepted


def test_a_job_and_its_seeds_survive_a_restart_of_the_server(site):
    league, worker = playing_league(site), site.worker()
    job = worker.next_job()

    site.restart()
    worker.client = site.admin

    assert worker.next_job() == job
    assert worker.run(job).accepted
    assert site.admin.league(league).matches == len(job.fixtures())


def test_a_dead_workers_job_goes_to_another_at_once(site):
    site.enter(site.league(), "a")
    worker = site.worker(name="doomed")
    job = worker.next_job()

    site.admin.report_departure(Departure(machine="simulator", name="doomed", clean=False))

    assert site.worker(machine="elsewhere").next_job() == job
    with pytest.raises(NotFoundError, match="Register again"):
        site.admin.heartbeat(worker.id, Heartbeat())


def test_a_lease_lasts_only_while_it_is_renewed(site, monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("matchyard_server.scheduling.fleet.time", clock)
    league = site.league()
    site.enter(league, "a"), site.enter(league, "b")
    diligent, stuck = site.worker(), site.worker()
    kept, lost = diligent.next_job(), stuck.next_job()

    clock.now = 35
    site.admin.heartbeat(diligent.id, Heartbeat(job_id=kept.id)), site.admin.heartbeat(stuck.id, Heartbeat())
    clock.now = 70
    wait_until(lambda: site.admin.status().running_jobs == 1)

    assert not site.admin.heartbeat(diligent.id, Heartbeat(job_id=kept.id)).abandon
    assert site.admin.heartbeat(stuck.id, Heartbeat(job_id=lost.id)).abandon
    assert site.worker().next_job() == lost
    clock.now = 200
    wait_until(lambda: not any(worker.alive for worker in site.admin.status().workers))


def test_a_lost_task_is_sent_again(start_site, broker_flags, monkeypatch):  # noqa: F811
    monkeypatch.setattr("matchyard_server.scheduling.scheduler.CHECK_EVERY_S", 0.05)
    site = start_site(broker_url=broker_flags[-1] if broker_flags else None)
    playing_league(site)
    site.worker()

    with celery_app(site.settings.broker).connection_for_read() as connection:
        take = partial(connection.default_channel.basic_get, queue_of("simulator"), no_ack=True)
        assert [wait_until(take).headers["task"] for _ in range(4)] == ["matchyard.take_job"] * 4


def test_a_build_that_kills_three_workers_is_parked(site):
    league = site.league()
    entrant, worker = site.enter(league, "bomb"), site.worker()

    for _ in range(3):
        assert worker.next_job().type == "build"
        worker.register()

    with pytest.raises(UnplayableBotError, match="3 workers died"):
        site.admin.wait_until_placed(league, entrant.id)
    assert site.admin.status().parked_jobs == 1


def test_the_bot_whose_matches_kill_workers_is_benched_and_not_its_opponents(site):
    league = site.league(settings={"placed_elo": 100})
    for name in ("a", "b", "poison", "c"):
        site.enter(league, name)
    worker = site.worker()
    run = worker.run
    worker.run = lambda job: (
        worker.register() if job.type == "play" and "poison" in map(name_of, job.bots) else run(job)
    )

    worker.place(league)

    statuses = {entrant.name: entrant.status for entrant in site.admin.entrants(league)}
    assert statuses == {"a": "placed", "b": "placed", "poison": "benched", "c": "placed"}


def test_a_build_error_marks_the_entrant_with_its_log_and_rates_nothing(site):
    league = site.league()
    entrant, worker = site.enter(league, "typo"), site.worker()

    fail(worker, worker.next_job(), "bot", "The build failed.", "main.c:1: expected ';'\0")

    with pytest.raises(UnplayableBotError, match="The build failed") as raised:
        site.admin.wait_until_placed(league, entrant.id)
    assert "expected ';'" in raised.value.log
    assert site.admin.leaderboard(league) == []


def test_a_missing_compiler_is_the_machines_problem_and_the_next_machine_gets_the_build(site):
    league = site.league()
    entrant, bare = site.enter(league, "crab"), site.worker(machine="bare")
    for _ in range(3):
        fail(bare, bare.next_job(), "machine", "rustc must be installed.")

    with pytest.raises(MachineError, match=r"machine's problem.*rustc must be installed"):
        site.admin.wait_until_placed(league, entrant.id)

    equipped = site.worker(machine="equipped")
    bare.run = lambda job: fail(bare, job, "machine", "rustc must be installed.")

    def is_built():
        if job := site.admin.claim_job(bare.id):
            bare.run(job)
        return site.admin.entrant(league, "crab").status == "placing"

    equipped.work_until(is_built)


def test_a_worker_gets_only_jobs_whose_language_and_rules_it_has(site):
    league = site.league(settings={"placed_elo": 100})
    site.enter(league, "a"), site.enter(league, "b")
    able = site.worker(machine="able", languages=["rust"])
    able.built_as = {"kind": "program", "language": "rust"}
    able.work_until(lambda: site.admin.league(league).matches)
    without_rust, outdated = site.worker(machine="plain"), site.worker(machine="old", languages=["rust"])
    site.admin.leave(outdated.id)
    outdated.draft.rules["flappy"] = 0
    outdated.register()

    def is_done():
        assert [site.admin.claim_job(worker.id) for worker in (without_rust, outdated)] == [None, None]
        return all(entrant.status == "placed" for entrant in site.admin.entrants(league))

    able.work_until(is_done)


def test_a_kaggle_league_goes_only_to_a_machine_with_its_version_of_the_library(site):
    command = {"style": "kaggle", "command": "connectx", "python": "/opt/k/bin/python", "version": "1.2"}
    files = site.admin.upload_referee_files(archive_of({Path("viewer.html"): b""})).sha256
    league = site.league(game=None, referee={"command": command, "files": files})
    right, other, bare = (site.worker(machine=name) for name in ("right", "other", "bare"))
    reply = site.admin.heartbeat(other.id, Heartbeat(kaggle=[(command["python"], "1.3"), (None, "1.2")]))
    entrant = site.admin.submit(league, Upload("bot.py", b"def agent(obs): ..."))

    assert reply.kaggle_pythons == [command["python"]]
    assert site.admin.progress(league, entrant.id).waiting_for == "a worker that can run it"
    site.admin.heartbeat(right.id, Heartbeat(kaggle=[(command["python"], "1.2")]))
    assert right.next_job().type == "build"
    assert [site.admin.claim_job(worker.id) for worker in (other, bare)] == [None, None]


def test_a_newcomer_is_placed_although_no_machine_can_run_one_of_the_others(site):
    league = site.league(settings={"placed_elo": 100})
    gone = site.worker(machine="gone", languages=["rust"])
    gone.built_as = {"kind": "program", "language": "rust"}
    site.enter(league, "crab")
    gone.place(league)
    site.admin.leave(gone.id)
    for number in range(13):
        site.enter(league, f"net{number}")

    site.worker().work_until(lambda: site.admin.entrant(league, "net12").status == "placed")

    crab = site.admin.progress(league, site.admin.entrant(league, "crab").id)
    assert (crab.entrant.games, crab.waiting_for) == (0, "a worker that can run it")


def test_a_build_passes_the_ladder_jobs_that_are_already_queued(site):
    league, worker = playing_league(site), site.worker()
    worker.work_until(lambda: site.admin.league(league).matches > 100)
    wait_until(lambda: site.admin.status().queued_jobs == 2)

    site.enter(league, "urgent")
    wait_until(lambda: site.admin.status().queued_jobs == 3)

    assert worker.next_job().type == "build"


def test_a_worker_with_many_time_outs_is_named_and_its_matches_can_be_replaced(site):
    league = playing_league(site, placed_elo=15)
    sound, overloaded = site.worker(machine="sound"), site.worker(machine="overloaded")

    def time_out(names, result):
        if result.round % 2:
            result.faults = ["timeout: 50 ms" if name == "builtin:hover" else None for name in names]
            result.ranks = [2 if fault else 1 for fault in result.faults]

    def is_placed():
        if job := site.admin.claim_job(overloaded.id):
            overloaded.run(job)
        return all(entrant.status == "placed" for entrant in site.admin.entrants(league))

    overloaded.on_result = time_out
    sound.work_until(is_placed)
    views = {view.machine: view for view in site.admin.status().workers}
    assert (views["overloaded"].suspect, views["sound"].suspect) == (True, False)

    site.admin.leave(overloaded.id)
    assert site.admin.void_worker(overloaded.id).matches == views["overloaded"].matches
    sound.place(league)

    matches = list(site.admin.matches(league))
    assert {match.worker.partition("/")[0] for match in matches} == {"sound"}
    for row in site.admin.leaderboard(league):
        assert (row.games, row.faults) == (len(matches), 0)
        assert row.elo_margin <= 15


@given(st.text(), st.integers(-(2**63), 0), st.integers(1, 2**63))
def test_seeds_stay_within_the_games_range_and_what_json_keeps_exact(key, low, high):
    seeds = draw_seeds(key, range(20), range(low, high))

    assert all(0 <= seed < min(high, 2**53) for seed in seeds)
    assert draw_seeds(key, range(10, 20), range(low, high)) == seeds[10:]


def test_claims_in_one_transaction_get_what_each_would_get_alone(site):
    league = site.league()
    for name in "abcdefgh":
        site.enter(league, name)
    holder, reporter, *idle = workers = [site.worker() for _ in range(4)]
    wait_until(lambda: site.admin.status().queued_jobs == 8)
    held, reported = holder.next_job().id, reporter.next_job().id
    claims = [(idle[0], None), (holder, None), (reporter, reported), (idle[1], None), (idle[0], None)]

    with site.server.writing() as db:
        fleet = site.server.part(Fleet)
        fleet.expect_claims(db, [db.get_one(Worker, one.id) for one in workers[1:3]])
        claimed = [fleet.claim(db, worker.id, reporting).id for worker, reporting in claims]

    assert claimed == [reported + 1, held, reported + 2, reported + 3, reported + 1]
