"""The server's side of attacks, with a worker that makes up the exploiters' scores."""

import time

import pytest

from matchyard.results import MatchResult
from matchyard.wire.attacks import TORCH, AttackResult, AttackScore
from matchyard.wire.entrants import EntrantChange
from matchyard.wire.gates import GateDraft, GateRules
from matchyard.wire.guard import Hurry, OpponentQuery
from matchyard.wire.leagues import LeagueChange
from matchyard.wire.work import Report
from matchyard_server.guard.attacks import Rest, deal_attacks

from tests.server.conftest import sqlite_only
from tests.server.simulated import name_of
from tests.server.test_guard import STEPS, enter_run, rising_worker
from tests.support import run_matchyard

SETTINGS = {"placed_elo": 80, "placing_games": 200}
ANNEALED = dict(zip(STEPS, [0.2, 0.3, 0.36, 0.3, 0.25, 0.12, 0.1, 0.1], strict=True))


@pytest.fixture(autouse=True)
def no_rests(monkeypatch):
    """Made-up slices would otherwise be followed by real rests."""
    monkeypatch.setattr("matchyard_server.guard.attacks.CORES_BESIDE_A_LIVE_RUN", 1)


def attacker(site, worst_cases, match_s=1e-4, answer=lambda job, result: None):
    """Each attack takes two slices. Later checkpoints are stronger on the ladder."""
    worker = rising_worker(site, left=100)
    worker.draft.languages.append(TORCH)
    worker.register()
    play = worker.report

    def report(job):
        if job.type != "attack":
            return play(job)
        result, matches, half = (
            AttackResult(done=job.attack.budget // 2, state=b"half"),
            [],
            job.attack.budget / 2,
        )
        if job.state == b"half":
            score = worst_cases[int(name_of(job.target).partition("@")[2])]
            test = AttackScore(score=score, margin=0.01, games=4000, before=0.7, learnt=True, entropy=score)
            result = AttackResult(done=job.attack.budget, exploiter=f"net {job.id}".encode(), test=test)
            matches = [MatchResult(1, (1, 0), 0, [1, 0], [1, 2], 10, [None, None])]
        answer(job, result)
        return Report(worker_id=worker.id, seconds=match_s * half, attack=result, results=matches)

    worker.report = report
    return worker


def start(site, steps=STEPS, client=None):
    league = site.league(settings=SETTINGS)
    site.enter(league, "left")
    return league, enter_run(site, league, steps=steps, client=client)


def finish(site, league, worker):
    def run():
        report = site.admin.guard(league)
        return report.settled and report.runs[0].attack.finished and report.runs[0]

    worker.place(league)
    return worker.work_until(run)


def slices(worker):
    return [job for job in worker.jobs if job.type == "attack"]


def test_a_run_that_only_exploiters_see_through_is_sent_back_to_its_safest_checkpoint(site):
    token = site.admin.create_token("trainer").secret
    trainer = site.client(token)
    league, checkpoints = start(site, client=trainer)
    worker = attacker(site, ANNEALED)
    worker.work_until(lambda: len(slices(worker)) == 3)

    site.restart()
    worker, trainer = attacker(site, ANNEALED), site.client(token)
    run = finish(site, league, worker)

    assert (slices(worker)[0].state, slices(worker)[0].attack.budget) == (b"half", 750)
    assert (run.verdict.advice, run.verdict.step) == ("go_back", 300)
    assert "fell from 36% at step 300 to 10% at step 800" in run.verdict.reason
    assert {one.step: one.score for one in run.attack.checkpoints} == ANNEALED
    again = [job.attack for job in slices(worker) if name_of(job.target) == "ppo@300"]
    assert len({one.seed for one in again if one.budget == run.attack.budget}) == 3
    [finding] = site.admin.guard(league).findings
    assert finding.kind == "collapse"
    assert site.http.get(f"/matches/{finding.matches[0].id}").json()["players"][1] == "ppo@800"
    picked = site.admin.pick(league, "ppo")
    assert (picked.name, picked.by_mean.exploiter_score) == ("ppo@300", 0.36)
    assert any("ppo@800" in reason and "keeps only 10%" in reason for reason in picked.reasons)
    assert len(site.admin.leaderboard(league)) == len(site.admin.entrants(league)) == 1 + len(STEPS)
    assert trainer.me().uploads_today == len(STEPS)

    exploiters = [
        one
        for one in trainer.sample_opponents(league, OpponentQuery(run="ppo", count=1000))
        if one.temperature == 0
    ]
    assert sum(one.weight for one in exploiters) == pytest.approx(0.25, abs=0.06)
    assert (
        trainer.download_opponent(exploiters[0], site.settings.data.parent / "pool")
        .read_bytes()
        .startswith(b"net")
    )
    assert (
        site.http_as(site.admin.create_token("rival").secret)
        .get(f"/entrants/{exploiters[0].id}/file")
        .status_code
        == 403
    )

    for abandoned in checkpoints[3:]:
        site.admin.change_entrant(abandoned.id, EntrantChange(retired=True))
    assert finish(site, league, worker).verdict.advice == "sound"


@sqlite_only
def test_a_checkpoint_that_has_fallen_takes_no_title_under_any_name(site):
    league, checkpoints = start(site, STEPS[:4])
    worker = attacker(site, {100: 0.3, 200: 0.36, 300: 0.1, 400: 0.1})
    finish(site, league, worker)
    worker.elo |= dict.fromkeys(["ppo@400", "copy", "ppo@500"], 900) | {"ppo@200": 1800}
    copy = site.enter(league, "copy", content=b"ppo@400", candidate=True)
    later = site.enter(league, "ppo@500", run="ppo", step=500, candidate=True)

    def gate(entrant):
        draft = GateDraft(entrant_id=entrant.id, rules=GateRules(against="left", promote=True))
        opened = site.admin.open_gate(league, draft)
        return worker.work_until(lambda: (now := site.admin.gate(opened.id)).ended_at and now)

    for fallen in map(gate, (checkpoints[-1], copy)):
        assert (fallen.state, fallen.promoted) == ("passed", False)
        assert "fell from 36% at step 200 to 10% at step 400" in fallen.reason
    assert "the guard warns against it" in gate(later).reason
    assert gate(checkpoints[1]).promoted


def test_voiding_a_worker_takes_back_its_attacks_and_another_does_them_again(site):
    league, _ = start(site, STEPS[:4])
    faulty = attacker(site, {100: 0.4, 200: 0.4, 300: 0.1, 400: 0.1})
    assert finish(site, league, faulty).verdict.advice == "go_back"
    faulty.client.leave(faulty.id)

    site.admin.void_worker(faulty.id)

    assert site.admin.guard(league).runs[0].attack.checkpoints == []
    run = finish(site, league, attacker(site, dict.fromkeys(STEPS, 0.3)))
    assert (run.verdict.advice, {one.score for one in run.attack.checkpoints}) == ("sound", {0.3})


@sqlite_only
def test_a_run_is_not_sound_until_it_has_been_attacked(site):
    league, _ = start(site, STEPS[:2])
    plain = rising_worker(site)

    untested = finish(site, league, plain)
    plain.client.leave(plain.id)
    assert "no worker is running" in site.admin.guard(league).runs[0].verdict.reason
    worker = attacker(site, dict.fromkeys(STEPS, 0.3))
    waiting = site.admin.guard(league).runs[0]
    site.admin.change_league(league, LeagueChange(settings={"cpu_cores": 8}))
    tested = finish(site, league, worker)

    assert [run.verdict.advice for run in (untested, waiting, tested)] == ["watch", "watch", "sound"]
    assert "no worker has torch" in untested.verdict.reason
    assert "not finished" in waiting.verdict.reason
    assert run_matchyard("guard", "--league", league, "--wait", env=site.env).stdout.startswith(
        "ppo: sound\n"
    )


@sqlite_only
def test_attacks_take_a_quarter_of_a_core_beside_a_live_run_unless_its_owner_waits(site, monkeypatch):
    monkeypatch.undo()
    league, _ = start(site, STEPS[:2])
    worker = attacker(site, ANNEALED, match_s=0.08)
    worker.work_until(lambda: slices(worker))
    hurry = {"json": Hurry(seconds=10_000).model_dump(), "url": f"/leagues/{league}/guard/hurry"}

    site.http_as(site.admin.create_token("stranger").secret).post(**hurry)
    worker.work_until(lambda: site.admin.guard(league).settled)
    deal_attacks(site.server)

    assert (worker.client.claim_job(worker.id), len(slices(worker))) == (None, 1)
    assert site.server.part(Rest).until - time.monotonic() > 2 * 30
    site.http.post(**hurry)
    assert worker.next_job().type == "attack"


@sqlite_only
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            {"answer": lambda job, result: setattr(result, "problem", "The game has no tensors.")},
            "no tensors",
        ),
        (
            {
                "answer": lambda job, result: result.test and setattr(result.test, "learnt", False),
                "match_s": 0.05,
            },
            "learnt too little",
        ),
        ({"match_s": 1}, "too slow"),
    ],
)
def test_an_attack_that_shows_nothing_gives_no_all_clear(site, options, cause):
    league, _ = start(site, STEPS[:2])

    run = finish(site, league, attacker(site, ANNEALED, **options))

    assert run.verdict.advice == "watch"
    assert cause in run.verdict.reason
    assert run.attack.checkpoints == []
    assert site.admin.pick(league, "ppo").by_mean.exploiter_score is None


@sqlite_only
def test_exploiters_start_warm_for_a_whole_run_or_not_at_all(site):
    def answer(job, result):
        result.can_warm = name_of(job.target) != "ppo@300"
        if job.attack.warm and not result.can_warm:
            result.problem, result.state = "It cannot start from those weights.", None

    league, _ = start(site, STEPS[:2])
    worker = attacker(site, dict.fromkeys(STEPS, 0.3), answer=answer)
    finish(site, league, worker)
    assert {job.attack.warm for job in slices(worker) if job.attack.budget > 750} == {True}
    worker.jobs.clear()

    enter_run(site, league, steps=[300])
    run = finish(site, league, worker)

    cold = {
        name_of(job.target)
        for job in slices(worker)
        if job.attack.budget == run.attack.budget and not job.attack.warm
    }
    assert (cold, run.verdict.advice) == ({"ppo@100", "ppo@200", "ppo@300"}, "sound")
