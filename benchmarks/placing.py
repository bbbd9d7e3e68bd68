"""The headline: from the upload of a checkpoint to its place in a league of 100. Also the idle cost."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from matchyard.client import Client
from matchyard.client.entrants import Upload
from matchyard.games.registry import find_game
from matchyard.networks.initial import initial_policy
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.leagues import LeagueChange, LeagueDraft, LeagueSettings

from benchmarks.report import report
from tests.support import wait_until
from tests.yard import Yard

LEAGUE = "bench"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entrants", type=int, default=100)
    parser.add_argument("--field-elo", type=float, default=80, help="how closely the others are placed")
    parser.add_argument("--checkpoints", type=int, default=5)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--idle-s", type=float, default=20)
    arguments = parser.parse_args()
    print(f"A 156k Seabed checkpoint joins {arguments.entrants} entrants, with {arguments.workers} workers")
    with tempfile.TemporaryDirectory() as folder, Yard(Path(folder), workers=arguments.workers) as yard:
        fill_league(yard.client, arguments.entrants, arguments.field_elo)
        time_placing(yard, arguments.checkpoints)
        measure_idling(yard, arguments.idle_s)


def fill_league(client: Client, entrants: int, field_elo: float) -> None:
    """The sparring partners, and untrained networks: a newcomer finds some of those near its strength."""
    client.create_league(
        LeagueDraft(
            name=LEAGUE, game="seabed", settings=LeagueSettings(placed_elo=field_elo, exploit_cpu_s=0)
        )
    )
    missing = entrants - len(client.entrants(LEAGUE))
    for entrant in [client.submit(LEAGUE, network(seed)) for seed in range(missing)]:
        client.wait_until_placed(LEAGUE, entrant.id)
    settle(client)
    client.change_league(LEAGUE, LeagueChange(settings={"placed_elo": LeagueSettings().placed_elo}))


def time_placing(yard: Yard, checkpoints: int) -> None:
    seconds, placings, server_cpu_s, all_cpu_s = [], [], 0.0, 0.0
    server = yard.children("matchyard_server")
    for step in range(checkpoints):
        upload = network(1000 + step)
        server_before, all_before, started = cpu_s(server), cpu_s(yard.family()), time.perf_counter()
        entrant = yard.client.submit(LEAGUE, upload, EntrantDraft(run="ppo", step=step))
        placings.append(yard.client.wait_until_placed(LEAGUE, entrant.id))
        seconds.append(time.perf_counter() - started)
        server_cpu_s += cpu_s(server) - server_before
        all_cpu_s += cpu_s(yard.family()) - all_before
        settle(yard.client)
    report("Upload to placed, median", statistics.median(seconds), "s", at_most=8)
    report("Upload to placed, slowest", max(seconds), "s", at_most=8)
    report("Widest 95% interval", max(one.elo_margin or 0 for one in placings), "Elo", at_most=20)
    report("Fewest opponents", min(one.opponents for one in placings), at_least=12)
    report("Games, mean", statistics.mean(one.entrant.games for one in placings))
    report("CPU of all processes, mean", all_cpu_s / checkpoints, "s")
    report("The server's share of that CPU", 100 * server_cpu_s / all_cpu_s, "%")


def measure_idling(yard: Yard, seconds: float) -> None:
    processes = [psutil.Process(yard.process.pid), *yard.family()]
    before = cpu_s(processes)
    time.sleep(seconds)
    report(
        "Idle CPU of the server and its workers",
        100 * (cpu_s(processes) - before) / seconds,
        "% of a core",
        at_most=2,
    )
    families = ([worker, *worker.children(recursive=True)] for worker in yard.children("matchyard_workers"))
    report(
        "Memory of the largest worker with its children", max(map(resident_mb, families)), "MB", at_most=1024
    )
    report("Memory of the server", resident_mb(yard.children("matchyard_server")), "MB")


def network(seed: int) -> Upload:
    return Upload(f"net{seed}.onnx", initial_policy(find_game("seabed"), seed).SerializeToString())


def settle(client: Client) -> None:
    """Wait until no job has been open for a second."""

    def is_idle() -> bool:
        status = client.status()
        return not (status.queued_jobs or status.running_jobs)

    wait_until(lambda: is_idle() and (time.sleep(1) or is_idle()), timeout=1800, interval=0.25)


def cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in processes if process.is_running())


def resident_mb(processes: list[psutil.Process]) -> float:
    return sum(process.memory_info().rss for process in processes) / 2**20


if __name__ == "__main__":
    main()
