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
