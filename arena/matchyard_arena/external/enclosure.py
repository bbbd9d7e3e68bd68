"""Runs a bot that an external referee starts, walled off from that referee and from the other bots.

    python -IS enclosure.py COPY STREAMS READABLE... -- COMMAND...

For each digit of STREAMS, what passes that descriptor is kept in COPY.digit. With no READABLE, it is trusted.

The referee's own sandbox already holds. This adds a Landlock layer in which only the current folder can be
written and no other process signalled. It calls the kernel directly because it runs for every bot of every
match, and importing landlockpy takes five times as long as all of this.
"""

import _signal  # type: ignore[import-not-found]
import ctypes
import os
import select
import struct
import sys

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION, PATH_BENEATH = 1, 1
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, TRUNCATE = 1, 2, 4, 8, 1 << 14
RIGHTS_BY_ABI = {1: 13, 2: 14}  # How many there are; later versions have at least 15
SIGNAL_SCOPE, SIGNAL_SCOPE_ABI = 2, 6
STDIN = 0
MAX_COPY_BYTES = 4 << 20
MAX_PIPE_BYTES = 1 << 20
SET_DEATH_SIGNAL = 1  # Of prctl: what a process gets when its parent ends


def main() -> None:
    split = sys.argv.index("--")
    copy, streams, *readable = sys.argv[1:split]
    if "0" in streams:
        copy_input(copy)
    if outputs := [int(stream) for stream in streams.lstrip("0")]:
        copy_output(copy, outputs)
    if readable:
        enclose(readable)
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)
    # os.execvp imports a module, which can no longer be read.
    os.execv("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *sys.argv[split + 1 :]])


def copy_input(copy: str) -> None:
    """Through a relay of its own, since a bot that does not read would block it."""
    read_end, write_end = os.pipe()
    if not os.fork():
        try:
            if not os.fork():
                for descriptor in (1, 2, read_end):
                    os.close(descriptor)
                _relay({STDIN: (_open_copy(copy, STDIN), write_end)})
        finally:
            os._exit(0)
    os.wait()
    os.dup2(read_end, STDIN)
    os.close(read_end)
    os.close(write_end)


def copy_output(copy: str, streams: list[int]) -> None:
    """Returns in a child, for the bot. This process relays its output, and then ends as the bot did.

    So a referee that sees its bot end has been sent all that it wrote.
    """
    pipes, relay = {stream: os.pipe() for stream in streams}, os.getpid()
    routes = {pipes[stream][0]: (_open_copy(copy, stream), stream) for stream in streams}
    ended, alarm = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    _signal.set_wakeup_fd(alarm)
    _signal.signal(_signal.SIGCHLD, lambda *_: None)
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    if not (bot := os.fork()):
        _LIBC.prctl(SET_DEATH_SIGNAL, ctypes.c_ulong(_signal.SIGKILL))
        if os.getppid() != relay:
            os._exit(1)
        for stream, (_, write_end) in pipes.items():
            os.dup2(write_end, stream)
        return
    for descriptor in (STDIN, *(write_end for _, write_end in pipes.values())):
        os.close(descriptor)
    while not (status := os.waitpid(bot, os.WNOHANG * bool(routes)))[0]:
        if ended in _pass_on(routes, [ended]):
            os.read(ended, MAX_PIPE_BYTES)
    _pass_on(routes, [], timeout_s=0)
    _pass_on(routes, [], timeout_s=0)  # Which finds the ends of those that only the bot held
    if routes and not os.fork():  # For what the bot has left running
        _relay(routes)
        os._exit(0)
    if (code := os.waitstatus_to_exitcode(status[1])) < 0:
        _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)
        os.kill(relay, -code)
    os._exit(code if code >= 0 else 128 - code)


def _open_copy(copy: str, stream: int) -> int:
    return os.open(f"{copy}.{stream}", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)


def _relay(routes: dict[int, tuple[int, int]]) -> None:
    while routes:
        _pass_on(routes, [])


def _pass_on(
    routes: dict[int, tuple[int, int]], others: list[int], timeout_s: int | None = None
) -> list[int]:
    """What is waiting at each source, to its copy and its stream. Returns the descriptors that were ready."""
    ready: list[int] = select.select([*routes, *others], [], [], timeout_s)[0]
    for source in routes.keys() & ready:
        file, stream = routes[source]
        chunk = os.read(source, MAX_PIPE_BYTES)
        is_open = bool(chunk)
        try:
            if os.lseek(file, 0, os.SEEK_END) > MAX_COPY_BYTES:
                os.ftruncate(file, 0)
            os.write(file, chunk)  # First, so that the copy has all that the referee has read.
            while chunk:
                chunk = chunk[os.write(stream, chunk) :]
        except OSError:
            is_open = False
        if not is_open:
            os.close(stream)
            os.close(source)
            del routes[source]
    return ready


def enclose(readable: list[str]) -> None:
    abi = _call(CREATE_RULESET, None, 0, ASK_VERSION)
    everything = (1 << RIGHTS_BY_ABI.get(abi, 15)) - 1
    attributes = struct.pack("QQQ", everything, 0, SIGNAL_SCOPE if abi >= SIGNAL_SCOPE_ABI else 0)
    ruleset = _call(CREATE_RULESET, attributes, len(attributes), 0)
    rules = [(".", everything), (os.devnull, (READ_FILE | WRITE_FILE | TRUNCATE) & everything)]
    for path in filter(os.path.exists, readable):
        rules.append((path, EXECUTE | READ_FILE | (READ_DIR if os.path.isdir(path) else 0)))  # noqa: PTH112
    for path, rights in rules:
        _call(ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", rights, os.open(path, os.O_PATH)), 0)
    _call(RESTRICT_SELF, ruleset, 0)


def _call(*arguments: int | bytes | None) -> int:
    result: int = _LIBC.syscall(
        *(ctypes.c_long(word) if isinstance(word, int) else word for word in arguments)
    )
    if result < 0:
        raise OSError(ctypes.get_errno(), "The bot could not be confined")
    return result


_LIBC = ctypes.CDLL(None, use_errno=True)

if __name__ == "__main__":
    main()
