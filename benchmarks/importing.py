"""How long `matchyard import` takes for a million matches, beside the time to parse their JSON alone."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import psutil

from benchmarks.report import report, timed
from tests.yard import Yard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, default=1_000_000)
    parser.add_argument("--entrants", type=int, default=2000)
    size = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Yard(Path(folder), command="server") as yard:
        path = Path(folder, "psyleague.games")
        write_history(path, size.matches, size.entrants)
        with timed() as parsing, path.open() as lines:
            for line in lines:
                json.loads(line)
        report(f"json.loads of {size.matches:,} psyleague lines", parsing.wall_s, "s")
        (server,) = yard.children("matchyard_server") or [psutil.Process(yard.process.pid)]
        for label, arguments, target in (
            (f"import, any two of {size.entrants:,} entrants paired", ("import", path), 30),
            ("the same file again", ("import", path), 30),
            ("export as JSON lines", ("export", Path(folder, "export.jsonl")), None),
        ):
            cpu_before = sum(server.cpu_times()[:2])
            with timed() as timing:
                yard.run(*arguments, "--league", "history", timeout=1800)
            report(label, timing.wall_s, "s", at_most=target)
            report("  as a multiple of parsing alone", timing.wall_s / parsing.wall_s, "x")
            report(
                "  CPU of the command and the server",
                timing.cpu_s + sum(server.cpu_times()[:2]) - cpu_before,
                "s",
            )
        assert yard.client.league("history").matches == size.matches


def write_history(path: Path, matches: int, entrants: int) -> None:
    rng = np.random.default_rng(0)
    strengths = rng.normal(size=entrants)
    first = rng.integers(entrants, size=matches)
    second = (first + rng.integers(1, entrants, size=matches)) % entrants
    lost = strengths[first] - strengths[second] + rng.logistic(size=matches) < 0
    columns = (first, second, lost.astype(int), rng.integers(2**31, size=matches))
    with path.open("w") as file:
        for one, other, rank, seed in zip(*(column.tolist() for column in columns), strict=True):
            file.write(
                f'{{"players": ["bot{one}", "bot{other}"], "ranks": [{rank}, {1 - rank}], "errors": [0, 0], '
                f'"test_data": {{"seed": {seed}, "size": {8 << seed % 3}}}, "player_data": [{{}}, {{}}]}}\n'
            )


if __name__ == "__main__":
    main()
