"""Takes from a new process all that a bot must not have: files, system calls, privileges and resources."""

import os
import resource
import signal
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final

import landlockpy
from landlockpy import AccessFS, Ruleset, Scope

from matchyard_arena.sandbox import groups, libc
from matchyard_arena.sandbox.messages import BOT_GID, MEBIBYTE, Request
from matchyard_arena.sandbox.mounts import Mounts
from matchyard_arena.sandbox.scratch import hand_over
from matchyard_arena.sandbox.syscalls import SyscallFilter

SYSTEM_PATTERNS: Final = (
    *("usr", "bin", "sbin", "lib", "lib32", "lib64", "nix/store", "sys/devices/system/cpu"),
    *("etc/ld.so.cache", "etc/java*", "etc/ssl/openssl.cnf", "dev/zero", "dev/random", "dev/urandom"),
)
READ_FILE: Final = AccessFS.READ_FILE | AccessFS.EXECUTE
READ_FOLDER: Final = READ_FILE | AccessFS.READ_DIR
USE_DEVICE: Final = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
OWN_FOLDER: Final = (
    (READ_FOLDER | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.REFER)
    | (AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.MAKE_SYM | AccessFS.MAKE_FIFO)
    | (AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR)
)
SIGNAL_SCOPE_ABI: Final = 6
LANDLOCK_RESTRICT_SELF: Final = 446
PR_SET_NO_NEW_PRIVS: Final = 38
MAX_OPEN_FILES: Final = 1024
# Thread stacks and a runtime's reserves count as data long before they are resident.
DATA_PER_RESIDENT_BYTE: Final = 3
CAPABILITY_HEADER: Final = struct.pack("Ii", 0x20080522, 0)
NO_CAPABILITIES: Final = bytes(24)
EVERY_ID: Final = ["0", "0", str(2**32 - 1)]


class Confinement:
    def __init__(self, hidden: list[str], reachable: list[str]) -> None:
        """Raises OSError if this machine cannot confine. Nothing under `hidden` is readable by the way."""
        self._abi = landlockpy.abi_version()
        if not self._abi:
            raise OSError("this kernel has no Landlock, which needs Linux 5.13 or later")
        self._hidden = [Path(path) for path in hidden]
        system = {path.resolve() for pattern in SYSTEM_PATTERNS for path in Path("/").glob(pattern)}
        outermost = (path for path in system if system.isdisjoint(path.parents))
        self._system = [rule for path in outermost for rule in self._rules_for(path)]
        self._mounts = _private_mounts()
        libc.prepare("capset", "prctl", "syscall")
        self._filter = SyscallFilter(
            shares_uid=not self.own_uids, signals_are_scoped=self._abi >= SIGNAL_SCOPE_ABI
        )
        if self._mounts:
            for path in (sys.base_prefix, *reachable):
                self._mounts.reveal(Path(path))

    @property
    def own_uids(self) -> bool:
        return self._mounts is not None

    def __str__(self) -> str:
        identity = "a uid for each bot" if self.own_uids else f"uid {os.getuid()} without capabilities"
        return f"Landlock {self._abi}, seccomp, {identity}"

    def prepare(self, request: Request, uid: int) -> Ruleset:
        """Before the fork: what can be done without paying for copied pages."""
        if self._mounts:
            hand_over(request.folder, uid, BOT_GID)
            for path in request.readable:
                self._mounts.reveal(Path(path))
        ruleset = Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)
        granted = (rule for path in request.readable for rule in self._rules_for(Path(path)))
        for allowed, access in (*self._system, *granted):
            ruleset.allow_path(allowed, access)
        ruleset.allow_path(os.devnull, USE_DEVICE)
        ruleset.allow_path(request.folder, OWN_FOLDER)
        return ruleset

    def enter(self, request: Request, uid: int, ruleset: Ruleset) -> int | None:
        """After the fork: confine this process. Returns the descriptor of its supervised calls, if any."""
        limits = request.limits
        # The kernel counts threads by uid. For a shared one, this only holds until the launcher looks.
        others = 0 if self.own_uids else groups.machine_threads() + limits.processes
        _lower(resource.RLIMIT_NPROC, others + limits.processes)
        _lower(resource.RLIMIT_DATA, limits.memory_mb * MEBIBYTE * DATA_PER_RESIDENT_BYTE)
        _lower(resource.RLIMIT_FSIZE, limits.disk_mb * MEBIBYTE)
        _lower(resource.RLIMIT_NOFILE, MAX_OPEN_FILES)
        _lower(resource.RLIMIT_CORE, 0)
        if self.own_uids:
            os.setgroups([])
            os.setgid(BOT_GID)
            os.setuid(uid)
        libc.call("capset", CAPABILITY_HEADER, NO_CAPABILITIES)
        libc.call("prctl", libc.PR_SET_PDEATHSIG, signal.SIGKILL)
        # What `ruleset.restrict()` does, whose flag arithmetic would copy a hundred pages in a new child.
        libc.call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        libc.call("syscall", LANDLOCK_RESTRICT_SELF, ruleset.fileno(), 0)
        return self._filter.load()

    def _rules_for(self, path: Path) -> Iterator[tuple[Path, AccessFS]]:
        """Rules that allow reading `path`, but for the hidden folders under it."""
        if path in self._hidden or not path.exists():
            return
        if any(path in hidden.parents for hidden in self._hidden):
            for child in path.iterdir():
                if not child.is_symlink():
                    yield from self._rules_for(child)
        else:
            yield path, READ_FOLDER if path.is_dir() else READ_FILE


def _private_mounts() -> Mounts | None:
    """Bots get uids of their own only where we can also show those uids their files."""
    if os.geteuid() == 0 and Path("/proc/self/uid_map").read_text().split() == EVERY_ID:
        with suppress(OSError):
            return Mounts()
    return None


def _lower(limit: int, value: int) -> None:
    ceiling = resource.getrlimit(limit)[1]
    value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(limit, (value, value))
