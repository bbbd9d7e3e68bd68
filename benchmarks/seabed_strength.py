"""Seabed bots' scores against a bot that we did not write, and against the built-ins.

MATCHYARD_SEABED_RIVAL=BOT python -m benchmarks.seabed_strength [BOT ...] [--games 1000]

Bots are named as for `matchyard play`. Without any, it scores builtin:network.
"""

import argparse

from matchyard.games.seabed.game import GAME
from matchyard_arena.arena import Arena
from matchyard_arena.series import series
from matchyard_bots.search.tallies import tally_of

from benchmarks.report import peer_command, report

SETUP = GAME.setup()
TARGETS = {"builtin:network": 75}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bots", nargs="*", default=["builtin:network"])
    parser.add_argument("--games", type=int, default=1000)
    parser.add_argument("--builtins", nargs="*", default=["diver", "pusher", "racer"])
    arguments = parser.parse_args()
    real = peer_command("MATCHYARD_SEABED_RIVAL") or []
    with Arena() as arena:
        for name in arguments.bots:
            print(name, flush=True)
            for rival in [*real, *(f"builtin:{builtin}" for builtin in arguments.builtins)]:
                bots = [arena.resolve(one, SETUP) for one in (name, rival)]
                results = arena.referee(SETUP).play(bots, series(GAME.seeds, 1, 2, arguments.games))
                tally, target = tally_of(results, 0), 70 if name.endswith(".onnx") else TARGETS.get(name)
                margin = f"% ± {100 * tally.margin:.1f}"
                report(
                    f"Against {rival}", 100 * tally.score, margin, at_least=target if rival in real else None
                )
                if faults := sum(any(result.faults) for result in results):
                    report("Matches that a fault decided", faults)


if __name__ == "__main__":
    main()
