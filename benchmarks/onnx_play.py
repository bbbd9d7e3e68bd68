"""ONNX against ONNX through the sandboxed host, against bare onnxruntime on the same model and batch.

python -m benchmarks.onnx_play [--game GAME] [--jobs N]
"""

import argparse
import math
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from matchyard.games.registry import find_game
from matchyard.networks.initial import initial_policy
from matchyard.results import rotations
from matchyard_arena.arena import Arena
from matchyard_arena.hosts.onnx_host import MAX_ROWS_PER_RUN, onnxruntime

from benchmarks.report import report

OPPONENTS = 12
MATCHES_PER_JOB = 240


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="seabed")
    parser.add_argument("--jobs", type=int, default=5)
    parser.add_argument("--matches", type=int, default=MATCHES_PER_JOB, help="in each job")
    arguments = parser.parse_args()
    setup = find_game(arguments.game).setup(seats=2)
    print(f"{setup.game.title}, ONNX against ONNX, jobs of {arguments.matches} matches on one core")
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder, Arena(cache=Path(folder, "cache")) as arena:
        paths = [Path(folder, f"{seed}.onnx") for seed in range(OPPONENTS + 1)]
        for seed, path in enumerate(paths):
            path.write_bytes(initial_policy(setup.game, seed).SerializeToString())
        bots = [arena.resolve(str(path), setup) for path in paths]
        rows = min(arguments.matches, setup.game.batch_size, MAX_ROWS_PER_RUN)
        bare = bare_runner(paths[0], rows)
        for opponents in (1, 4, OPPONENTS):
            rates, bare_rates, job_s, ceilings = [], [], [], []
            small = bare_runner(paths[0], min(math.ceil(arguments.matches / opponents), rows))
            for job in range(arguments.jobs):
                seeds = range(job * arguments.matches, job * arguments.matches + arguments.matches // 2)
                fixtures = [one for seed in seeds for one in rotations(seed, (0, 1 + seed % opponents), seed)]
                before = family_cpu_s()
                results = arena.referee(setup).play(bots, fixtures)
                job_s.append(family_cpu_s() - before)
                assert not any(fault for result in results for fault in result.faults)
                rates.append(2 * sum(result.turns for result in results) / job_s[-1])
                bare_rates.append(bare())
                ceilings.append(
                    2 / (1 + bare_rates[-1] / small())
                )  # Half of the decisions are the opponents'.
            print(f" One checkpoint against {opponents}")
            report("Bare onnxruntime: decisions", np.median(bare_rates), "a CPU second")
            report("Matchyard: decisions", np.median(rates), "a CPU second")
            report("Matchyard: matches", arguments.matches / np.median(job_s), "a CPU second")
            share = 100 * np.median(np.divide(rates, bare_rates))
            report("Share of bare onnxruntime", share, "%", at_least=80)
            report("The most that each opponent's small batch allows", 100 * np.median(ceilings), "%")
        resident = sum(process.memory_info().rss for process in family())
        report("This process and its children, with the bare session", resident / 2**20, "MiB", at_most=1000)


def bare_runner(path: Path, rows: int):
    """A function that measures onnxruntime alone for half a second, in decisions a CPU second."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    generator = np.random.default_rng(0)
    feed = {one.name: generator.random((rows, *one.shape[1:]), np.float32) for one in session.get_inputs()}
    session.run(None, feed)

    def measure() -> float:
        started, calls = time.thread_time(), 0
        while (spent := time.thread_time() - started) < 0.5:
            session.run(None, feed)
            calls += 1
        return calls * rows / spent

    return measure


def family() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def family_cpu_s() -> float:
    return sum(sum(process.cpu_times()[:2]) for process in family())


if __name__ == "__main__":
    main()
