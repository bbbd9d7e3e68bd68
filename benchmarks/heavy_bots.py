"""Bots as people bring them: ones that use their time, and ones with 100 MB of weights.

python -m benchmarks.heavy_bots [--opponents N]
"""

import argparse
import tempfile
from math import prod
from pathlib import Path

from matchyard.games.registry import find_game
from matchyard.networks.graph import Graph, random_layers
from matchyard.results import Fixture, rotations
from matchyard_arena.arena import Arena

from benchmarks.onnx_play import bare_runner, family, family_cpu_s
from benchmarks.programs import BOT
from benchmarks.report import report, timed
from tests.support import run_matchyard

SEABED = find_game("seabed").setup()
TURNS = 200
THINKING_S = 0.04
# It sleeps, so that all the CPU time that is measured is Matchyard's.
THINKER = "#include <unistd.h>\n" + BOT.replace("fputs(", f"usleep({THINKING_S * 1e6:.0f}), fputs(")
# It reads all its weights before its first move.
RUNTIME = BOT.replace(
    "int main(void) {",
    """static char weights[128 << 20];
    int main(void) {
    if (fread(weights, 1, sizeof weights, fopen(getenv("MATCHYARD_WEIGHTS"), "rb")) < 1e8) return 1;""",
)
WIDTH = 4800  # Of the two hidden layers, which then take 100 MB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--opponents", type=int, default=10, help="of 100 MB each")
    opponents = parser.parse_args().opponents
    with tempfile.TemporaryDirectory() as temporary, Arena(cache=Path(temporary, "cache")) as arena:
        folder = Path(temporary)
        thinkers(folder)
        networks = [large_network(folder / f"{seed}.onnx", seed) for seed in range(1 + opponents)]
        with_runtime(arena, folder, networks[0])
        as_onnx(arena, networks)


def thinkers(folder: Path) -> None:
    print("Seabed, two bots that take 40 ms a turn, two matches on two cores through `play`")
    timings = []
    for name, source in (("quick.c", BOT), ("quick.c", BOT), ("thinker.c", THINKER)):
        (bot := folder / name).write_text(source)
        with timed() as timing:
            run_matchyard("play", "seabed", bot, bot, "--games=2", "--jobs=2")
        timings.append(timing)
    _, quick, thinking = timings  # The first run may have had kernels to compile.
    own_s = 2 * TURNS * THINKING_S
    report("Wall time, over the bots' own in one match", (thinking.wall_s - quick.wall_s) / own_s, "times")
    report("CPU for a reply, beyond a quick bot's", (thinking.cpu_s - quick.cpu_s) / (4 * TURNS) * 1000, "ms")


def with_runtime(arena: Arena, folder: Path, weights: Path, matches: int = 10) -> None:
    print("A C runtime that reads 100 MB of weights in every match")
    (folder / "runtime.c").write_text(RUNTIME)
    with timed() as preparing:
        bot = arena.resolve(str(weights), SEABED, folder / "runtime.c")
    arena.referee(SEABED).play([bot], [Fixture(0, (0, 0))])
    with timed() as playing:
        results = arena.referee(SEABED).play([bot], [Fixture(seed, (0, 0)) for seed in range(matches)])
    assert not any(fault for result in results for fault in result.faults)
    report("Storing the weights and building the runtime", preparing.wall_s, "s")
    report("Matchyard's own CPU for a match", playing.cpu_s / matches * 1000, "ms")
    report("A match by the wall clock", playing.wall_s / matches * 1000, "ms")


def as_onnx(arena: Arena, networks: list[Path], rounds: int = 4) -> None:
    print(f"One ONNX policy of 100 MB against {len(networks) - 1}, {rounds} rounds with each in one job")
    before = family_cpu_s()
    bots = [arena.resolve(str(path), SEABED) for path in networks]
    report("CPU to store, load and try one", (family_cpu_s() - before) / len(bots), "s")
    pairs = [(seed, rival) for rival in range(1, len(bots)) for seed in range(rounds)]
    fixtures = [one for seed, rival in pairs for one in rotations(seed, (0, rival), seed)]
    before, resident = family_cpu_s(), []
    results = arena.referee(SEABED).play(
        bots, fixtures, lambda _: resident.append(sum(child.memory_info().rss for child in family()[1:]))
    )
    rate = 2 * sum(result.turns for result in results) / (family_cpu_s() - before)
    assert not any(fault for result in results for fault in result.faults)
    report("Decisions", rate, "a CPU second")
    report("Share of bare onnxruntime", 100 * rate / bare_runner(networks[0], 2 * rounds)(), "%")
    report("Most memory of the host", max(resident) / 2**20, "MiB", at_most=1000)


def large_network(path: Path, seed: int) -> Path:
    contract, graph = SEABED.game.contract, Graph()
    sizes = {"first": (WIDTH, sum(map(prod, contract.inputs.values()))), "second": (WIDTH, WIDTH)}
    layers = random_layers(
        sizes | {name: (prod(shape), WIDTH) for name, shape in contract.outputs.items()}, seed
    )
    rows = graph.apply("Concat", *(graph.apply("Flatten", name) for name in contract.inputs), axis=1)
    for name in sizes:
        rows = graph.swish(graph.dense(rows, layers[name]))
    for name, shape in contract.outputs.items():
        graph.reshape(graph.dense(rows, layers[name]), shape, name)
    path.write_bytes(graph.model("seabed", contract, contract.inputs, contract.outputs).SerializeToString())
    return path


if __name__ == "__main__":
    main()
