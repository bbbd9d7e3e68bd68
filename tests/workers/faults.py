"""Kills a yard's processes at random while it works, and then audits what it kept."""

import random
import socket
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import psutil
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from matchyard.client.entrants import Upload
from matchyard.errors import MachineError
from matchyard.stats.pairs import count_pairs
from matchyard.stats.ratings import fit_ratings
from matchyard.wire.entrants import Challenge, EntrantDraft
from matchyard.wire.leagues import LeagueChange
from matchyard_arena.languages import installed_languages

from tests.postgres import Postgres
from tests.redis_server import Redis
from tests.server.simulated import SimulatedWorker
from tests.support import wait_until
from tests.workers.conftest import NEVER_JUMPS, QUICK_START, small_league
from tests.yard import Yard, still_running

SETTINGS = QUICK_START | {"MATCHYARD_JOB_S": "0.1"}
RIVALS = ("builtin:hover", "builtin:hover:margin=30")

patiently = retry(
    retry=retry_if_exception_type(MachineError),
    wait=wait_fixed(0.1),
    stop=stop_after_delay(120),
    reraise=True,
)


@dataclass
class Audit:
    kills: Counter
    matches: int
    resent_reports: int
    lost_uploads: int
    miscounted_matches: int  # Stored twice, missing from a challenge, or counted otherwise than stored
    rating_error: float  # The most that a mu differs from a fit to the match log
    processes_left: int


def run_with_faults(folder, several_machines, kills, matches, seed=0):
    with ExitStack() as stack:
        services, flags = {}, []
        if several_machines:
            services = {"redis": stack.enter_context(Redis()), "postgres": stack.enter_context(Postgres())}
            flags = ["--broker", services["redis"].url, "--database", services["postgres"].url]
        yard = stack.enter_context(Yard(folder, *flags, workers=2, env=SETTINGS))
        storm = Storm(yard, services, random.Random(seed))
        storm.rage(kills, matches)
        return storm.audit()


class Storm:
    def __init__(self, yard, services, chance):
        self.yard, self.client, self.services, self.chance = yard, yard.client, services, chance
        self.league = small_league(self.client, placing_games=8)
        self.rivals = [self.client.submit(self.league, bot) for bot in RIVALS]
        self.uploads, self.seen, self.kills = {}, set(), Counter()
        self.challenged = self.resent = 0
        self.late = None

    def rage(self, kills, matches):
        kinds = ["worker", "server", *self.services]
        victims = [kinds[number % len(kinds)] for number in range(kills)]
        self.chance.shuffle(victims)
        for number, victim in enumerate(victims):
            played = self.matches()
            self.challenge(rounds=-(-matches // (2 * kills)))
            self.upload(f"bot{number}")
            self.meddle()
            wait_until(lambda: self.matches() > played)  # noqa: B023
            time.sleep(self.chance.uniform(0, 0.1))
            self.kill(victim)

    @patiently
    def matches(self):
        return self.client.league(self.league).matches

    def challenge(self, rounds):
        """Asking twice would double it, so it waits for a server that can write."""
        patiently(self.client.change_league)(self.league, LeagueChange())
        self.client.challenge(self.rivals[0].id, Challenge(opponent=self.rivals[1].name, rounds=rounds))
        self.challenged += 2 * rounds

    @patiently
    def upload(self, name):
        upload = Upload(NEVER_JUMPS.filename, NEVER_JUMPS.content + f"# {name}\n".encode())
        self.uploads[self.client.submit(self.league, upload, EntrantDraft(name=name)).id] = upload.content

    def meddle(self):
        """Play a job as a third worker, hand it back, and send its results twice after the next kill."""
        if self.late:
            self.client.report_job(*self.late)
            assert not self.client.report_job(*self.late).accepted
            self.resent += 1
        worker = SimulatedWorker(
            self.client, machine=socket.gethostname(), name="late", languages=installed_languages()
        )
        job = self.client.claim_job(worker.id)
        self.late = (job.id, worker.report(job)) if job and job.type == "play" else None
        self.client.leave(worker.id)

    def kill(self, victim):
        self.seen.update(self.yard.family())
        if service := self.services.get(victim):
            process = psutil.Process(service.process.pid)
            for part in [process, *process.children()]:
                with suppress(psutil.NoSuchProcess):
                    part.kill()
            service.process.wait()
            service.start()
        else:
            module = "matchyard_workers" if victim == "worker" else "matchyard_server"
            process = self.chance.choice(wait_until(lambda: self.yard.children(module)))
            process.kill()
            wait_until(lambda: not still_running([process]))
        self.kills[victim] += 1

    def audit(self):
        wait_until(patiently(self._is_done), timeout=1200, interval=0.2)
        log, board = list(self.client.matches(self.league)), self.client.leaderboard(self.league)
        miscounted = (
            len(log)
            - len({(match.seed, *match.entrants) for match in log})
            + abs(self.challenged - sum(match.kind == "challenge" for match in log))
            + abs(self.matches() - len(log))
            + abs(sum(row.games for row in board) - 2 * len(log))
        )
        pairs = count_pairs([match.entrants for match in log], [match.ranks for match in log])
        ratings = fit_ratings(pairs, [row.id for row in board])
        copy = self.yard.log.with_name("copy")
        kept = [
            self.client.download_entrant(one, copy).read_bytes() == content
            for one, content in self.uploads.items()
        ]
        self.seen.update(self.yard.family())
        self.yard.stop()
        return Audit(
            kills=self.kills,
            matches=len(log),
            resent_reports=self.resent,
            lost_uploads=kept.count(False) + len(self.uploads.keys() - {row.id for row in board}),
            miscounted_matches=miscounted,
            rating_error=max(abs(row.mu - ratings.mu[ratings.index(row.id)]) for row in board),
            processes_left=len(still_running(self.seen)),
        )

    def _is_done(self):
        if any(entrant.status != "placed" for entrant in self.client.entrants(self.league)):
            return False
        self.client.wait_until_settled(self.league)
        status = self.client.status()
        return not (status.queued_jobs or status.running_jobs)
