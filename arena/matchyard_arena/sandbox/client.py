"""Starts commands in the sandbox."""

import json
import os
import select
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Final, NamedTuple, Self

from matchyard.errors import MachineError
from matchyard_arena.sandbox.messages import Ending, Limits, Request, encode, receive
from matchyard_arena.sandbox.process import Process
from matchyard_arena.sandbox.scratch import remove, show_files

SYSTEM_PATH: Final = "/usr/local/bin:/usr/bin:/bin"
BASE_ENVIRONMENT: Final = {
    "PATH": SYSTEM_PATH,
    "LANG": "C.UTF-8",
    "USER": "bot",
    # A bot gets one core, and numerical libraries would start a thread for each of the machine's.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}
DEFAULT_LIMITS: Final = Limits()
MAX_KEPT_OUTPUT_BYTES: Final = 1024 * 1024
TICK_MS: Final = 200


class Finished(NamedTuple):
    code: int
    reason: str | None  # The limit that it was killed for passing, its time included
    stdout: bytes
    stderr: bytes

    @property
    def ending(self) -> Ending:
        return Ending(self.code, self.reason)


class Sandbox:
    def __init__(
        self, *, trusting: bool = False, hidden: Sequence[Path] = (), reachable: Sequence[Path] = ()
    ) -> None:
        """`hidden` folders stay unreadable even under a readable one, such as /usr.

        `reachable` folders hold many paths that will be readable, and are mounted once for all of them.
        A `trusting` sandbox confines nothing, but still gives scratch folders and kills whole groups.
        """
        self.trusting = trusting
        self._hidden = [str(path.resolve()) for path in hidden]
        self._reachable = [str(path.resolve()) for path in reachable]
        self._launcher: subprocess.Popen[bytes] | None = None
        self._control: socket.socket
        self._root: Path
        self._description = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Kill whatever still runs. The sandbox can be used again."""
        if self._launcher:
            self._control.close()
            self._launcher.wait()
            self._launcher = None
            remove(self._root)

    def probe(self) -> str:
        """Describe the confinement, having checked that it holds. Raises MachineError if it does not."""
        with self.scratch() as inside, self.scratch() as outside:
            (outside / "secret").write_text("secret")
            script = f'echo ready > own && cat own; cat "{outside}/secret"'
            finished = self.run(["/bin/sh", "-c", script], inside, timeout_s=60)
        if not self.trusting and finished.stdout != b"ready\n":
            raise _unavailable(f"a trial printed {finished.stdout + finished.stderr!r}")
        return self._description

    @contextmanager
    def scratch(self, show: Path | None = None) -> Iterator[Path]:
        """A private folder for one command at a time, which starts with the files of `show`."""
        self._ensure_launcher()
        folder = Path(tempfile.mkdtemp(prefix="bot", dir=self._root))
        try:
            if show:
                show_files(show, folder)
            yield folder
        finally:
            remove(folder)

    def start(
        self,
        command: Sequence[str],
        scratch: Path,
        *,
        readable: Sequence[Path] = (),
        environment: Mapping[str, str] | None = None,
        limits: Limits = DEFAULT_LIMITS,
        shared_fds: Sequence[int] = (),
    ) -> Process:
        """Start a command in `scratch`, the one folder that it can write. `shared_fds` become its 3, 4..."""
        self._ensure_launcher()
        variables = {**BASE_ENVIRONMENT, "HOME": str(scratch), "TMPDIR": str(scratch), **(environment or {})}
        paths = dict.fromkeys(form for path in readable for form in (os.path.realpath(path), str(path)))
        request = encode(Request(list(command), str(scratch), variables, list(paths), limits))
        leash, far_leash = socket.socketpair()
        (far_stdin, stdin), (stdout, far_stdout), (stderr, far_stderr) = os.pipe(), os.pipe(), os.pipe()
        far_ends = [far_leash.detach(), far_stdin, far_stdout, far_stderr]
        try:
            for stream in far_ends[1:]:
                os.fchmod(stream, 0o666)  # So that another uid can open /dev/stderr
            sent = socket.send_fds(self._control, [request], [*far_ends, *shared_fds])
            self._control.sendall(request[sent:])
        except OSError:
            pass  # The launcher is gone, which the leash is about to show.
        finally:
            for descriptor in far_ends:
                os.close(descriptor)
        answer = _first_line(leash)
        if "pid" not in answer:
            for descriptor in (leash.detach(), stdin, stdout, stderr):
                os.close(descriptor)
            raise MachineError(f"Could not start a sandboxed process: {answer['error']}.")
        return Process(int(answer["pid"]), leash, stdin, stdout, stderr)

    def run(
        self,
        command: Sequence[str],
        scratch: Path,
        *,
        timeout_s: float,
        readable: Sequence[Path] = (),
        environment: Mapping[str, str] | None = None,
        limits: Limits = DEFAULT_LIMITS,
        tick: Callable[[], None] | None = None,
    ) -> Finished:
        """Run a command to its end, with no input. Of a long output, the start and the end are kept."""
        deadline = time.monotonic() + timeout_s
        with self.start(
            command, scratch, readable=readable, environment=environment, limits=limits
        ) as process:
            process.close_stdin()
            outputs = {process.stdout: bytearray(), process.stderr: bytearray()}
            poll, open_streams = select.poll(), len(outputs)
            for stream in outputs:
                poll.register(stream, select.POLLIN)
            while open_streams and time.monotonic() < deadline:
                for stream, _ in poll.poll(TICK_MS):
                    if chunk := os.read(stream, 1 << 16):
                        outputs[stream] += chunk
                        del outputs[stream][MAX_KEPT_OUTPUT_BYTES // 2 : -MAX_KEPT_OUTPUT_BYTES // 2]
                    else:
                        poll.unregister(stream)
                        open_streams -= 1
                if tick:
                    tick()
            ending = process.wait(deadline - time.monotonic())
            if ending is None:
                ending = Ending(process.kill().code, f"took more than {timeout_s:g} s")
            return Finished(*ending, bytes(outputs[process.stdout]), bytes(outputs[process.stderr]))

    def _ensure_launcher(self) -> None:
        if self._launcher and self._launcher.poll() is None and self._root.exists():
            return
        self.close()
        if not self.trusting and sys.platform != "linux":
            raise _unavailable("it needs Linux")
        self._root = Path(tempfile.mkdtemp(prefix="matchyard-")).resolve()
        settings = {
            "confine": not self.trusting,
            "root": str(self._root),
            "hidden": self._hidden,
            "reachable": self._reachable,
        }
        self._control, far_end = socket.socketpair()
        with far_end:
            arguments = [str(far_end.fileno()), json.dumps(settings)]
            self._launcher = subprocess.Popen(
                [sys.executable, "-P", "-m", "matchyard_arena.sandbox.launcher", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
                process_group=0,  # Ctrl-C, or a kill of our group, must leave it to clean up.
            )
        answer = receive(self._control) or {"error": "its launcher did not start"}
        if "error" in answer:
            self.close()
            raise _unavailable(answer["error"])
        self._description = answer["description"]


def _first_line(leash: socket.socket) -> dict[str, str]:
    """Read just the answer to a request: the command's ending may follow at once."""
    waiting = leash.recv(4096, socket.MSG_PEEK)
    line = leash.recv(waiting.find(b"\n") + 1) if waiting else b""
    return json.loads(line) if line else {"error": "the launcher is gone"}


def _unavailable(cause: str) -> MachineError:
    return MachineError(
        f"Bots cannot be sandboxed on this machine: {cause}. "
        "To run bots that you trust without a sandbox, pass --trust-bots."
    )
