"""The fair clock, with the bot and three busy loops all held to one core."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from unittest.mock import Mock

from matchyard_arena.arena import Arena
from matchyard_arena.conversation import Conversation
from matchyard_arena.sandbox.client import Sandbox

from tests.arena.bots import SEABED, make_bot, play_one, transcript, write_files
from tests.arena.identities import as_each_user
from tests.support import need_program

# For each line that it reads, it spends that many milliseconds as its argument says.
THINKER = r"""
#include <stdio.h>
#include <time.h>
#include <unistd.h>
static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}
int main(int count, char **arguments) {
    for (int ms; scanf("%d", &ms) == 1; puts("done"), fflush(stdout)) {
        if (*arguments[1] == 's') usleep(ms * 1000);
        else for (double start = now(CLOCK_PROCESS_CPUTIME_ID); now(CLOCK_PROCESS_CPUTIME_ID) < start + ms;);
    }
}
"""
COMMANDS = {
    "directly": ["./thinker", "compute"],
    "through a shell": ["sh", "-c", "./thinker compute; exit"],
    "in a child for each turn": ["sh", "-c", "while read ms; do echo $ms | ./thinker compute; done"],
    "asleep": ["./thinker", "sleep"],
}


@contextmanager
def three_busy_loops():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    with ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, cores)
        for _ in range(3):
            loop = stack.enter_context(subprocess.Popen(["sh", "-c", "ulimit -t 30; while :; do :; done"]))
            stack.callback(loop.kill)
        yield


def in_time(sandbox, folder, command, turns_ms):
    """Whether each turn is answered within 50 ms, after a first turn for starting up."""
    with sandbox.scratch(folder) as scratch, sandbox.start(command, scratch, readable=[folder]) as process:
        conversation, answers = Conversation(process, print), []
        for ms, limit_s in [(0, 10), *((ms, 0.05) for ms in turns_ms)]:
            answers.append(not conversation.ask(b"%d\n" % ms, limit_s, lambda: b"\n" in conversation.pending))
            conversation.pending.clear()
        return answers[1:]


@as_each_user
def test_beside_busy_loops_40_ms_are_in_time_and_80_are_not(folder):
    thinker = write_files(folder / "bot", {"thinker.c": THINKER})
    subprocess.run([need_program("gcc"), "-o", "thinker", "thinker.c"], cwd=thinker, check=True)
    with Sandbox() as sandbox:
        sandbox.probe()
        with three_busy_loops():
            for way, command in COMMANDS.items():
                fair_ms = (
                    30 if "child" in way else 40
                )  # The kernel rounds the time of children that are gone.
                late_ms = 300 if way == "asleep" else 80  # Its wait for a core is forgiven too.
                turns = in_time(sandbox, thinker, command, [fair_ms] * 3 + [late_ms])
                assert turns == [True, True, True, False], (way, turns)


def test_a_starved_match_is_played_again_and_marked_if_that_did_not_help(tmp_path, monkeypatch):
    source = """
        import os, time
        for turn in range(4):
            os.read(0, 1 << 16)
            start = time.process_time()
            while turn and time.process_time() < start + 0.04:
                pass
            print("WAIT 0\\nWAIT 0")
    """
    with Arena(cache=tmp_path / "cache") as arena:
        bots = [make_bot(arena, tmp_path, {"thinker.py": source}), arena.resolve("builtin:random", SEABED)]
        play_one(arena, bots[1], bots[1], setup=SEABED)
    with three_busy_loops(), Arena(cache=tmp_path / "cache") as arena:
        monkeypatch.setattr(arena.sandbox, "start", start := Mock(wraps=arena.sandbox.start))
        result = play_one(arena, *bots, setup=SEABED)

    assert start.call_count == 2
    assert result.faults[0] == "crash: exited with status 0 (turn 5)"
    assert result.facts["starved"] == 1
    assert transcript(result).core_wait_ms > 100
