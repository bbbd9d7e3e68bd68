"""Sandboxed Halite III matches of near-free C bots, against the official engine with its replays off.

python -m benchmarks.halite_referee [--matches N]

MATCHYARD_PEER_HALITE is the official engine's command. Its replay files are also compared with ours.
"""

import argparse
import ctypes
import json
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from statistics import median

import zstandard

from matchyard.games.registry import find_game
from matchyard.replays import decode_replay, official_replay, simulate
from matchyard.results import Fixture
from matchyard_arena.arena import Arena

from benchmarks.programs import pipe_text
from benchmarks.report import peer_command, report, timed

# With FLEET it spawns until turn 200, and its ships wander, mine and come home without colliding.
BOT = r"""
#include <stdio.h>
#include <stdlib.h>
static char line[2048], *rest, returning[2000];
static int halite[64][64], taken[64][64], ships[500][4], size;
static int next(void) {
    int value = 0;
    for (; *rest >= '0'; rest++) value = 10 * value + *rest - '0';
    rest++;
    return value;
}
static int first(void) {
    if (!(rest = fgets(line, sizeof line, stdin))) exit(0);
    return next();
}
static void steer(int id, int x, int y, int cargo, int home_x, int home_y, int turn) {
    int home = x == home_x && y == home_y, way = (id / 4 + turn / 16) % 4;
    returning[id] = !home && (returning[id] || cargo > 800);
    if (cargo < halite[y][x] / 10 || (!returning[id] && halite[y][x] > 40)) return;
    if (returning[id]) way = x < home_x ? 1 : x > home_x ? 3 : y < home_y ? 2 : 0;
    for (int tries = 0; tries < 4; tries++, way = (way + 1) % 4) {
        int to_x = (x + (way == 1) - (way == 3) + size) % size;
        int to_y = (y + (way == 2) - (way == 0) + size) % size;
        if (taken[to_y][to_x] == turn) continue;
        taken[y][x] = 0, taken[to_y][to_x] = turn;
        printf("m %d %c ", id, "nesw"[way]);
        return;
    }
}
int main(void) {
    fgets(line, sizeof line, stdin);
    int seats = first(), me = next(), home_x, home_y;
    for (int seat = 0; seat < seats; seat++) if (first() == me) home_x = next(), home_y = next();
    size = first();
    for (int y = 0; y < size; y++) for (int x = 0; x < size; x++) halite[y][x] = x ? next() : first();
    for (fputs("bot", stdout);;) {
        putchar('\n');
        fflush(stdout);
        int turn = first(), own = 0, bank = 0;
        for (int seat = 0; seat < seats; seat++) {
            first();
            int count = next();
            if (seat == me) next(), bank = next();
            while (count--) {
                int id = first(), x = next(), y = next(), *ship = ships[own];
                taken[y][x] = turn;
                if (seat == me) ship[0] = id, ship[1] = x, ship[2] = y, ship[3] = next(), own++;
            }
        }
        for (int count = first(); count--;) {
            int x = first(), y = next();
            halite[y][x] = next();
        }
        while (own--) steer(ships[own][0], ships[own][1], ships[own][2], ships[own][3], home_x, home_y, turn);
        if (FLEET && turn <= 200 && bank >= 1000 && taken[home_y][home_x] != turn) putchar('g');
    }
}
"""
CASES = [(2, 32, 50), (4, 64, 115)]  # Seats, side, and the most CPU milliseconds for a match
ROUNDS = 3
PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--matches", type=int, default=40, help="in each round; the engine plays a fifth")
    count, peer = parser.parse_args().matches, peer_command("MATCHYARD_PEER_HALITE")
    # The engine kills its bots without waiting. Adopting them lets their CPU time count, as ours does.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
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

    exchanges = simulate(decode_replay(sample.replay)).exchanges
    prompts = [[exchange.input.encode() for exchange in seat] for seat in exchanges]
    ours, floors, theirs = [], [], []
    for _ in range(ROUNDS):  # In turns, so that both meet the same load
        # Closing the arena waits for its launcher, so that its CPU time and the bots' are counted.
        with timed() as timing, Arena(cache=cache) as arena:
            results = arena.referee(setup).play([bot], fixtures)
        assert all(result.replay and not any(result.faults) for result in results)
        ours.append(timing.cpu_s / count)
        with timed() as timing:
            for _ in fixtures:
                pipe_text(str(bot.folder / "bot"), prompts)
        floors.append(timing.cpu_s / count)
        if peer:
            checked = results[: max(count // 5, 1)]
            with timed() as timing:
                for result in checked:
                    stats = run_engine(result.seed, "--no-replay")["stats"]
                    assert [stats[str(seat)]["rank"] for seat in range(seats)] == result.ranks
                wait_for_orphans()
            theirs.append(timing.cpu_s / len(checked))

    report(
        "Matchyard, sandboxed and keeping replays: CPU for a match",
        median(ours) * 1000,
        "ms",
        at_most=most_ms,
    )
    report("Floor, only starting the bots and piping them the text: CPU", median(floors) * 1000, "ms")
    if peer:
        report("The official engine, replays off: CPU for a match", median(theirs) * 1000, "ms")
        report("Matches a CPU second, over the engine's", median(theirs) / median(ours), "times", at_least=3)
        official = Path(run_engine(sample.seed, "-i", str(source.parent))["replay"]).read_bytes()
        wait_for_orphans()
        exported = official_replay(decode_replay(sample.replay), ["bot"] * seats)
        report(
            "Parts of our .hlt file that differ from the engine's", differences(exported, official), at_most=0
        )


def wait_for_orphans() -> None:
    with suppress(ChildProcessError):
        while True:
            os.wait()


def differences(*files: bytes) -> int:
    ours, theirs = replays = [json.loads(zstandard.decompress(file)) for file in files]
    for replay in replays:
        del replay["game_statistics"]["execution_time"]
    return sum(ours.get(key) != theirs.get(key) for key in ours | theirs)


if __name__ == "__main__":
    main()
