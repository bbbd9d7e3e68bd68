"""A small process that starts, watches and kills commands for one sandbox.

Forking it is cheap, where forking a worker is not. It also outlives a worker that is killed, for just
long enough to kill that worker's bots and remove their files.
"""

import fcntl
import gc
import json
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Final, NoReturn

from matchyard_arena.sandbox import groups, libc, scratch
from matchyard_arena.sandbox.messages import (
    BOT_GID,
    MEBIBYTE,
    PAUSE,
    UIDS_PER_SANDBOX,
    Ending,
    Limits,
    Request,
    encode,
    receive,
)

if TYPE_CHECKING:
    from landlockpy import Ruleset

    from matchyard_arena.sandbox.confinement import Confinement

WATCH_INTERVAL_S: Final = 0.1
PAUSED_WATCH_INTERVAL_S: Final = 2.0
MAX_PASSED_FDS: Final = 16
COULD_NOT_START: Final = 127


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    control.set_inheritable(False)
    settings = json.loads(sys.argv[2])
    root = settings["root"]
    # Our own mounts may come to cover the way to `root`.
    parent = os.open(os.path.dirname(root), getattr(os, "O_PATH", os.O_RDONLY))  # noqa: PTH120
    os.umask(0o022)
    try:
        confinement = None
        if settings["confine"]:
            from matchyard_arena.sandbox.confinement import Confinement

            confinement = Confinement([root, *settings["hidden"]], [root, *settings["reachable"]])
            if confinement.own_uids:
                os.chown(root, 0, BOT_GID)
                os.chmod(root, 0o710)  # noqa: PTH101
    except Exception as error:  # Whatever the cause, the user needs it in one line.
        control.sendall(encode({"error": str(error)}))
    else:
        control.sendall(encode({"description": str(confinement or "none: bots are trusted")}))
        Launcher(control, confinement).serve()
    finally:
        scratch.remove(root)
        with suppress(OSError):
            os.rmdir(os.path.basename(root), dir_fd=parent)  # noqa: PTH119


@dataclass
class Group:
    """A running command, which leads a process group that its children cannot leave."""

    pid: int
    leash: socket.socket
    request: Request
    uid: int
    listener: int | None
    starting_bytes: float
    paused: bool = False


class Launcher:
    def __init__(self, control: socket.socket, confinement: "Confinement | None") -> None:
        self._control = control
        self._confinement = confinement
        self._groups: dict[int, Group] = {}
        self._poll = select.poll()
        self._handlers: dict[int, Callable[[int], None]] = {}
        self._serving = True
        self._last_watch = 0.0

    def serve(self) -> None:
        if sys.platform == "linux":
            libc.call("prctl", libc.PR_SET_CHILD_SUBREAPER, 1)
        signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGPIPE, lambda *_: None)  # Unlike being ignored, this does not pass to a bot.
        for fatal in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(fatal, lambda *_: sys.exit())
        self._listen(signals, lambda _: self._reap(signals))
        self._listen(self._control.fileno(), lambda _: self._take_request())
        gc.freeze()  # A collection in a forked child would copy every page.
        try:
            while self._serving:
                events, handlers = self._poll.poll(self._ms_to_next_watch()), self._handlers.copy()
                for descriptor, event in events:
                    # An earlier handler may have closed this descriptor, and even used its number again.
                    if self._handlers.get(descriptor) is handlers[descriptor]:
                        handlers[descriptor](event)
                if self._ms_to_next_watch() == 0:
                    self._watch()
        finally:
            for group in list(self._groups.values()):
                self._end(group)

    def _take_request(self) -> None:
        start, descriptors, _, _ = socket.recv_fds(self._control, 1 << 16, MAX_PASSED_FDS)
        fields = receive(self._control, start)
        if fields is None:
            self._serving = False
            return
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        request = Request(*fields)
        leash, streams = socket.socket(fileno=descriptors[0]), descriptors[1:]
        try:
            group = self._start(request._replace(limits=Limits(*request.limits)), leash, streams)
        except OSError as error:
            with leash, suppress(OSError):
                leash.sendall(encode({"error": str(error)}))
        else:
            self._adopt(group)
        finally:
            for stream in streams:
                os.close(stream)

    def _start(self, request: Request, leash: socket.socket, streams: list[int]) -> Group:
        first_uid = BOT_GID + os.getpid() * UIDS_PER_SANDBOX
        taken = {group.uid for group in self._groups.values()}
        uid = next(uid for uid in range(first_uid, first_uid + len(taken) + 1) if uid not in taken)
        ruleset = self._confinement.prepare(request, uid) if self._confinement else None
        starting_bytes = scratch.folder_bytes(request.folder) if self._confinement else 0
        report, child_report = socket.socketpair()
        with report:
            with child_report:
                # os.fork would also run Python's hooks for threads, which we have none of: a millisecond.
                pid = libc.call("fork")
                if pid == 0:
                    self._become(request, uid, ruleset, streams, child_report)
            failure, listeners, _, _ = socket.recv_fds(report, 4096, 1)
        if ruleset:
            ruleset.close()
        if failure.strip():
            raise OSError(failure.decode())
        for listener in listeners:
            os.set_inheritable(listener, False)
        return Group(pid, leash, request, uid, listeners[0] if listeners else None, starting_bytes)

    def _become(
        self, request: Request, uid: int, ruleset: "Ruleset | None", streams: list[int], report: socket.socket
    ) -> NoReturn:
        """In the child: confine, then run the command. Only a failure to confine is reported as ours."""
        try:
            try:
                # A new session would escape our niceness where the kernel groups by session.
                os.setpgid(0, 0)
                os.chdir(request.folder)
                if self._confinement and ruleset:
                    listener = self._confinement.enter(request, uid, ruleset)
                    if listener is not None:
                        socket.send_fds(report, [b" "], [listener])
                clear = [fcntl.fcntl(stream, fcntl.F_DUPFD_CLOEXEC, len(streams)) for stream in streams]
            except Exception as error:
                report.sendall(str(error).encode())
                raise
            for number, stream in enumerate(clear):
                os.dup2(stream, number)
            try:
                os.execvpe(request.command[0], request.command, request.environment)
            except (OSError, ValueError) as error:
                os.write(2, f"Could not start {request.command[0]!r}: {error}\n".encode())
        finally:
            os._exit(COULD_NOT_START)

    def _adopt(self, group: Group) -> None:
        if not self._groups:
            self._last_watch = time.monotonic()  # A quick match is over before it needs watching.
        self._groups[group.pid] = group
        self._listen(group.leash.fileno(), lambda _: self._follow_leash(group))
        if group.listener is not None:
            self._listen(group.listener, lambda event: self._supervise(group, event))
        with suppress(OSError):
            group.leash.sendall(encode({"pid": group.pid}))

    def _follow_leash(self, group: Group) -> None:
        try:
            order = group.leash.recv(1)
        except OSError:
            order = b""
        if order:
            group.paused = order == PAUSE
        else:
            self._end(group)

    def _supervise(self, group: Group, event: int) -> None:
        from matchyard_arena.sandbox import supervision

        if event & select.POLLIN and group.listener is not None:
            supervision.answer(group.listener, group.request.folder)
        else:
            self._drop_listener(group)

    def _reap(self, signals: int) -> None:
        os.read(signals, 4096)
        with suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] in self._groups:
                    self._end(self._groups[child[0]], status=child[1])

    def _end(self, group: Group, status: int = 0, reason: str | None = None) -> None:
        """Kill the whole group, wait until all of it is gone, and say how its leader ended."""
        with suppress(OSError):
            os.killpg(group.pid, signal.SIGKILL)
        with suppress(ChildProcessError):
            while True:
                pid, reaped_status = os.waitpid(-group.pid, 0)
                status = reaped_status if pid == group.pid else status
        del self._groups[group.pid]
        self._drop_listener(group)
        self._forget(group.leash.fileno())
        with group.leash, suppress(OSError):
            group.leash.sendall(encode(Ending(os.waitstatus_to_exitcode(status), reason)))

    def _ms_to_next_watch(self) -> float | None:
        if not (self._confinement and self._groups):
            return None
        paused = all(group.paused for group in self._groups.values())
        interval = PAUSED_WATCH_INTERVAL_S if paused else WATCH_INTERVAL_S
        return max(0.0, (self._last_watch + interval - time.monotonic()) * 1000)

    def _watch(self) -> None:
        members = groups.members_by_group()
        for group in list(self._groups.values()):
            if reason := _passed_limit(group, members[group.pid]):
                self._end(group, reason=reason)
        self._last_watch = time.monotonic()

    def _listen(self, descriptor: int, handler: Callable[[int], None]) -> None:
        self._poll.register(descriptor, select.POLLIN)
        self._handlers[descriptor] = handler

    def _forget(self, descriptor: int) -> None:
        self._poll.unregister(descriptor)
        del self._handlers[descriptor]

    def _drop_listener(self, group: Group) -> None:
        if group.listener is not None:
            self._forget(group.listener)
            os.close(group.listener)
            group.listener = None


def _passed_limit(group: Group, members: list[int]) -> str | None:
    limits = group.request.limits
    usages = [groups.usage(pid) for pid in members]
    if sum(usage.threads for usage in usages) > limits.processes:
        return f"had more than {limits.processes} processes and threads"
    if sum(usage.resident_bytes for usage in usages) > limits.memory_mb * MEBIBYTE:
        return f"used more than {limits.memory_mb} MiB of memory"
    nameless = {inode: size for pid in members for inode, size in groups.nameless_file_bytes(pid).items()}
    written = scratch.folder_bytes(group.request.folder) - group.starting_bytes + sum(nameless.values())
    if not written <= limits.disk_mb * MEBIBYTE:
        return f"wrote more than {limits.disk_mb} MiB or {scratch.MAX_SCRATCH_FILES:,} files"
    return None


if __name__ == "__main__":
    main()
