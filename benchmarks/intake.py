"""How fast one server takes in results from simulated workers, while its leaderboard is being read."""

import argparse
import http.client
import random
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from matchyard.client.entrants import Upload
from matchyard.games.registry import find_game
from matchyard.wire.common import API_PREFIX
from matchyard.wire.leagues import LeagueChange, LeagueDraft, LeagueSettings

from benchmarks.placing import cpu_s, resident_mb
from benchmarks.report import report
from tests.postgres import Postgres
from tests.support import wait_until
from tests.yard import Yard

GAME = find_game("seabed")
ENTRANTS = 100
CONNECTIONS = 16
READ_EVERY_S = 0.1
MEMORY_READINGS = 10
WAIT_FOR_WORK_S = 0.05  # A real worker would be woken by the broker
ENDLESS = LeagueSettings(placed_elo=0.01, placing_games=10**9, placing_cpu_s=1e12)
BEHAVIOURS = [[[random.random() * 100 for _ in GAME.behaviour_names] for _ in range(2)] for _ in range(997)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="of each sustained run; 1800 shows memory")
    parser.add_argument("--postgresql", action="store_true")
    arguments = parser.parse_args()
    print(
        f"Simulated workers and {ENTRANTS} entrants, on {'PostgreSQL' if arguments.postgresql else 'SQLite'}"
    )
    for size, posts in ((500, 600), (1, 2000)):
        with ExitStack() as stack:
            flags = (
                ["--database", stack.enter_context(Postgres(durable=True)).url]
                if arguments.postgresql
                else []
            )
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            # The simulated workers send no heartbeats.
            patient = {"MATCHYARD_HEARTBEAT_S": "3600", "MATCHYARD_LEASE_S": "3600"}
            yard = stack.enter_context(Yard(folder, *flags, command="server", env=patient))
            workers = open_league(yard, size)
            sustain(yard, workers, size, arguments.seconds if size > 1 else min(arguments.seconds, 10))
            take_backlog(yard, workers, size, posts)


class Wire:
    """Bare HTTP, so that the simulation leaves the processor to the server."""

    def __init__(self, yard: Yard) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", yard.port)
        self._headers = {"Authorization": f"Bearer {yard.token}", "Content-Type": "application/json"}

    def ask(self, method: str, path: str, body: bytes | None = None) -> Any:
        self._connection.request(method, API_PREFIX + path, body, self._headers)
        response = self._connection.getresponse()
        answer = orjson.loads(response.read())
        assert response.status < 300, answer
        return answer


class Worker(Wire):
    def __init__(self, yard: Yard, size: int) -> None:
        super().__init__(yard)
        self.size = size
        self.id = self.register()

    def register(self) -> int:
        names = {"machine": "simulator", "name": str(random.random())}
        draft = names | {"languages": [], "rules": {GAME.name: GAME.rules_version}}
        return self.ask("POST", "/workers", orjson.dumps(draft))["id"]

    def claim(self, worker_id: int, reporting: int = 0) -> dict[str, Any]:
        def ask() -> Any:
            return self.ask("POST", f"/workers/{worker_id}/claim?reporting={reporting}")["job"]

        return wait_until(ask, interval=WAIT_FOR_WORK_S)

    def work(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            self.do_job()

    def do_job(self) -> None:
        job = self.claim(self.id)
        self.post(job["id"], self.results_of(job))

    def post(self, job_id: int, body: bytes) -> None:
        assert self.ask("POST", f"/jobs/{job_id}/report", body)["accepted"]

    def results_of(self, job: dict[str, Any]) -> bytes:
        """As many as the post is to hold. The time that it gives keeps jobs a little larger than that."""
        if job["type"] == "build":
            return orjson.dumps({"worker_id": self.id, "seconds": 0.01, "kind": "onnx_policy"})
        fixtures = (
            (seed, players, number)
            for rounds in job["rounds"]
            for number, seed in enumerate(rounds["seeds"], rounds["first"])
            for players in (rounds["players"], rounds["players"][::-1])
        )
        results = [
            {
                "seed": seed,
                "players": players,
                "round": number,
                "scores": [57.0, 42.0] if (won := random.random() < 0.5) else [42.0, 57.0],
                "ranks": [1, 2] if won else [2, 1],
                "turns": seed % 200,
                "faults": [None, None],
                "facts": {"monsters": seed % 4},
                "behaviour": BEHAVIOURS[seed % len(BEHAVIOURS)],
            }
            for seed, players, number in islice(fixtures, self.size)
        ]
        seconds = sum(2 * len(rounds["seeds"]) for rounds in job["rounds"]) / (1.2 * self.size)
        return orjson.dumps({"worker_id": self.id, "seconds": seconds, "results": results})


def open_league(yard: Yard, size: int) -> list[Worker]:
    client = yard.client
    client.create_league(LeagueDraft(name="bench", game=GAME.name, sparring=False, settings=ENDLESS))
    for number in range(ENTRANTS):
        client.submit("bench", Upload(f"bot{number}.onnx", str(number).encode()))
    # First the builds and full posts, until everyone is rated; then enough for the costs to be learnt.
    first = Worker(yard, 500)
    for post_size, jobs in ((500, 4 * ENTRANTS), (size, 2 * ENTRANTS)):
        first.size = post_size
        for _ in range(jobs):
            first.do_job()
    return [first, *(Worker(yard, size) for _ in range(CONNECTIONS - 1))]


def sustain(yard: Yard, workers: list[Worker], size: int, seconds: float) -> None:
    """The whole cycle: the server also plans each job, queues it and answers its claim."""
    server, memory = yard.children("matchyard_server"), []
    with (
        measuring(yard, f"Planning, claiming and posting {size} at a time"),
        ThreadPoolExecutor(CONNECTIONS) as pool,
    ):
        deadline = time.monotonic() + seconds
        running = [pool.submit(worker.work, lambda: time.monotonic() > deadline) for worker in workers]
        for _ in range(MEMORY_READINGS):
            time.sleep(seconds / MEMORY_READINGS)
            memory.append(resident_mb(server))
        for future in running:
            future.result()
    print(f"    the server's MB, every {seconds / MEMORY_READINGS:.0f} s:", *map(round, memory), flush=True)


def take_backlog(yard: Yard, workers: list[Worker], size: int, posts: int) -> None:
    """Intake alone: many workers hold the two jobs that each is dealt, and then all report."""
    wire, jobs = workers[0], []
    for worker_id in [wire.register() for _ in range(posts // 2)]:
        jobs += [first := wire.claim(worker_id), wire.claim(worker_id, first["id"])]
    bodies = [(job["id"], wire.results_of(job)) for job in jobs]
    yard.client.change_league("bench", LeagueChange(paused=True))

    def post_all(reports: Iterator[tuple[int, bytes]], wire: Worker) -> None:
        for job_id, body in reports:
            wire.post(job_id, body)

    with (
        measuring(yard, f"Posting {size} at a time", 50_000 if size > 1 else 500),
        ThreadPoolExecutor(CONNECTIONS) as pool,
    ):
        list(pool.map(partial(post_all, iter(bodies)), [Worker(yard, size) for _ in workers]))


@contextmanager
def measuring(yard: Yard, label: str, target: float | None = None) -> Iterator[None]:
    wire, server, latencies, stop = Wire(yard), yard.children("matchyard_server"), [], threading.Event()

    def read_leaderboard() -> None:
        while not stop.wait(READ_EVERY_S):
            asked = time.perf_counter()
            wire.ask("GET", "/leagues/bench/leaderboard")
            latencies.append(time.perf_counter() - asked)

    reader = threading.Thread(target=read_leaderboard, daemon=True)
    before, cpu_before, started = yard.client.league("bench").matches, cpu_s(server), time.perf_counter()
    reader.start()
    yield
    seconds, cpu = time.perf_counter() - started, cpu_s(server) - cpu_before
    stop.set()
    reader.join()
    results = yard.client.league("bench").matches - before
    report(label, results / seconds, "results/s", at_least=target)
    report("  for each second of the server's CPU", results / cpu, "results")
    slow_ms = 1000 * statistics.quantiles(latencies, n=20, method="inclusive")[-1]
    report("  the leaderboard meanwhile, 95th percentile", slow_ms, "ms", at_most=100)


if __name__ == "__main__":
    main()
