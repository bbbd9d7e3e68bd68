import pytest

from matchyard.errors import ConflictError, ForbiddenError, InvalidInputError, MachineError
from matchyard.wire.leagues import LeagueChange, LeagueDraft, LeagueFork
from matchyard.wire.work import Failure, Report


def external_league(site, style="brutaltester", client=None, placed_elo=60):
    files = site.admin.upload_referee_files(b"an archive").sha256
    referee = {"command": {"style": style, "command": "./referee"}, "files": files}
    league = site.league(game=None, referee=referee, client=client, settings={"placed_elo": placed_elo})
    site.enter(league, "a"), site.enter(league, "b")
    return league


def test_a_new_league_has_sparring_partners_and_three_are_held_out(site):
    site.admin.create_league(LeagueDraft(name="spring", game="Seabed"))

    rows = site.admin.leaderboard("spring")

    assert len(rows) >= 5
    assert all(row.name.startswith("builtin:") for row in rows)
    assert sum(row.held_out for row in rows) == 3


def test_a_bad_league_is_refused_and_the_first_is_kept(site):
    first = site.admin.create_league(
        LeagueDraft(name="spring", game="halite", options={"size": "32"}, seats=4)
    )

    with pytest.raises(ConflictError, match="'spring' exists"):
        site.league("spring")
    for draft, cause in (
        ({"game": "chess"}, "seabed"),
        ({"game": "halite", "seats": 3}, "2 or 4"),
        ({"options": {"sise": 1}}, "sise"),
    ):
        with pytest.raises(InvalidInputError, match=cause):
            site.league("autumn", **draft)
    with pytest.raises(InvalidInputError, match="placed_elo"):
        site.admin.change_league("spring", LeagueChange(settings={"placed_elo": 0}))

    assert site.admin.leagues() == [first]
    assert first.options == {"size": 32}


def test_lists_come_in_pages(site):
    names = [site.league(f"league{number}") for number in range(5)]
    seen, cursor = [], {}

    while True:
        page = site.http.get("/leagues", params={"limit": 2, **cursor}).json()
        seen.append([league["name"] for league in page["items"]])
        if page["next"] is None:
            break
        cursor = {"cursor": page["next"]}

    assert seen == [names[:2], names[2:4], names[4:]]


def test_a_fork_enters_the_same_bots_under_new_rules_with_no_results(site):
    league, ann = (
        site.league(sparring=True, settings={"placing_games": 30, "exploit_cpu_s": 0}),
        site.user("ann"),
    )
    site.enter(league, "ppo@3", ann, tags=["wide"])
    worker = site.worker()
    worker.place(league)
    site.admin.change_league(league, LeagueChange(paused=True))

    fork = site.admin.fork_league(league, LeagueFork(name="summer", options={"setting": "hard"}))

    def facts(name):
        return [
            (one.name, one.owner, one.sha256, one.tags, one.held_out) for one in site.admin.entrants(name)
        ]

    assert (fork.options["setting"], fork.matches, facts("summer")) == ("hard", 0, facts(league))
    worker.place("summer")
    assert worker.jobs[-1].rules.options["setting"] == "hard"
    with pytest.raises(ForbiddenError):
        ann.fork_league(league, LeagueFork(name="mine"))


def test_only_an_admin_sets_a_referee(site):
    with pytest.raises(ForbiddenError, match="admin"):
        external_league(site, client=site.user("ann"))


def test_a_referee_that_keeps_failing_pauses_its_league_until_it_is_resumed(site):
    league, worker = external_league(site), site.worker()
    sound = worker.report
    failures = [Failure(cause="referee", message="It printed no result.", log="Traceback")] * 2
    worker.report = lambda job: (
        sound(job) if job.type == "build" else Report(worker_id=worker.id, seconds=0.1, failures=failures)
    )

    paused = worker.work_until(lambda: site.admin.league(league).paused)

    assert "It printed no result." in paused
    assert "Traceback" in site.admin.referee_log(league)
    assert site.admin.league(league).matches == 0
    with pytest.raises(MachineError, match="paused"):
        site.admin.wait_until_placed(league, site.admin.entrant(league, "b").id)
    worker.report = sound
    site.admin.change_league(league, LeagueChange(paused=False))
    worker.place(league)


def test_a_referee_that_fails_now_and_then_costs_just_those_rounds(site):
    league, worker = external_league(site), site.worker()
    sound = worker.report

    def flaky(job):
        report = sound(job)
        report.results = [one for one in report.results if one.round % 3 or one.players[0] == 0]
        report.failures = [Failure(cause="referee", message="It crashed.")] * (job.type == "play")
        return report

    worker.report = flaky
    worker.place(league)

    assert site.admin.league(league).paused is None
    assert {match.round % 3 for match in site.admin.matches(league)} == {1, 2}


def test_a_seat_that_wins_too_often_is_reported_and_twins_still_rate_equal(site):
    league, worker = external_league(site, placed_elo=20), site.worker()
    worker.performances = lambda names, seed: [worker.random.gauss(lead, 1) for lead in (1.5, 0)]

    worker.place(league)

    (notice,) = site.admin.league(league).notices
    assert notice.startswith("Seat 1 wins 8")
    assert all(abs(row.elo) < 25 for row in site.admin.leaderboard(league))


@pytest.mark.parametrize(
    ("style", "reported", "noticed"),
    [("brutaltester", None, False), ("brutaltester", 7, True), ("psyleague", None, True)],
)
def test_a_referee_that_does_not_use_its_seed_is_noticed(site, style, reported, noticed):
    league, worker = external_league(site, style, placed_elo=150), site.worker()
    worker.on_result = lambda names, result: result.facts.update(seed=reported or result.seed)

    worker.place(league)

    assert any("not treated as paired" in notice for notice in site.admin.league(league).notices) == noticed
