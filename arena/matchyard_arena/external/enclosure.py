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


def main() -> None:
    split = sys.argv.index("--")
    copy, streams, *readable = sys.argv[1:split]
    # A bot that does not read would block the relay of its input, so its output has another.
    for some in ([STDIN] * ("0" in streams), [int(stream) for stream in streams.lstrip("0")]):
        if some:
            copy_streams(copy, some)
    if readable:
        enclose(readable)
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)
    # os.execvp imports a module, which can no longer be read.
    os.execv("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *sys.argv[split + 1 :]])


def copy_streams(copy: str, streams: list[int]) -> None:
    """Pass streams through a relay, which is no child of the bot and ends when they do."""
    routes, own_ends = {}, {}
    for stream in streams:
        read_end, write_end = os.pipe()
        file = os.open(f"{copy}.{stream}", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        if stream == STDIN:
            routes[STDIN], own_ends[stream] = (file, write_end), read_end
        else:
            routes[read_end], own_ends[stream] = (file, stream), write_end
    if not os.fork():
        try:
            if not os.fork():
                for descriptor in (*{0, 1, 2}.difference(streams), *own_ends.values()):
                    os.close(descriptor)
                _relay(routes)
        finally:
            os._exit(0)
    os.wait()
    for stream, end in own_ends.items():
        os.dup2(end, stream)


def _relay(routes: dict[int, tuple[int, int]]) -> None:
    while routes:
        for source in select.select(list(routes), [], [])[0]:
            file, stream = routes[source]
            if not (chunk := os.read(source, 1 << 16)):
                os.close(stream)
                del routes[source]
                continue
            if os.lseek(file, 0, os.SEEK_END) > MAX_COPY_BYTES:
                os.ftruncate(file, 0)
            os.write(file, chunk)  # First, so that the copy has all that the referee has read.
            while chunk:
                chunk = chunk[os.write(stream, chunk) :]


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
