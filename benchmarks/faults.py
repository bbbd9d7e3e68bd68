"""Random `kill -9`s of every kind of process while a league plays, on both set-ups."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.report import report
from tests.workers.faults import run_with_faults

SET_UPS = {"SQLite and the embedded broker": False, "PostgreSQL and Redis": True}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=16, help="100 for the full size")
    parser.add_argument("--matches", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name, several_machines in SET_UPS.items():
        with tempfile.TemporaryDirectory() as folder:
            audit = run_with_faults(
                Path(folder), several_machines, arguments.kills, arguments.matches, arguments.seed
            )
        print(
            f"{name}; killed: {', '.join(f'{victim} {count} times' for victim, count in audit.kills.items())}"
        )
        report("Matches", audit.matches, at_least=arguments.matches)
        report("Reports sent late and twice", audit.resent_reports)
        report("Uploads lost", audit.lost_uploads, at_most=0)
        report("Matches lost or counted twice", audit.miscounted_matches, at_most=0)
        report(
            "Largest difference from ratings fitted to the match log", audit.rating_error, "mu", at_most=0.001
        )
        report("Processes left", audit.processes_left, at_most=0)


if __name__ == "__main__":
    main()
