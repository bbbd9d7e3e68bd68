from matchyard.wire.gates import GateDraft, GateRules


def test_a_long_gate_takes_turns_with_another_users_placing(house):
    house.place(old=0)
    house.worker.match_s = 0.05
    ann = house.site.user("ann")
    candidate = house.site.enter(house.league, "new", ann, candidate=True)
    rules = GateRules(against="old", elo=(-0.5, 0.5))  # Too close to be told apart in its games
    gate = ann.open_gate(house.league, GateDraft(entrant_id=candidate.id, rules=rules, max_games=40_000))
    house.worker.work_until(lambda: house.admin.gate(gate.id).games > 0)

    house.site.enter(house.league, "visitor", house.site.user("bob"))
    house.worker.work_until(lambda: house.admin.entrant(house.league, "visitor").games > 100)

    assert house.admin.gate(gate.id).state == "running"


def test_slow_builds_take_turns_with_another_users_matches(house):
    house.place(old=0)
    house.site.enter(house.league, "visitor", house.site.user("bob"))
    house.worker.run(house.worker.next_job())
    ann = house.site.user("ann")
    for number in range(20):
        house.site.enter(house.league, f"slow{number}", ann)

    builds = 0
    while house.admin.entrant(house.league, "visitor").games < 50:
        job = house.worker.next_job()
        report = house.worker.report(job)
        if job.type == "build":
            builds, report.seconds = builds + 1, 300
        house.worker.client.report_job(job.id, report)

    assert builds < 10
