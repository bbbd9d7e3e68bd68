"""What one job costs the server as the number of workers grows: the figures of the sizing plan."""

import argparse
import tempfile
from collections import deque
from pathlib import Path

import orjson
import psutil
import psycopg

from benchmarks.intake import GAME, open_league
from benchmarks.placing import cpu_s, resident_mb
from benchmarks.report import report
from tests.postgres import Postgres
from tests.redis_server import Redis
from tests.yard import Yard

WORKERS_PER_MACHINE = 16
RESULTS_PER_JOB = 500
SILENT_WORKERS = {"MATCHYARD_HEARTBEAT_S": "3600", "MATCHYARD_LEASE_S": "3600"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, nargs="+", default=[16, 128, 1000])
    parser.add_argument("--jobs", type=int, default=200, help="to time at each size")
    arguments = parser.parse_args()
    print(f"Simulated workers that each hold a job of {RESULTS_PER_JOB} matches, on PostgreSQL and Redis")
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres, Redis() as redis:
        flags = ["--database", postgres.url, "--broker", redis.url]
        with Yard(Path(folder), *flags, command="server", env=SILENT_WORKERS) as yard:
            fleet = Fleet(yard)
            for size in arguments.workers:
                fleet.grow_to(size)
                measure(yard, postgres, fleet, arguments.jobs)


class Fleet:
    """Workers that take turns on one connection: the longest busy reports, and claims its next job."""

    def __init__(self, yard: Yard) -> None:
        self._wire, *others = open_league(yard, RESULTS_PER_JOB)
        for worker in others:
            yard.client.leave(worker.id)
        self.holding = deque([(self._wire.id, self._wire.claim(self._wire.id))])

    def grow_to(self, size: int) -> None:
        ids = []
        for number in range(len(self.holding), size):
            names = {"machine": f"machine-{number // WORKERS_PER_MACHINE}", "name": str(number)}
            draft = names | {"languages": [], "rules": {GAME.name: GAME.rules_version}}
            ids.append(self._wire.ask("POST", "/workers", orjson.dumps(draft))["id"])
        self.holding += ((worker_id, self._wire.claim(worker_id)) for worker_id in ids)

    def turn(self) -> None:
        worker_id, job = self.holding.popleft()
        self._wire.post(job["id"], self._wire.results_of(job))
        self.holding.append((worker_id, self._wire.claim(worker_id)))


def measure(yard: Yard, postgres: Postgres, fleet: Fleet, jobs: int) -> None:
    server, database = yard.children("matchyard_server"), psutil.Process(postgres.process.pid).children()
    server_before, database_before = cpu_s(server), cpu_s(database)
    bytes_before, matches_before = database_bytes(postgres), yard.client.league("bench").matches
    for _ in range(jobs):
        fleet.turn()
    label = f"With {len(fleet.holding):,} workers"
    report(f"{label}: the server's CPU for a job", 1000 * (cpu_s(server) - server_before) / jobs, "ms")
    report(f"{label}: PostgreSQL's CPU for a job", 1000 * (cpu_s(database) - database_before) / jobs, "ms")
    matches = yard.client.league("bench").matches - matches_before
    report(
        f"{label}: the database's growth for a match",
        (database_bytes(postgres) - bytes_before) / matches,
        "bytes",
    )
    report(f"{label}: the server's memory", resident_mb(server), "MB")


def database_bytes(postgres: Postgres) -> int:
    with psycopg.connect(postgres.url) as connection:
        return connection.execute("SELECT pg_database_size(current_database())").fetchone()[0]


if __name__ == "__main__":
    main()
