"""Carries out chmod and utime for a command that shares our uid, but only inside its scratch folder.

Landlock does not govern these calls, so such a command could change any file of ours. Denying them
would break every linker. Instead the kernel hands each call to the launcher: see seccomp_unotify(2).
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

# Which of each call's arguments hold the descriptor, the path and the mode.
SUPERVISED: Final = {
    "chmod": (None, 0, 1),
    "fchmod": (0, None, 1),
    "fchmodat": (0, 1, 2),
    "utimensat": (0, 1, None),
}
NOTIFICATION: Final = struct.Struct("QIIiIQ6Q")
RESPONSE: Final = struct.Struct("QqiI")
RECEIVE: Final = 0xC0502100
SEND: Final = 0xC0182101
AT_FDCWD: Final = -100
PATH_MAX: Final = 4096

_LAYOUTS: Final = {
    pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name): layout for name, layout in SUPERVISED.items()
}


def answer(listener: int, scratch: str) -> None:
    """Answer the call that waits on `listener`."""
    with suppress(OSError):  # The caller has died or been interrupted.
        notification = bytearray(NOTIFICATION.size)
        fcntl.ioctl(listener, RECEIVE, notification)
        token, pid, _, number, _, _, *arguments = NOTIFICATION.unpack(notification)
        descriptor, address, mode = (None if at is None else arguments[at] for at in _LAYOUTS[number])
        failure = 0
        try:
            _change(_target(pid, descriptor, address), mode, scratch)
        except OSError as error:
            failure = errno.ENOENT if error.errno == errno.ENOENT else errno.EPERM
        except OverflowError:
            failure = errno.EFAULT
        fcntl.ioctl(listener, SEND, RESPONSE.pack(token, 0, -failure, 0))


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
