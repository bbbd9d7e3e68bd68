"""Measures a process group through /proc. Without /proc, every group looks empty."""

import os
import stat
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Final, NamedTuple

TICK_S: Final = 1 / os.sysconf("SC_CLK_TCK")
PAGE_BYTES: Final = os.sysconf("SC_PAGE_SIZE")
BLOCK_BYTES: Final = 512
MAX_PIDS_TRIED: Final = 200
RUNNABLE_STATES: Final = (b"R", b"D")  # D waits for the disk, which a busy machine also makes slow


class Usage(NamedTuple):
    threads: int
    resident_bytes: int
    reaped_cpu_s: float  # Of the children that it has waited for


def members(group: int) -> list[int]:
    """The processes of one group. While it is young, only the pids given out since need a look."""
    fields = _read("/proc/loadavg").split()
    newer = range(group, int(fields[4]) + 1 if fields else group)
    if not 0 < len(newer) <= MAX_PIDS_TRIED:
        return members_by_group()[group]
    return [pid for pid in newer if _group_of(pid) == group and cpu_s(pid)]  # A thread has no such clock.


def members_by_group() -> defaultdict[int, list[int]]:
    groups = defaultdict(list)
    for name in _names("/proc"):
        if name.isdigit():
            groups[_group_of(int(name))].append(int(name))
    return groups


def usage(pid: int) -> Usage:
    fields = _stat_fields(f"/proc/{pid}/stat")
    if not fields:
        return Usage(0, 0, 0.0)
    return Usage(int(fields[17]), int(fields[21]) * PAGE_BYTES, (int(fields[13]) + int(fields[14])) * TICK_S)


def process_of(thread: int) -> int:
    return int(_read(f"/proc/{thread}/status").partition(b"\nTgid:")[2].partition(b"\n")[0] or thread)


def ancestors(pid: int) -> Iterator[int]:
    while (fields := _stat_fields(f"/proc/{pid}/stat")) and (pid := int(fields[1])):
        yield pid


def cpu_s(pid: int) -> float:
    """The CPU time of all of a process's threads, or 0 once it is gone."""
    try:
        return time.clock_gettime(~pid << 3 | 2)  # What clock_getcpuclockid(3) returns on Linux
    except OSError:
        return 0.0


def is_runnable(pid: int) -> bool:
    states = (_stat_fields(f"{thread}/stat")[:1] for thread in _threads(pid))
    return any(state and state[0] in RUNNABLE_STATES for state in states)


def core_waits_s(pid: int) -> dict[str, float]:
    """For each thread, how long it has been ready to run without a core."""
    readings = ((thread, _read(f"{thread}/schedstat").split()) for thread in _threads(pid))
    return {thread: int(fields[1]) / 1e9 for thread, fields in readings if fields}


def nameless_file_bytes(pid: int) -> dict[int, int]:
    """By inode, the sizes of its open files that no folder shows: deleted ones, and those in memory."""
    sizes = {}
    for name in _names(f"/proc/{pid}/fd"):
        with suppress(OSError):
            status = os.stat(f"/proc/{pid}/fd/{name}")  # noqa: PTH116
            if stat.S_ISREG(status.st_mode) and status.st_nlink == 0:
                sizes[status.st_ino] = status.st_blocks * BLOCK_BYTES
    return sizes


def machine_threads() -> int:
    return int(_read("/proc/loadavg").split()[3].partition(b"/")[2])


def _group_of(pid: int) -> int:
    try:
        return os.getpgid(pid)
    except OSError:
        return -1


def _threads(pid: int) -> Iterator[str]:
    return (f"/proc/{pid}/task/{name}" for name in _names(f"/proc/{pid}/task"))


def _stat_fields(path: str) -> list[bytes]:
    """The fields after the command's name, which may itself hold any byte."""
    return _read(path).rpartition(b")")[2].split()


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except OSError:
        return []


def _read(path: str) -> bytes:
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 4096)
        finally:
            os.close(descriptor)
    except OSError:
        return b""
