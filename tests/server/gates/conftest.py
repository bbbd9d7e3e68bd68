import pytest

from matchyard.wire.gates import GateDraft, GateRules, GateState


class Gatehouse:
    """A league with one simulated worker. Bots are known by name, and `worker.elo` holds their strengths."""

    def __init__(self, site, placed_elo=60, **league):
        self.site, self.admin = site, site.admin
        self.league = site.league(settings={"placed_elo": placed_elo, "exploit_cpu_s": 0}, **league)
        self.worker = site.worker()

    def place(self, **strengths):
        self.worker.elo |= strengths
        for name in strengths:
            self.site.enter(self.league, name)
        self.worker.place(self.league)

    def open(self, name, strength=None, client=None, content=None, budget=None, **rules):
        if strength is not None:
            self.worker.elo[name] = strength
        entrant = self.site.enter(self.league, name, client, content, candidate=True)
        draft = GateDraft(entrant_id=entrant.id, rules=GateRules(**rules), **budget or {})
        return (client or self.admin).open_gate(self.league, draft)

    def finish(self, gate):
        self.worker.work_until(lambda: self.admin.gate(gate.id).state != GateState.RUNNING)
        return self.admin.gate(gate.id)

    def gate(self, name, strength=None, **options):
        return self.finish(self.open(name, strength, **options))

    def next_round_jobs(self, count):
        """Claim play jobs, each as a worker of its own, and report none of them."""
        jobs = []
        while len(jobs) < count:
            worker = self.site.worker(self.worker.elo)
            worker.performances = self.worker.performances
            while (job := worker.next_job()).type == "build":
                worker.run(job)
            jobs.append((worker, job))
        return jobs

    def listed(self):
        return {row.name: row for row in self.admin.leaderboard(self.league)}

    def fix_winners(self, beats):
        """Make the first of each pair in `beats` always win against the second. Others always draw."""
        self.worker.performances = lambda names, seed: [
            sum((name, other) in beats for other in names) for name in names
        ]


@pytest.fixture
def house(site):
    return Gatehouse(site)
