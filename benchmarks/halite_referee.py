"""Sandboxed Halite III matches of near-free C bots, against the official engine with its replays off.

python -m benchmarks.halite_referee [--matches N]

MATCHYARD_PEER_HALITE is the official engine's command. Its replay files are also compared with ours.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import zstandard

from matchyard.games.registry import find_game
from matchyard.replays import decode_replay, official_replay
from matchyard.results import Fixture
from matchyard_arena.arena import Arena

from benchmarks.report import peer_command, report, timed

# With FLEET it spawns five ships, which each sail a different way out and then mine where they are.
BOT = r"""
#include <stdio.h>
#include <stdlib.h>
static char line[2048], *rest;
static long next(void) { return strtol(rest, &rest, 10); }
static long first(void) {
    if (!(rest = fgets(line, sizeof line, stdin))) exit(0);
    return next();
}
static void skip(long lines) { while (lines--) first(); }
int main(void) {
    first();
    long seats = first(), me = next();
    skip(seats);
    skip(first());
    for (fputs("bot", stdout);;) {
        putchar('\n');
        fflush(stdout);
        long turn = first();
        for (long seat = 0; seat < seats; seat++) {
            first();
            long ships = next(), dropoffs = next();
            while (ships--) {
                long id = first(), order = id / seats;
                if (seat == me) printf("m %ld %c ", id, turn < 30 - 3 * order ? "nesw"[order % 4] : 'o');
            }
            skip(dropoffs);
        }
        skip(first());
        if (FLEET && turn <= 10 && turn % 2) putchar('g');
    }
}
"""
CASES = [(2, 32, 50), (4, 64, 115)]  # Seats, side, and the most CPU milliseconds for a match
ROUNDS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, default=40, help="in each round; the engine plays a fifth")
    count, peer = parser.parse_args().matches, peer_command("MATCHYARD_PEER_HALITE")
    with tempfile.TemporaryDirectory() as folder:
        for fleet in (0, 1):
            source = Path(folder, f"bot{fleet}.c")
            source.write_text(f"#define FLEET {fleet}\n{BOT}")
            for seats, size, most_ms in CASES:
                print(f"Halite III, {seats} bots {'with' if fleet else 'without'} ships on {size} by {size}")
                compare(source, seats, size, most_ms, count, peer)


def compare(source: Path, seats: int, size: int, most_ms: int, count: int, peer: list[str] | None) -> None:
    setup, cache = find_game("halite").setup({"size": size}, seats), source.with_name("cache")
    fixtures = [Fixture(seed, (0,) * seats) for seed in range(1, count + 1)]
    with Arena(cache=cache) as arena:
        bot = arena.resolve(str(source), setup)
        [sample] = arena.referee(setup).play([bot], fixtures[:1])

    def run_engine(seed: int, *flags: str) -> dict:
        sizes = ["--width", str(size), "--height", str(size)]
        command = [*peer, "-s", str(seed), *sizes, "--no-logs", "--results-as-json", *flags]
        return json.loads(subprocess.check_output(command + [str(bot.folder / "bot")] * seats))

    ours, theirs = [], []
    for _ in range(ROUNDS):  # In turns, so that both meet the same load
        # Closing the arena waits for its launcher, so that its CPU time and the bots' are counted.
        with timed() as timing, Arena(cache=cache) as arena:
            results = arena.referee(setup).play([bot], fixtures)
        assert all(result.turns >= 400 and result.replay and not any(result.faults) for result in results)
        ours.append(timing.cpu_s / count)
        if peer:
            checked = results[: max(count // 5, 1)]
            with timed() as timing:
                for result in checked:
                    stats = run_engine(result.seed, "--no-replay")["stats"]
                    assert [stats[str(seat)]["rank"] for seat in range(seats)] == result.ranks
            theirs.append(timing.cpu_s / len(checked))

    report(
        "Matchyard, sandboxed and keeping replays: CPU for a match",
        median(ours) * 1000,
        "ms",
        at_most=most_ms,
    )
    if peer:
        report("The official engine, replays off: CPU for a match", median(theirs) * 1000, "ms")
        report("Matches a CPU second, over the engine's", median(theirs) / median(ours), "times", at_least=3)
        official = Path(run_engine(sample.seed, "-i", str(source.parent))["replay"]).read_bytes()
        exported = official_replay(decode_replay(sample.replay), ["bot"] * seats)
        report(
            "Parts of our .hlt file that differ from the engine's", differences(exported, official), at_most=0
        )


def differences(*files: bytes) -> int:
    ours, theirs = replays = [json.loads(zstandard.decompress(file)) for file in files]
    for replay in replays:
        del replay["game_statistics"]["execution_time"]
    return sum(ours.get(key) != theirs.get(key) for key in ours | theirs)


if __name__ == "__main__":
    main()
