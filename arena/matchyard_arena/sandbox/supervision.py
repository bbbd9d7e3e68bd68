"""Decides the calls of a command that shares our uid, where Landlock does not govern them.

With chmod and utime it could change any file of ours, and before Linux 6.12 it could signal any process.
Denying them would break every linker, and every referee that stops its bots. Instead the kernel hands each
call to the launcher: see seccomp_unotify(2).
"""

import ctypes
import errno
import fcntl
import os
import struct
from contextlib import suppress
from pathlib import Path
from typing import Final

import pyseccomp

from matchyard_arena.sandbox import groups

# Which of each call's arguments hold the descriptor, the path and the mode.
FILE_CALLS: Final = {
    "chmod": (None, 0, 1),
    "fchmod": (0, None, 1),
    "fchmodat": (0, 1, 2),
    "utimensat": (0, 1, None),
}
SIGNAL_CALLS: Final = ("kill", "tkill", "tgkill")  # The first argument of each is its target.
CONTINUE: Final = 1
NOTIFICATION: Final = struct.Struct("QIIiIQ6Q")
RESPONSE: Final = struct.Struct("QqiI")
RECEIVE: Final = 0xC0502100
SEND: Final = 0xC0182101
AT_FDCWD: Final = -100
PATH_MAX: Final = 4096

_KILL: Final = pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, "kill")
_LAYOUTS: Final = {
    pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name): layout for name, layout in FILE_CALLS.items()
}


def answer(listener: int, scratch: str) -> None:
    """Answer the call that waits on `listener`."""
    with suppress(OSError):  # The caller has died or been interrupted.
        notification = bytearray(NOTIFICATION.size)
        fcntl.ioctl(listener, RECEIVE, notification)
        token, pid, _, number, _, _, *arguments = NOTIFICATION.unpack(notification)
        failure = flags = 0
        try:
            if number in _LAYOUTS:
                descriptor, address, mode = (None if at is None else arguments[at] for at in _LAYOUTS[number])
                _change(_target(pid, descriptor, address), mode, scratch)
            else:
                flags = _signal(pid, number, *(ctypes.c_int(word).value for word in arguments[:2]))
        except OSError as error:
            failure = error.errno if error.errno in (errno.ENOENT, errno.ESRCH) else errno.EPERM
        except OverflowError:
            failure = errno.EFAULT
        fcntl.ioctl(listener, SEND, RESPONSE.pack(token, 0, -failure, flags))


def _signal(thread: int, call: int, target: int, number: int) -> int:
    """A process may signal itself and its descendants. Returns the response's flags."""
    caller = groups.process_of(thread)
    if target in (thread, caller):
        return CONTINUE
    if call != _KILL or target <= 0:
        raise PermissionError
    os.kill(target, 0)  # One that is gone is reported as gone.
    if caller not in groups.ancestors(target):
        raise PermissionError
    os.kill(target, number)
    return 0


def _target(pid: int, descriptor: int | None, address: int | None) -> Path:
    number = AT_FDCWD if descriptor is None else ctypes.c_int(descriptor).value
    start = Path(f"/proc/{pid}/cwd" if number == AT_FDCWD else f"/proc/{pid}/fd/{number}")
    if not address:
        return start
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        return start / os.fsdecode(os.pread(memory.fileno(), PATH_MAX, address).partition(b"\0")[0])


def _change(target: Path, mode: int | None, scratch: str) -> None:
    # Check and change one open file, so that the command cannot swap it in between.
    descriptor = os.open(target, os.O_PATH)
    try:
        opened = Path(f"/proc/self/fd/{descriptor}")
        if not opened.readlink().is_relative_to(scratch):
            raise PermissionError
        if mode is None:
            os.utime(opened)
        else:
            opened.chmod(mode & 0o777)
    finally:
        os.close(descriptor)
