"""A worker that speaks the real protocol, and draws its results from known strengths instead of playing."""

import random
import time
from itertools import count

from matchyard.games.registry import find_game, game_names
from matchyard.results import MatchResult
from matchyard.wire.bots import BotKind
from matchyard.wire.work import Report, WorkerDraft

ELO_PER_DEVIATION = 196.0  # A performance with this spread gives about logistic Elo's scores
_names = count(1)


class SimulatedWorker:
    """A bot is known by its file's name without the suffix, or by its `builtin:...` text.

    `elo` gives strengths by that name (0 if absent). For more than that, replace `performances`, or set
    `on_result` to change each result in place.
    """

    def __init__(self, client, elo=None, machine="simulator", name=None, languages=("c", "python"), seed=0):
        self.client, self.elo, self.random = client, dict(elo or {}), random.Random(seed)
        self.draft = WorkerDraft(
            machine=machine,
            name=name or f"worker-{next(_names)}",
            languages=list(languages),
            rules={game: find_game(game).rules_version for game in game_names()},
        )
        self.match_s = 0.002  # What it says that a match took
        self.built_as = {"kind": BotKind.ONNX_POLICY}
        self.on_result = lambda names, result: None
        self.jobs = []  # All that it has run
        self.register()

    def register(self):
        self.id = self.client.register_worker(self.draft).id

    def work_until(self, condition, timeout=120):
        """Run jobs, and return the first true value of `condition()`."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert time.monotonic() < deadline, f"still not true after {timeout} s and {len(self.jobs)} jobs"
            if job := self.client.claim_job(self.id):
                self.run(job)
            else:
                time.sleep(0.01)
        return value

    def place(self, league):
        """Run jobs until nobody in the league is waiting to be built or placed."""

        def is_over():
            entrants = self.client.entrants(league)
            playing = [
                one.status for one in entrants if one.status in ("placing", "placed") and not one.retired
            ]
            return all(one.status != "building" for one in entrants) and (
                len(playing) < 2 or "placing" not in playing
            )

        self.work_until(is_over)

    def next_job(self, timeout=120):
        deadline = time.monotonic() + timeout
        while not (job := self.client.claim_job(self.id)):
            assert time.monotonic() < deadline, "no job came"
            time.sleep(0.01)
        return job

    def run(self, job):
        self.jobs.append(job)
        return self.client.report_job(job.id, self.report(job))

    def report(self, job):
        if job.type == "build":
            return Report(worker_id=self.id, seconds=0.01, log="built", **self.built_as)
        names = [name_of(bot) for bot in job.bots]
        results = [self._play([names[player] for player in one.players], one) for one in job.fixtures()]
        return Report(worker_id=self.id, seconds=self.match_s * len(results), results=results)

    def performances(self, names, seed):
        """By seat. The highest wins."""
        return [self.random.gauss(self.elo.get(name, 0), ELO_PER_DEVIATION) for name in names]

    def _play(self, names, fixture):
        scores = self.performances(names, fixture.seed)
        ranks = [1 + sum(other > score for other in scores) for score in scores]
        result = MatchResult(
            fixture.seed, fixture.players, fixture.round, scores, ranks, 10, [None] * len(names)
        )
        self.on_result(names, result)
        return result


def name_of(bot):
    return bot.builtin or bot.upload.filename.rpartition(".")[0]
