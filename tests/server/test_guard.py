import json

import numpy as np
import pytest

from matchyard.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError
from matchyard.stats.pairs import count_pairs
from matchyard.wire.entrants import Challenge, EntrantChange
from matchyard.wire.guard import OpponentQuery, PlayoffDraft, PlayoffView
from matchyard.wire.leagues import LeagueChange, LeagueFork
from matchyard.wire.runs import RunDraft
from matchyard_server.entrants.models import Entrant
from matchyard_server.entrants.service import note_change
from matchyard_server.guard.outsiders import load_relations, note_exploiter
from matchyard_server.guard.trials import games_for_trial, new_findings
from matchyard_server.guard.watch import keep_watch, owed_games
from matchyard_server.ratings.fitting import current_snapshot

from tests.server.conftest import sqlite_only
from tests.support import run_matchyard, wait_until

STEPS = range(100, 900, 100)
QUICK = {"placed_elo": 25}


def enter_run(site, league, run="ppo", steps=STEPS, client=None):
    return [site.enter(league, f"{run}@{step}", client, run=run, step=step) for step in steps]


def rising_worker(site, edges=(), **others):
    """Each checkpoint is 30 Elo above the last. `edges` adds Elo to one bot against another."""
    worker = site.worker({f"ppo@{step}": 0.3 * step for step in STEPS} | others)
    worker.match_s, plain, edges = 1e-4, worker.performances, dict(edges)

    def performances(names, seed):
        bonus = [max(edges.get((name, other), 0) for other in names) for name in names]
        return [score + extra for score, extra in zip(plain(names, seed), bonus, strict=True)]

    worker.performances = performances
    return worker


def settle(site, league, worker):
    worker.place(league)
    return worker.work_until(lambda: (report := site.admin.guard(league)).settled and report)


def kinds(report):
    return {finding.kind for finding in report.findings}


def test_a_rival_that_beats_only_late_checkpoints_is_named_and_the_safe_pick_is_earlier(site, monkeypatch):
    raised = []
    monkeypatch.setattr(
        "matchyard_server.guard.reviews.queue_message", lambda *call: raised.append(call[-1]())
    )
    league = site.league(settings=QUICK)
    for name in ("left", "right"):
        site.enter(league, name)
    enter_run(site, league)
    edges = {("rival", f"ppo@{step}"): 400 for step in STEPS[-3:]}
    worker = rising_worker(site, edges, left=100, right=160, rival=100)
    assert kinds(settle(site, league, worker)) == set()
    assert raised == []

    site.enter(league, "rival")
    report = settle(site, league, worker)

    [finding] = [one for one in report.findings if one.kind == "exploited"]
    assert (finding.run, finding.opponents, finding.since_step) == ("ppo", ["rival"], 600)
    assert "ppo@800" in finding.entrants
    assert finding.message.startswith("ppo's score against rival fell")
    assert report.runs[0].verdict.advice == "watch"
    assert len(finding.matches) == 3
    for link in finding.matches:
        match = site.http.get(f"/matches/{link.id}").json()
        assert match["ranks"][match["players"].index("rival")] == 1
    picked = site.admin.pick(league, "ppo")
    assert picked.by_worst_case.step <= 500
    record = site.admin.head_to_head(league, [picked.name, picked.by_mean.worst_opponent]).scores[0][1]
    assert picked.by_mean.worst_score == pytest.approx(record, abs=1e-3)
    wait_until(lambda: finding.key in [message["key"] for message in raised])
    assert [message["key"] for message in raised].count(finding.key) == 1

    raised.clear()
    site.restart()
    keep_watch(site.server, 1)
    assert finding.key in {one.key for one in site.admin.guard(league).findings}
    assert raised == []


@pytest.mark.parametrize("seats", [2, 4])
def test_each_checkpoint_meets_the_outsiders_and_its_own_past_and_then_nothing_is_owed(site, seats):
    league = site.league(seats=seats)
    for name in ("left", "right"):
        site.enter(league, name)
    enter_run(site, league)
    worker = rising_worker(site, left=100, right=160)

    report = settle(site, league, worker)

    table = site.admin.head_to_head(league, ["left", "right", *(f"ppo@{step}" for step in STEPS)])
    games = np.array(table.games)
    assert games[2:, :2].min() >= 79
    assert games[-1, 2:5].sum() >= 79
    assert report.runs[0].outsiders == ["left", "right"]
    assert kinds(report) == set()
    assert not list(owed_games(site.server, current_snapshot(site.server, 1)))


def outsiders_by_run(site, league):
    site.worker().work_until(lambda: all(one.status != "building" for one in site.admin.entrants(league)))
    return {run.name: run.outsiders for run in site.admin.guard(league).runs}


def test_a_lone_run_is_blind_until_its_owner_trains_an_independent_one(site):
    league = site.league(settings={"placed_elo": 60})
    enter_run(site, league, steps=STEPS[:2])
    site.enter(league, "packed", packed_from="ppo@100")
    worker = rising_worker(site)

    blind = settle(site, league, worker)
    enter_run(site, league, "second", [1, 2])
    seeing = settle(site, league, worker)

    assert [(one.kind, one.run) for one in blind.findings] == [("blind", "ppo")]
    assert "it has no outsider" in blind.findings[0].message
    assert {run.name: run.outsiders for run in seeing.runs} == {
        "ppo": ["second"],
        "second": ["ppo", "packed"],
    }
    assert seeing.findings == []


def test_runs_of_one_owner_are_no_outsiders_if_either_descends_from_or_trained_against_the_other(site):
    league = site.league()
    first, *_ = (enter_run(site, league, run, [1])[0] for run in ("base", "child", "sparred"))
    outsiders_by_run(site, league)

    site.admin.describe_run(league, RunDraft(name="child", parent="base@1"))
    site.admin.note_trained_against(league, "sparred", [first.id])

    assert outsiders_by_run(site, league) == {"base": [], "child": ["sparred"], "sparred": ["child"]}


def test_a_pick_without_a_run_is_the_best_of_all_the_users_runs(site):
    league, rival = site.league(settings={"placed_elo": 40}), site.user("rival")
    site.enter(league, "left")
    enter_run(site, league, steps=[100, 200])
    enter_run(site, league, "wide", [1, 2])
    enter_run(site, league, "theirs", [1], rival)
    settle(site, league, rising_worker(site, **{"wide@1": 300, "theirs@1": 600}))

    picked = site.admin.pick(league)

    assert (picked.run, picked.name, [one.name for one in picked.runners_up]) == (
        "wide",
        "wide@1",
        ["ppo@200"],
    )
    assert rival.pick(league).name == "theirs@1"


def test_the_sampler_offers_only_readable_entrants_and_what_it_serves_stops_being_an_outsider(site):
    league, trainer = site.league(settings={"placed_elo": 60}), site.user("trainer")
    site.enter(league, "secret")
    site.enter(league, "reserve", trainer, held_out=True)
    site.enter(league, "sparring", trainer)
    enter_run(site, league, steps=STEPS[:3], client=trainer)
    assert settle(site, league, rising_worker(site, sparring=300)).runs[0].outsiders == [
        "secret",
        "reserve",
        "sparring",
    ]

    own = trainer.sample_opponents(league, OpponentQuery(run="ppo", count=1000, own_only=True, seed=1))
    assert len(site.admin.guard(league).runs[0].outsiders) == 3
    hard = trainer.sample_opponents(league, OpponentQuery(run="ppo", count=1000, seed=1))
    nash = trainer.sample_opponents(league, OpponentQuery(run="ppo", weighting="nash"))

    assert {one.name for one in own} == {"ppo@100", "ppo@200", "ppo@300"}
    assert {one.name for one in hard} == {"sparring", "ppo@100", "ppo@200", "ppo@300"}
    assert hard[0].name == nash[0].name == "sparring"
    assert sum(one.weight for one in hard) == pytest.approx(1)
    assert (
        trainer.download_opponent(hard[0], site.settings.data.parent / "opponents").read_bytes()
        == b"sparring"
    )
    assert site.admin.guard(league).runs[0].outsiders == ["secret", "reserve"]
    trainer.note_trained_against(league, "ppo", [site.admin.entrant(league, "secret").id])
    assert site.admin.guard(league).runs[0].outsiders == ["reserve"]
    with pytest.raises(NotFoundError, match="no entrant with the id 999"):
        trainer.note_trained_against(league, "ppo", [999])
    with pytest.raises(ForbiddenError):
        site.user("stranger").sample_opponents(league, OpponentQuery(run="ppo"))


def test_a_playoff_finds_the_best_checkpoint_on_fresh_unrated_games_within_its_budget(site):
    league = site.league(settings={"placed_elo": 60})
    site.enter(league, "left")
    enter_run(site, league)
    worker = rising_worker(site, left=150)
    settle(site, league, worker)
    rated = site.admin.league(league).matches
    worker.elo["ppo@400"] = 600  # The ladder's games cannot know of this.

    draft = PlayoffDraft(run="ppo", budget=1500)
    path = f"/leagues/{league}/playoffs"
    path += f"/{site.admin.call(PlayoffView, 'POST', path, body=draft).id}"
    playoff = worker.work_until(lambda: (view := site.admin.call(PlayoffView, "GET", path)).done and view)

    assert playoff.pick.name == "ppo@400"
    assert 1400 < playoff.played == playoff.planned <= 1500
    assert playoff.pick.by_mean.fresh_games > 400
    assert site.admin.league(league).matches == rated
    plain = site.admin.pick(league, "ppo")
    assert plain.name == "ppo@400"
    assert "--budget" not in " ".join(plain.reasons)
    worker.elo["ppo@900"] = 900
    enter_run(site, league, steps=[900])
    settle(site, league, worker)
    assert site.admin.pick(league, "ppo").name == "ppo@900"
    with pytest.raises(InvalidInputError, match="too small"):
        site.admin.pick(league, "ppo", budget=3)


def test_a_voided_workers_playoff_no_longer_decides_the_pick(site):
    league = site.league(settings={"placed_elo": 80})
    site.enter(league, "left")
    enter_run(site, league, steps=STEPS[:3])
    honest = rising_worker(site, left=50)
    settle(site, league, honest)
    honest.client.leave(honest.id)
    faulty = site.worker({"ppo@100": 900})
    site.admin.call(
        PlayoffView, "POST", f"/leagues/{league}/playoffs", body=PlayoffDraft(run="ppo", budget=200)
    )
    faulty.work_until(lambda: site.admin.pick(league, "ppo").by_mean.fresh_games)

    site.admin.void_worker(faulty.id)

    assert site.admin.pick(league, "ppo").by_mean.fresh_games == 0


@sqlite_only
def test_a_pick_answers_at_once_and_names_the_checkpoints_that_it_left_out(site):
    league = site.league(settings={"placed_elo": 80})
    site.enter(league, "left")
    enter_run(site, league, steps=[100])
    settle(site, league, rising_worker(site))
    enter_run(site, league, steps=[800])  # The worker is there, but takes no more jobs.

    shown = run_matchyard("pick", "--league", league, env=site.env).stdout

    assert shown.startswith("Submit ppo@100.")
    assert "Not placed yet, so the pick may change: ppo@800." in shown


def test_a_retired_checkpoint_is_not_picked(site):
    league = site.league(settings={"placed_elo": 60})
    site.enter(league, "left")
    enter_run(site, league, steps=[100, 800])
    settle(site, league, rising_worker(site, left=100))
    assert site.admin.pick(league, "ppo").name == "ppo@800"

    site.admin.change_entrant(site.admin.entrant(league, "ppo@800").id, EntrantChange(retired=True))

    assert site.admin.pick(league, "ppo").name == "ppo@100"


def test_the_sampler_does_not_take_a_retired_checkpoint_for_the_learner(site):
    league = site.league(settings={"placed_elo": 60})
    *_, abandoned = enter_run(site, league, steps=[100, 800, 900])
    settle(site, league, rising_worker(site, **{"ppo@900": -600}))

    site.admin.change_entrant(abandoned.id, EntrantChange(retired=True))

    drawn = site.admin.sample_opponents(league, OpponentQuery(run="ppo", count=1000, seed=0))
    assert {one.name: one.score > 0.6 for one in drawn} == {"ppo@100": True, "ppo@800": False}
    with pytest.raises(ConflictError, match="retired"):
        site.admin.challenge(abandoned.id, Challenge(opponent="ppo@100", rounds=1))


def test_a_pick_with_a_budget_ends_when_its_league_is_paused(site):
    league = site.league(settings={"placed_elo": 60})
    site.enter(league, "left")
    enter_run(site, league, steps=[100, 200])
    settle(site, league, rising_worker(site, left=100))

    with pytest.raises(ConflictError, match="paused"):
        site.admin.pick(
            league, "ppo", 1000, lambda _: site.admin.change_league(league, LeagueChange(paused=True))
        )


def test_a_thinned_checkpoint_meets_its_exploiter(site):
    league = site.league(settings={"placed_elo": 60})
    target, exploiter, _ = (site.enter(league, name) for name in ("target", "exploiter", "left"))
    worker = rising_worker(site)
    settle(site, league, worker)
    before = site.admin.head_to_head(league, ["target", "exploiter"]).games[0][1]

    with site.server.writing() as db:
        db.get_one(Entrant, target.id).thinned = True
        note_change(site.server, db, db.get_one(Entrant, target.id))
        note_exploiter(site.server, db, *(db.get_one(Entrant, one.id) for one in (exploiter, target)))
    settle(site, league, worker)

    assert before < 200 <= site.admin.head_to_head(league, ["target", "exploiter"]).games[0][1]


def test_a_pick_says_whom_its_worst_case_leaves_out(site):
    league = site.league(settings={"placed_elo": 60})
    for name in ("left", "giant"):
        site.enter(league, name)
    enter_run(site, league, steps=[100, 800])
    settle(site, league, rising_worker(site, left=100, giant=3000))

    pick = site.admin.pick(league, "ppo")

    assert pick.by_worst_case.worst_opponent == "left"
    assert any("The worst case leaves out giant" in reason for reason in pick.reasons)


def test_an_exploiter_of_a_lone_bot_is_tested_and_reported(site):
    league = site.league(settings=QUICK)
    entrants = {name: site.enter(league, name) for name in ("left", "right", "target", "exploiter")}
    with site.server.writing() as db:
        note_exploiter(
            site.server, db, *(db.get_one(Entrant, entrants[name].id) for name in ("exploiter", "target"))
        )

    report = settle(site, league, rising_worker(site, {("exploiter", "target"): 200}))

    [finding] = [one for one in report.findings if one.kind == "exploited"]
    assert finding.entrants == ["target", "exploiter"]


def test_a_trial_shows_the_cycle_that_a_candidate_would_close(site):
    league = site.league(settings=QUICK)
    rock, paper = (site.enter(league, name).id for name in ("rock", "paper"))
    scissors = site.enter(league, "scissors", candidate=True).id
    worker = rising_worker(site, {("paper", "rock"): 200})
    settle(site, league, worker)
    worker.work_until(lambda: site.admin.entrant(league, "scissors").status != "building")
    snapshot = current_snapshot(site.server, 1)

    def trial(*wins):
        players = [pair for winner, loser in wins for pair in [(winner, loser)] * 75 + [(loser, winner)] * 25]
        return new_findings(site.server, snapshot, scissors, count_pairs(players, [(1, 2)] * len(players)))

    assert set(games_for_trial(site.server, snapshot, scissors)) == {rock, paper}
    assert [one.kind for one in trial((scissors, paper), (rock, scissors))] == ["cycle"]
    assert trial((scissors, paper), (scissors, rock)) == []
    assert site.admin.guard(league).findings == []


def test_old_checkpoints_of_a_long_run_leave_play_but_keep_their_ratings(site, monkeypatch):
    monkeypatch.setattr("matchyard.stats.guard.evidence.KEPT_PER_DOUBLING", 2)
    league = site.league(settings={"placed_elo": 60})
    entrants = enter_run(site, league)

    settle(site, league, rising_worker(site))

    entries = current_snapshot(site.server, 1).entrants
    assert [entries[one.id].thinned for one in entrants] == [False, True, False, True] + [False] * 4
    assert all(row.games for row in site.admin.leaderboard(league))
    assert len(site.admin.leaderboard(league)) == len(STEPS)


def test_an_unknown_run_is_refused_with_the_names_of_those_there_are(site):
    league = site.league()
    enter_run(site, league, steps=[1])
    site.worker().place(league)

    with pytest.raises(NotFoundError, match="Its runs are: ppo"):
        site.admin.guard(league, "dqn")
    with pytest.raises(NotFoundError, match="has played a match yet"):
        site.admin.pick(league, "ppo")
    assert site.admin.curves(league, "ppo").steps == []
    printed = json.loads(run_matchyard("guard", "--league", league, "--json", env=site.env).stdout)
    assert [(one["kind"], one["entrants"]) for one in printed["findings"]] == [("blind", ["ppo@1"])]


def test_a_run_that_is_still_being_built_is_unsettled_and_not_unknown(site):
    league = site.league()
    enter_run(site, league, steps=[1])

    report = site.admin.guard(league, "ppo")

    assert (report.findings, report.settled) == ([], False)
    with pytest.raises(NotFoundError, match="still being built"):
        site.admin.pick(league, "ppo")


def outsiders_once_built(site, league):
    return outsiders_by_run(site, league)["ppo"]


def test_a_copy_of_a_checkpoint_is_no_outsider_whether_recognised_or_declared_later(site):
    league = site.league()
    enter_run(site, league, steps=[1])
    site.enter(league, "final", content=b"ppo@1")
    site.enter(league, "packed")
    assert outsiders_once_built(site, league) == ["packed"]

    site.enter(league, "packed", packed_from="ppo@1")

    assert outsiders_once_built(site, league) == []


def test_a_training_opponent_is_no_outsider_in_a_fork_either(site):
    league = site.league()
    enter_run(site, league, steps=[1])
    sparring, _ = (site.enter(league, name) for name in ("sparring", "reserve"))
    site.admin.note_trained_against(league, "ppo", [sparring.id])

    site.admin.fork_league(league, LeagueFork(name="summer"))

    assert outsiders_once_built(site, "summer") == ["reserve"]


def test_a_packed_copy_stands_for_its_run_in_a_fork_and_as_a_training_opponent(site):
    league, rival = site.league(), site.user("rival")
    enter_run(site, league, steps=[1])
    site.enter(league, "ppo@2", candidate=True)
    site.enter(league, "mine", packed_from="ppo@2")
    site.enter(league, "other@1", rival)
    theirs = site.enter(league, "theirs", rival, packed_from="other@1")
    site.enter(league, "reserve")
    site.admin.note_trained_against(league, "ppo", [theirs.id])

    site.admin.fork_league(league, LeagueFork(name="summer"))

    site.worker().place("summer")
    assert site.admin.guard("summer", "ppo").runs[0].outsiders == ["reserve"]


def test_a_bot_that_its_owner_later_uploads_as_a_checkpoint_is_no_outsider(site):
    league = site.league()
    site.enter(league, "mine", content=b"one")
    site.enter(league, "theirs", site.user("rival"), content=b"two")
    site.enter(league, "ppo@1", content=b"one")
    site.enter(league, "ppo@2", content=b"two")

    assert outsiders_once_built(site, league) == ["theirs"]


def test_an_exploiter_keeps_its_target_in_a_fork(site):
    league = site.league()
    names = ("exploiter", "target")
    ids = [site.enter(league, name).id for name in names]
    with site.server.writing() as db:
        note_exploiter(site.server, db, *(db.get_one(Entrant, one) for one in ids))

    site.admin.fork_league(league, LeagueFork(name="summer"))

    copies = tuple(site.admin.entrant("summer", name).id for name in names)
    with site.server.reading() as db:
        assert load_relations(db, db.get_one(Entrant, copies[0]).league_id).exploiters == [copies]
