import sys
import time
from collections import Counter

import pytest

from matchyard.errors import UnplayableBotError
from matchyard.replays import Replay, Transcript, encode_replay
from matchyard.wire.entrants import Challenge, EntrantChange, EntrantDraft
from matchyard.wire.leagues import LeagueChange
from matchyard.wire.matches import MatchQuery

from tests.server.conftest import sqlite_only
from tests.server.simulated import name_of

ROUGH = {"placed_elo": 70, "exploit_cpu_s": 0}


def test_a_newcomer_is_placed_near_its_true_strength_and_then_the_league_idles(site):
    league, truth = site.league(settings=ROUGH), {f"bot{number}": 15 * number for number in range(13)}
    for name in truth:
        site.enter(league, name)
    worker = site.worker(truth | {"new": 140})
    worker.place(league)
    site.admin.change_league(league, LeagueChange(settings={"placed_elo": 20}))

    newcomer = site.enter(league, "new")
    worker.place(league)

    progress = site.admin.wait_until_placed(league, newcomer.id)
    assert progress.elo_margin <= 20
    assert progress.opponents >= 12
    assert progress.entrant.games < 1900
    assert progress.elo == pytest.approx(140 - (sum(truth.values()) + 140) / 14, abs=45)
    elos = [row.elo for row in site.admin.leaderboard(league)]
    assert elos == sorted(elos, reverse=True)
    worker.work_until(lambda: not site.admin.status().queued_jobs)
    time.sleep(0.3)
    assert site.admin.claim_job(worker.id) is None


@pytest.mark.parametrize("seats", [1, 3, 4])
def test_leagues_of_other_sizes_rank_their_entrants(site, seats):
    league, truth = site.league(seats=seats, settings=ROUGH), {"weak": -300, "fair": 0, "strong": 300}
    for name in truth:
        site.enter(league, name)
    worker = site.worker(truth)

    worker.place(league)

    assert [row.name for row in site.admin.leaderboard(league)] == ["strong", "fair", "weak"]
    plays = [job for job in worker.jobs if job.type == "play"]
    assert {len(fixture.players) for job in plays for fixture in job.fixtures()} == {seats}


def test_a_lone_entrant_waits_unplaced_and_is_rated_when_company_comes(site):
    league, worker = site.league(settings=ROUGH), site.worker()
    first = site.enter(league, "first")
    worker.place(league)
    progress = site.admin.wait_until_placed(league, first.id)
    assert (progress.entrant.status, progress.alone) == ("placing", True)

    site.enter(league, "second")
    worker.place(league)

    assert all(row.games > 50 and row.group == 0 for row in site.admin.leaderboard(league))


def test_every_round_has_a_fresh_seed_and_plays_each_rotation(site):
    league = site.league(settings=ROUGH)
    site.enter(league, "a"), site.enter(league, "b")

    site.worker().place(league)

    matches = list(site.admin.matches(league))
    assert set(Counter(match.seed for match in matches).values()) == {2}
    assert len({(match.seed, match.players[0]) for match in matches}) == len(matches)
    assert len({match.round for match in matches}) == len(matches) / 2


def test_a_bot_that_always_faults_is_benched_with_its_last_words(site):
    league = site.league(settings=ROUGH)
    broken, _, _ = (site.enter(league, name) for name in ("broken", "flaky", "sound"))
    worker = site.worker({"broken": -5000})

    def fault(names, result):
        fails = [name == "broken" or (name == "flaky" and result.round % 4 == 0) for name in names]
        result.faults = ["crash: exit code 1" if failed else None for failed in fails]
        seats = [Transcript(stderr=[f"{name} says goodbye"]) for name in names]
        result.replay = encode_replay(
            Replay(game="flappy", rules_version=1, options={}, seed=1, scores=[], seats=seats)
        )

    worker.on_result = fault
    worker.place(league)

    with pytest.raises(UnplayableBotError, match=r"faulted in all .* crash: exit code 1") as raised:
        site.admin.wait_until_placed(league, broken.id)
    assert raised.value.log == "broken says goodbye"
    rows = {row.name: row for row in site.admin.leaderboard(league)}
    assert (rows["flaky"].status, rows["sound"].faults) == ("placed", 0)
    assert 0.1 < rows["flaky"].faults / rows["flaky"].games < 0.5


def test_a_slow_bot_is_placed_within_its_cpu_budget_with_a_wider_interval(site):
    league = site.league(settings={"placing_cpu_s": 30})
    site.enter(league, "a"), site.enter(league, "b")
    worker = site.worker()
    worker.match_s, worker.built_as = 2.0, {"kind": "program", "language": "c"}

    worker.place(league)

    assert all(row.games < 60 and row.elo_margin > 60 for row in site.admin.leaderboard(league))
    assert {len(job.fixtures()) for job in worker.jobs if job.type == "play"} == {2}


def test_jobs_grow_for_a_policy_whose_time_is_nearly_all_start_up(site):
    league = site.league()
    site.enter(league, "a"), site.enter(league, "b")
    worker = site.worker()
    worker.built_as, timed_per_match = {"kind": "python_policy"}, worker.report
    worker.report = lambda job: timed_per_match(job).model_copy(update={"seconds": 5.0})

    worker.place(league)

    assert len(worker.jobs) < 20


def test_a_league_that_has_spent_its_cpu_budget_waits_until_it_is_raised(site):
    league = site.league(settings={"cpu_cores": 0.001, **ROUGH})
    entrant, _ = site.enter(league, "a"), site.enter(league, "b")
    worker = site.worker()
    worker.match_s = 1.0

    worker.work_until(
        lambda: site.admin.progress(league, entrant.id).waiting_for and not site.admin.status().queued_jobs
    )

    assert site.admin.progress(league, entrant.id).waiting_for == "the league's CPU budget"
    assert site.admin.league(league).matches < 150
    site.admin.change_league(league, LeagueChange(settings={"cpu_cores": 1000}))
    worker.match_s = 0.002
    worker.place(league)


def test_a_league_that_is_behind_places_the_newest_checkpoint_and_then_samples_the_run(site):
    league = site.league(sparring=True, settings=ROUGH | {"placed_elo": 40})
    worker = site.worker()
    worker.place(league)
    site.admin.change_league(league, LeagueChange(paused=True))
    for step in range(17):
        site.enter(league, f"ppo@{step}")
    worker.jobs.clear()

    site.admin.change_league(league, LeagueChange(paused=False))

    def first_three():
        subjects = (name_of(job.bots[0]) for job in worker.jobs if job.type == "play")
        checkpoints = list(dict.fromkeys(name for name in subjects if name.startswith("ppo")))
        return checkpoints[:3] if len(checkpoints) >= 3 else None

    assert worker.work_until(first_three) == ["ppo@16", "ppo@0", "ppo@8"]


def test_a_user_with_one_bot_gets_as_much_play_as_one_with_many_checkpoints(site):
    league = site.league(settings={"placed_elo": 0.1, "placing_games": 10**8, "exploit_cpu_s": 0})
    trainer = site.user("trainer")
    for step in range(12):
        site.enter(league, f"ppo@{step}", trainer)
    site.enter(league, "lone", site.user("visitor"))
    worker = site.worker()
    worker.match_s = 0.02

    worker.work_until(lambda: len(worker.jobs) >= 80)

    matches = Counter()
    for job in worker.jobs[40:]:
        matches[name_of(job.bots[0]).partition("@")[0]] += len(job.fixtures())
    assert 0.3 < matches["lone"] / matches.total() < 0.7


def test_candidates_and_retired_entrants_get_no_ladder_games(site):
    league = site.league(settings=ROUGH)
    site.enter(league, "a"), site.enter(league, "b"), site.enter(league, "candidate", candidate=True)
    site.admin.change_entrant(site.enter(league, "old").id, EntrantChange(retired=True))
    worker = site.worker()

    worker.work_until(lambda: site.admin.entrant(league, "b").games > 50)

    assert {row.name: bool(row.games) for row in site.admin.leaderboard(league)} == {
        "a": True,
        "b": True,
        "old": False,
    }


def test_a_challenge_plays_just_the_rounds_asked_for(site):
    league = site.league(settings=ROUGH)
    entrant = site.admin.submit(league, "builtin:hover:margin=30", EntrantDraft(name="tuned"))
    site.admin.submit(league, "builtin:random")
    worker = site.worker()

    site.admin.challenge(entrant.id, Challenge(opponent="builtin:random", rounds=700))

    def played():
        return sum(1 for _ in site.admin.matches(league, MatchQuery(kind="challenge")))

    worker.work_until(lambda: played() >= 1400 and not site.admin.status().queued_jobs)
    assert played() == 1400
    assert site.admin.entrant(league, "tuned").games == site.admin.league(league).matches >= 1400


@sqlite_only
def test_a_bot_that_only_crashes_moves_nobodys_rating(site):
    league, worker = site.league(settings=ROUGH), site.worker({"b": 100, "crasher": -5000})
    site.enter(league, "a"), site.enter(league, "b")
    worker.place(league)
    before = {row.name: row.elo for row in site.admin.leaderboard(league)}

    def crash(names, result):
        result.faults = ["crash: exit code 1" if name == "crasher" else None for name in names]

    worker.on_result = crash
    site.enter(league, "crasher")
    worker.place(league)

    after = {row.name: row.elo for row in site.admin.leaderboard(league) if row.status != "benched"}
    assert after == pytest.approx(before, abs=5)


@sqlite_only
@pytest.mark.parametrize("step", ["ladder.source._matchmaker", "ratings.fitting._next_snapshot"])
def test_a_league_whose_background_work_fails_does_not_stop_the_others(site, monkeypatch, step):
    module, name = f"matchyard_server.{step}".rsplit(".", 1)
    real = getattr(sys.modules[module], name)

    def fail_in_the_first(first, about, *rest):
        if (about.id if name == "_next_snapshot" else about.league_id) == 1:
            raise RuntimeError("broken")
        return real(first, about, *rest)

    monkeypatch.setattr(f"{module}.{name}", fail_in_the_first)
    for league in ("broken", "sound"):
        site.league(league, settings=ROUGH)
        site.enter(league, "a"), site.enter(league, "b")

    site.worker().place("sound")

    assert [site.admin.league(league).matches > 0 for league in ("broken", "sound")] == [False, True]
