"""Sandboxed matches of near-free C bots, against merely piping the text and the official referee.

python -m benchmarks.programs [--matches N]

MATCHYARD_PEER_SEABED is the official referee's command, with brutaltester's flags.
"""

import argparse
import os
import select
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from matchyard.games.registry import find_game
from matchyard.replays import decode_replay, simulate
from matchyard.results import Fixture
from matchyard_arena.arena import Arena

from benchmarks.report import peer_command, report, timed

# Its drones sink and never surface, so every match lasts 200 turns.
BOT = r"""
#include <stdio.h>
#include <stdlib.h>
static char line[256];
static int number(void) {
    if (!fgets(line, sizeof line, stdin)) exit(0);
    return atoi(line);
}
static void skip_list(void) { for (int count = number(); count > 0; count--) number(); }
int main(void) {
    skip_list();
    for (;;) {
        number(), number();
        for (int list = 0; list < 7; list++) skip_list();
        fputs("WAIT 0\nWAIT 0\n", stdout);
        fflush(stdout);
    }
}
"""
ROUNDS = 3
PEER_MATCHES = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, default=300, help="in each round")
    count = parser.parse_args().matches
    print(f"Seabed Security, two near-free C bots, {count} matches")
    setup = find_game("seabed").setup()
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "bot.c")
        source.write_text(BOT)
        with Arena(cache=Path(folder, "cache")) as arena:
            bot = arena.resolve(str(source), setup)
            [sample] = arena.referee(setup).play([bot], [Fixture(1, (0, 0))])
        executable = str(bot.folder / "bot")
        exchanges = simulate(decode_replay(sample.replay)).exchanges
        prompts = [[exchange.input.encode() for exchange in seat] for seat in exchanges]
        fixtures = [Fixture(seed, (0, 0)) for seed in range(1, count + 1)]
        runs, floors = [], []
        for _ in range(ROUNDS):  # In turns, so that both meet the same load
            # Closing the arena waits for its launcher, so that its CPU time and the bots' are counted.
            with timed() as ours, Arena(cache=Path(folder, "cache")) as arena:
                results = arena.referee(setup).play([bot], fixtures)
            with timed() as floor:
                for _ in fixtures:
                    pipe_text(executable, prompts)
            runs.append(ours)
            floors.append(floor)
        assert all((result.faults, result.turns) == ([None, None], 200) for result in results)
        match_s, floor_s = (median(one.cpu_s for one in timings) / count for timings in (runs, floors))
        report("Matchyard, sandboxed and keeping replays: CPU for a match", match_s * 1000, "ms")
        report("Matchyard: matches by the wall clock", count / median(run.wall_s for run in runs), "a second")
        report("Floor, only starting the bots and piping them the text: CPU", floor_s * 1000, "ms")
        report("Matchyard's CPU over the floor's", match_s / floor_s, "times", at_most=4)

        if peer := peer_command("MATCHYARD_PEER_SEABED"):
            with timed() as official:
                for seed in range(1, PEER_MATCHES + 1):
                    command = [*peer, "-p1", executable, "-p2", executable, "-d", f"seed={seed}"]
                    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
                    assert list(map(int, printed.split()[:2])) == results[seed - 1].scores, printed
            peer_s = official.cpu_s / PEER_MATCHES
            report("The official referee, one JVM a match: CPU", peer_s * 1000, "ms")
            report(
                "Matches a CPU second, over the official referee's", peer_s / match_s, "times", at_least=100
            )


def pipe_text(executable: str, prompts: list[list[bytes]]) -> None:
    with ExitStack() as stack:
        seats = []
        for _ in prompts:
            bot = stack.enter_context(
                subprocess.Popen([executable], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            )
            poll = select.poll()
            poll.register(bot.stdout, select.POLLIN)
            seats.append((bot.stdin.fileno(), poll, bot.stdout.fileno()))
        for turn in zip(*prompts, strict=True):
            for (stdin, poll, stdout), prompt in zip(seats, turn, strict=True):
                os.write(stdin, prompt)
                poll.poll()
                os.read(stdout, 4096)


if __name__ == "__main__":
    main()
