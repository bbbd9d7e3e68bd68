"""Seabed's rules and features on one core, in live matches between trained networks.

python -m benchmarks.seabed_referee [--turns N]
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from matchyard.games.seabed.game import GAME
from matchyard.games.seabed.training import NETWORK
from matchyard_arena.hosts.onnx_host import onnxruntime

from benchmarks.report import report
from benchmarks.seabed_checkpoints import TRAINED

MATCHES = 256


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000, help=f"of each of {MATCHES} slots")
    turns = parser.parse_args().turns
    play(2)  # Loads the kernels
    spent = play(turns)
    print(f"Seabed, {MATCHES} live matches at a time")
    rules_s = spent["step"] + spent["reset"]
    report("Rules, with new maps: turns", turns * MATCHES / rules_s, "a CPU second", at_least=1_000_000)
    report("The 156k network in onnxruntime: decisions", 2 * turns * MATCHES / spent["run"], "a CPU second")
    for part, label in (
        ("views", "Views"),
        ("encode", "Features"),
        ("best_actions", "Choosing and steering"),
    ):
        report(f"{label}, as a share of the network's time", 100 * spent[part] / spent["run"], "%")


def play(turns: int) -> Counter[str]:
    spent: Counter[str] = Counter()

    def timed_call(function: Callable[..., Any], *arguments: Any) -> Any:
        began = time.thread_time()
        result = function(*arguments)
        spent[function.__name__] += time.thread_time() - began
        return result

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    network = onnxruntime.InferenceSession(TRAINED, options)
    matches, features = GAME.setup().matches(MATCHES), GAME.setup().features(2 * MATCHES)
    lanes, state = np.arange(2 * MATCHES), np.zeros((2 * MATCHES, NETWORK.state_size), np.float32)
    for turn in range(turns):
        finished = np.flatnonzero(~matches.asked[:, 0])
        timed_call(matches.reset, finished, finished + turn * MATCHES)
        state.reshape(MATCHES, -1)[finished] = 0
        views = timed_call(matches.views, lanes // 2, lanes % 2)
        inputs = timed_call(features.encode, views, lanes)
        move, light, state = timed_call(
            network.run, ["move", "light", "next_state"], inputs | {"state": state}
        )
        actions = timed_call(features.best_actions, views, lanes, {"move": move, "light": light})
        timed_call(matches.step, actions.reshape(MATCHES, 2))
    return spent


if __name__ == "__main__":
    main()
