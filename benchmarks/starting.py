"""How soon `matchyard demo` has a rated match, with no compiled kernels and with them."""

import argparse
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from matchyard.errors import NotFoundError

from benchmarks.placing import cpu_s
from benchmarks.report import report
from tests.support import wait_until
from tests.yard import Yard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    workers = parser.parse_args().workers
    print(f"`matchyard demo` with {workers} workers")
    with tempfile.TemporaryDirectory() as folder:
        cache = {"MATCHYARD_CACHE": f"{folder}/cache"}
        for state, target_s in (("Cold", 30), ("Warm", 5)):
            started = time.perf_counter()
            with Yard(Path(folder, state), command="demo", workers=workers, env=cache) as yard:
                report(f"{state}: the server answers", time.perf_counter() - started, "s")
                wait_until(lambda: has_played(yard), timeout=600)
                report(
                    f"{state}: the first rated match", time.perf_counter() - started, "s", at_most=target_s
                )
                report(f"{state}: CPU time until then", cpu_s(yard.family()), "s")


def has_played(yard: Yard) -> bool:
    with suppress(NotFoundError):
        return yard.client.league("seabed").matches > 0
    return False


if __name__ == "__main__":
    main()
