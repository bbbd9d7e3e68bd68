"""Whether a packed checkpoint is still that checkpoint, and keeps to CodinGame's clock.

python -m benchmarks.packing [--checkpoint FILE] [--programs 1000] [--batched 10000]

MATCHYARD_OLD_PYTHON names a Python with NumPy 1.20 to run the packed bot in. Otherwise this one does.
"""

import argparse
import math
import shlex
import tempfile
from pathlib import Path

from matchyard.games.seabed.game import GAME
from matchyard.replays import decode_replay
from matchyard.results import MatchResult
from matchyard_arena.arena import Arena
from matchyard_arena.series import series
from matchyard_bots.seabed.catalog import NETWORK
from matchyard_training.packing.files import pack_file

from benchmarks.head_to_head import measure
from benchmarks.report import peer_command, report

SETUP = GAME.setup()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, default=NETWORK)
    parser.add_argument("--programs", type=int, default=100, help="matches of the packed program")
    parser.add_argument("--batched", type=int, default=10_000, help="matches of its quantised network")
    arguments = parser.parse_args()
    old_python = peer_command("MATCHYARD_OLD_PYTHON")
    with tempfile.TemporaryDirectory() as folder, Arena() as arena:
        source, cut = Path(folder, "bot.py"), Path(folder, "quantised.onnx")
        report("Characters", pack_file(arguments.checkpoint, source, quantised=cut), at_most=100_000)
        names = (
            f"cmd:{shlex.join([*old_python, str(source)])}" if old_python else source,
            cut,
            arguments.checkpoint,
        )
        packed, quantised, original = (arena.resolve(str(name), SETUP) for name in names)
        rival, fixtures = (
            arena.resolve("builtin:diver", SETUP),
            series(GAME.seeds, 1, 2, arguments.programs, keep_replays=True),
        )
        as_program, as_network = (
            arena.referee(SETUP).play([bot, rival], fixtures) for bot in (packed, quantised)
        )
        faults = sum(bool(fault) for result in as_program for fault in result.faults)
        report(f"Time-outs and other faults in {arguments.programs:,} matches", faults, at_most=0)
        report(
            "Turns with the quantised network's move",
            100 * agreement(as_program, as_network),
            "%",
            at_least=99,
        )
        score, margin = measure(arena, quantised, original, arguments.batched, first_seed=1)
        report(
            f"Elo that quantising costs, over {arguments.batched:,} matches", -elo(score), "Elo", at_most=15
        )
        report("Half its 95% interval", elo(score + margin) - elo(score), "Elo")


def agreement(as_program: list[MatchResult], as_network: list[MatchResult]) -> float:
    """Over the turns in which both read the same: those of a match up to its first different move."""
    same = compared = 0
    for pair in zip(as_program, as_network, strict=True):
        outputs = (decode_replay(result.replay).seats[result.players.index(0)].outputs for result in pair)
        for one, other in zip(*outputs, strict=False):
            same, compared = same + (one == other), compared + 1
            if one != other:
                break
    return same / compared


def elo(score: float) -> float:
    return 400 * math.log10(score / (1 - score))


if __name__ == "__main__":
    main()
