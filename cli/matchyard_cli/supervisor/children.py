"""Keeps child processes running, and leaves none behind."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Final, Self

import psutil

from matchyard.errors import MachineError
from matchyard_cli.supervisor import child as bootstrap
from matchyard_cli.supervisor.claims import is_alive
from matchyard_cli.terminal import remark

HEALTHY_AFTER_S: Final = 5.0
CLEANING_S: Final = 10.0  # For a worker's sandbox to end its bots and remove their files
FIRST_PAUSE_S: Final = 0.1
LONGEST_PAUSE_S: Final = 5.0
# Each child is one process for one core, and numerical libraries would start a thread for every core.
CHILD_ENVIRONMENT: Final = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}


@dataclass
class Child:
    name: str
    module: str
    environment: Mapping[str, str]
    niceness: int = 0
    held_fds: Sequence[int] = ()  # Locks that must last as long as it does
    # Until a child has worked once, any exit is taken for a mistake in its settings.
    proven: bool = True
    is_server: bool = False  # It stops last, and outlasts a database that is down
    on_death: Callable[[], None] | None = None  # Runs before it is started again
    process: subprocess.Popen[bytes] | None = None


class Supervisor:
    """Restarts each child that ends, until the `with` block does."""

    def __init__(self) -> None:
        self._children: list[Child] = []
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._failed = threading.Event()
        self._failure = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        """Stop the workers before the server, so that they can hand back their jobs."""
        with self._lock:
            self._stopping.set()
        for is_server in (False, True):
            _stop([child for child in self._children if child.is_server == is_server])

    def start(self, child: Child) -> None:
        self._children.append(child)
        self._spawn(child)
        threading.Thread(target=self._keep_running, args=(child,), name=child.name, daemon=True).start()

    def wait(self, timeout_s: float | None = None) -> None:
        """Sleep, but raise `MachineError` as soon as a child has failed for good."""
        if self._failed.wait(timeout_s):
            raise MachineError(self._failure)

    def _keep_running(self, child: Child) -> None:
        pause = 0.0
        while child.process:
            started = time.monotonic()
            code = child.process.wait()
            if self._stopping.is_set():
                return
            if not child.proven or (code == bootstrap.REFUSED and not child.is_server):
                self._failure = f"The {child.name} could not run (exit code {code}). Its messages are above."
                self._failed.set()
                return
            remark(f"The {child.name} ended with code {code}, and is started again.")
            if child.on_death and code:
                child.on_death()
            keeps_crashing = code >= 0 and time.monotonic() - started < HEALTHY_AFTER_S
            pause = min(max(2 * pause, FIRST_PAUSE_S), LONGEST_PAUSE_S) if keeps_crashing else 0.0
            if self._stopping.wait(pause):
                return
            self._spawn(child)

    def _spawn(self, child: Child) -> None:
        with self._lock:
            if self._stopping.is_set():
                return
            _cut_lifeline(child)
            child.process = subprocess.Popen(
                [sys.executable, "-P", "-m", bootstrap.__name__, child.module, str(child.niceness)],
                env={**os.environ, **CHILD_ENVIRONMENT, **child.environment},
                stdin=subprocess.PIPE,
                stdout=sys.stderr,  # Standard output is for the command's own result.
                pass_fds=child.held_fds,
                start_new_session=True,  # Ctrl-C goes to the supervisor alone, which stops them in order.
            )


@contextmanager
def signals_as_interrupts() -> Iterator[None]:
    """Make SIGTERM and SIGHUP unwind the block as Ctrl-C does. Later signals cannot cut that short."""

    def interrupt(*_: object) -> None:
        for number in usual:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup
        numbers.append(signal.SIGHUP)
    usual = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def _stop(children: Sequence[Child]) -> None:
    """Ask the children to stop, and wait for them and all that they started."""
    own: list[psutil.Process] = []
    descendants: list[psutil.Process] = []
    for child in children:
        if child.process and child.process.returncode is None:
            with suppress(psutil.NoSuchProcess):
                own.append(psutil.Process(child.process.pid))
                descendants += own[-1].children(recursive=True)
        _cut_lifeline(child)
    _wait_for(own, bootstrap.GRACE_S)
    _wait_for(descendants, CLEANING_S)
    for child in children:
        if child.process:
            child.process.wait()


def _wait_for(processes: list[psutil.Process], patience_s: float) -> None:
    """Kill those that have not ended in time."""
    deadline = time.monotonic() + patience_s
    while (processes := [one for one in processes if is_alive(one.pid)]) and time.monotonic() < deadline:
        time.sleep(0.01)
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _cut_lifeline(child: Child) -> None:
    if child.process and child.process.stdin:
        child.process.stdin.close()
