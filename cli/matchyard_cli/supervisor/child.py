"""Runs a module as the supervisor's child: `python -m matchyard_cli.supervisor.child MODULE NICENESS`.

Its standard input is a pipe from the supervisor. That closes however the supervisor ends, even by
`kill -9`, and the child then stops too.
"""

import os
import runpy
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Final

from matchyard.errors import MatchyardError
from matchyard_cli.startup import quicken_imports

GRACE_S: Final = 3.0
REFUSED: Final = 2  # The exit code after which a restart would not help
AUTOGROUP: Final = Path("/proc/self/autogroup")


def main() -> None:
    module, niceness = sys.argv[1], int(sys.argv[2])
    del sys.argv[1:]
    os.nice(niceness)
    quicken_imports()
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_follow_supervisor, args=(lifeline,), daemon=True).start()
    if niceness:
        threading.Thread(target=_nice_session, args=(niceness,), daemon=True).start()
    try:
        runpy.run_module(module, run_name="__main__")
    except MatchyardError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(REFUSED)


def _follow_supervisor(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_S)
    os._exit(1)


def _nice_session(niceness: int) -> None:
    """Desktop Linux shares cores between sessions first, and heeds `nice` only within each (sched(7))."""
    with suppress(OSError):
        while True:
            try:
                AUTOGROUP.write_text(str(niceness))
                return
            except BlockingIOError:  # The kernel takes ten such changes a second.
                time.sleep(0.1)


if __name__ == "__main__":
    main()
