"""The seccomp filter: what a confined command may not ask of the kernel. A refusal is an error code."""

import ctypes
import errno
import fcntl
import os
import socket
import struct
from typing import Final

import pyseccomp
from pyseccomp import EQ, ERRNO, MASKED_EQ, NE, Arg

from matchyard_arena.sandbox import libc
from matchyard_arena.sandbox.supervision import FILE_CALLS, SIGNAL_CALLS

NETWORK: Final = "socket connect bind listen io_uring_setup io_uring_enter io_uring_register"
LEAVING_THE_GROUP: Final = "setsid setpgid unshare setns"
OTHER_PROCESSES: Final = (
    "ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp migrate_pages move_pages "
    "perf_event_open"
)
# Also on itself: a bot of low priority would seem starved, and be waited for.
PRIORITIES: Final = "setpriority ioprio_set sched_setscheduler sched_setparam sched_setattr"
# These outlive a match, or hold memory that no process is charged for.
SHARED_OBJECTS: Final = (
    "shmget shmat shmctl msgget msgsnd msgrcv msgctl semget semop semtimedop semctl mq_open mq_unlink "
    "add_key request_key keyctl"
)
# Landlock does not govern these.
FILE_ATTRIBUTES: Final = (
    "chown fchown lchown fchownat setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr "
    "utime utimes futimesat truncate inotify_add_watch fanotify_init open_by_handle_at"
)
KERNEL: Final = "bpf userfaultfd syslog mount umount2 pivot_root chroot fsopen open_tree move_mount"
DENIED: Final = " ".join(
    (NETWORK, LEAVING_THE_GROUP, OTHER_PROCESSES, PRIORITIES, SHARED_OBJECTS, FILE_ATTRIBUTES, KERNEL)
)
ONLY_ON_ITSELF: Final = "prlimit64 sched_setaffinity"
OTHER_SIGNALS: Final = "rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"
# clone3 hides its flags from a filter. The numbers are fchmodat2, setxattrat, removexattrat and
# file_setattr, which an older libseccomp cannot name. Libraries fall back when they are told "no such call".
ABSENT: Final = ("clone3", 452, 463, 466, 469)

CLONE_NEWUSER: Final = 0x10000000
PR_SET_DUMPABLE: Final = 4
F_SETOWN_EX: Final = 15
SOCKET_TYPE_MASK: Final = 0xF
LOW_WORD: Final = 0xFFFFFFFF
# Typing into a terminal, setting a file's flags, and reserving disk without writing it.
DENIED_IOCTLS: Final = (0x5412, 0x40086602, 0x401C5820, 0x40305828, 0x4030582A, 0x40305839)
OWNER_IOCTLS: Final = (0x8901, 0x8902)
SET_MODE_FILTER: Final = 1
NEW_LISTENER: Final = 8
INSTRUCTION_BYTES: Final = 8
BINARY_TREE: Final = 2


class SyscallFilter:
    """Compiled once, so that a start only has to load it."""

    def __init__(self, *, shares_uid: bool, signals_are_scoped: bool) -> None:
        self._shares_uid = shares_uid
        self._signals_are_scoped = signals_are_scoped
        self._codes: list[object] = []  # The programs point into these.
        # Where another supervisor is above us, as on WSL2 with mirrored networking, we cannot be one. Most
        # builds only need to be told that chmod has worked: what they make gets its modes later.
        self._unsupervised_program = self._compile(ERRNO(0), ERRNO(errno.EPERM))
        self._program = self._compile(pyseccomp.NOTIFY, pyseccomp.NOTIFY) if shares_uid else b""
        self._seccomp = pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, "seccomp")

    def load(self) -> int | None:
        """Filter this process for good. Returns the descriptor on which supervised calls arrive, if any."""
        if self._shares_uid:
            try:
                return libc.call("syscall", self._seccomp, SET_MODE_FILTER, NEW_LISTENER, self._program)
            except OSError as error:
                if error.errno != errno.EBUSY:
                    raise
        libc.call("syscall", self._seccomp, SET_MODE_FILTER, 0, self._unsupervised_program)
        return None

    def _compile(self, on_file_call: int, on_signal: int) -> bytes:
        rules = _rules()
        for name in FILE_CALLS if self._shares_uid else ():
            rules.add_rule(on_file_call, name)
        if self._shares_uid and not self._signals_are_scoped:
            _limit_signals(rules, on_signal)
        with os.fdopen(libc.memory_file(), "w+b") as file:
            rules.export_bpf(file)
            file.seek(0)
            code = file.read()
        self._codes.append(buffer := ctypes.create_string_buffer(code))
        return struct.pack("HP", len(code) // INSTRUCTION_BYTES, ctypes.addressof(buffer))


def _rules() -> pyseccomp.SyscallFilter:
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    refuse = ERRNO(errno.EPERM)
    rules.set_attr(pyseccomp.Attr.ACT_BADARCH, ERRNO(errno.ENOSYS))
    rules.set_attr(pyseccomp.Attr.CTL_OPTIMIZE, BINARY_TREE)
    for name in DENIED.split():
        rules.add_rule(refuse, name)
    for name in ONLY_ON_ITSELF.split():
        rules.add_rule(refuse, name, Arg(0, NE, 0))
    for absent in ABSENT:
        rules.add_rule(ERRNO(errno.ENOSYS), absent)
    rules.add_rule(ERRNO(errno.EOPNOTSUPP), "fallocate")  # It fills a disk faster than we can look.
    rules.add_rule(refuse, "clone", Arg(0, MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER))
    rules.add_rule(refuse, "prctl", Arg(0, MASKED_EQ, LOW_WORD, PR_SET_DUMPABLE), Arg(1, EQ, 0))
    rules.add_rule(refuse, "socketpair", Arg(0, NE, socket.AF_UNIX))
    for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):  # Either can send to any socket by name.
        rules.add_rule(refuse, "socketpair", Arg(1, MASKED_EQ, SOCKET_TYPE_MASK, kind))
    for request in DENIED_IOCTLS:
        rules.add_rule(refuse, "ioctl", Arg(1, MASKED_EQ, LOW_WORD, request))
    return rules


def _limit_signals(rules: pyseccomp.SyscallFilter, on_signal: int) -> None:
    refuse = ERRNO(errno.EPERM)
    for name in SIGNAL_CALLS:
        rules.add_rule(on_signal, name)
    for name in OTHER_SIGNALS.split():
        rules.add_rule(refuse, name)
    # A descriptor's owner is sent SIGIO.
    for command in (fcntl.F_SETOWN, F_SETOWN_EX):
        rules.add_rule(refuse, "fcntl", Arg(1, MASKED_EQ, LOW_WORD, command))
    for request in OWNER_IOCTLS:
        rules.add_rule(refuse, "ioctl", Arg(1, MASKED_EQ, LOW_WORD, request))
