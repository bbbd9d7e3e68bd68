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
