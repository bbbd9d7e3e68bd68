from types import SimpleNamespace

import pytest

from matchyard.games.registry import find_game
from matchyard.wire.attacks import Attack
from matchyard.wire.bots import BotSpec
from matchyard.wire.work import AttackJob, Claim, Report, Rules
from matchyard_arena.arena import Arena
from matchyard_workers.jobs import JobRunner
from matchyard_workers.membership import Membership
from matchyard_workers.settings import WorkerSettings


class OneAttack:
    """Hands out an attack's slices as JSON, each with the state that the one before reported."""

    def __init__(self, game):
        version = find_game(game).rules_version
        self.rules = Rules(game=game, rules_version=version, referee=None, options={}, seats=2)
        self.reports = []

    def register_worker(self, draft):
        return SimpleNamespace(id=1)

    def claim_job(self, worker_id):
        state = self.reports[-1].attack.state if self.reports else None
        order, target = Attack(seed=1, budget=1500), BotSpec(builtin="builtin:random")
        job = AttackJob(id=1, rules=self.rules, target=target, attack=order, state=state, seconds=0)
        return Claim.model_validate_json(Claim(job=job).model_dump_json()).job

    def report_job(self, job_id, report):
        self.reports.append(Report.model_validate_json(report.model_dump_json()))


def test_each_slice_of_an_attack_can_go_to_a_new_worker(tmp_path):
    pytest.importorskip("torch")
    pytest.importorskip("pyspiel")
    server = OneAttack("openspiel:liars_dice")
    membership = Membership(WorkerSettings(url="unused", machine="m", worker_name="w"), [])
    membership.client = server
    membership.register()

    while not server.reports or server.reports[-1].attack.state:
        with Arena() as arena:
            JobRunner(arena, membership, tmp_path / "downloads").take_job()

    first, last = server.reports[0], server.reports[-1]
    assert 0 < first.attack.done < last.attack.done == 1500
    assert last.attack.test.score < 0.45
    assert last.results
