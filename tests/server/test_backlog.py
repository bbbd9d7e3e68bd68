import pytest

from matchyard.errors import ForbiddenError
from matchyard.wire.leagues import LeagueChange


def test_the_newest_of_many_checkpoints_is_placed_before_the_rest_are_built(site):
    league = site.league(sparring=True, settings={"placed_elo": 80, "exploit_cpu_s": 0})
    worker = site.worker()
    worker.place(league)
    site.admin.change_league(league, LeagueChange(paused=True))
    for step in range(16):
        site.enter(league, f"ppo@{step}")
    worker.jobs.clear()

    site.admin.change_league(league, LeagueChange(paused=False))

    worker.work_until(lambda: site.admin.entrant(league, "ppo@15").status == "placed")
    assert sum(job.type == "build" for job in worker.jobs) < 10
    worker.place(league)
    assert sum(job.type == "build" for job in worker.jobs) == 16
    assert {entrant.status for entrant in site.admin.entrants(league, "ppo")} == {"placed"}


def test_a_backlog_that_its_owner_waits_for_is_built_before_it_is_placed(site):
    league = site.league(sparring=True)
    for step in range(12):
        site.enter(league, f"ppo@{step}")
    with pytest.raises(ForbiddenError):
        site.user("ann").hurry_builds(league, "ppo")

    site.admin.hurry_builds(league, "ppo")

    worker = site.worker()
    worker.work_until(lambda: all(one.kind for one in site.admin.entrants(league, "ppo")))
    assert [job.type for job in worker.jobs].count("build") == 12 > len(worker.jobs) / 2
