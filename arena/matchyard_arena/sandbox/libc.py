"""The few system calls that Python does not wrap, or not in every build."""

import ctypes
import os
from typing import Final

PR_SET_PDEATHSIG: Final = 1
PR_SET_CHILD_SUBREAPER: Final = 36
MFD_CLOEXEC: Final = 1
MFD_ALLOW_SEALING: Final = 2

_LIBC: Final = ctypes.PyDLL(None, use_errno=True)  # It keeps the GIL, which a fork needs.


def prepare(*functions: str) -> None:
    """Look functions up now, rather than in each forked child."""
    for function in functions:
        getattr(_LIBC, function)


def memory_file() -> int:
    """`os.memfd_create`, which conda's and uv's Pythons lack."""
    return call("memfd_create", b"matchyard", MFD_CLOEXEC | MFD_ALLOW_SEALING)


def call(function: str, *arguments: object) -> int:
    result: int = getattr(_LIBC, function)(*arguments)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
    return result
