"""Loads games' kernels while a worker has nothing else to do, compiling those that the cache lacks."""

import gc
import threading
import time
from collections.abc import Callable, Sequence
from typing import Final

import numpy as np

from matchyard.games.interface import Indices, Records, Setup
from matchyard.games.registry import find_game
from matchyard_bots.registry import builtins_of

FIRST: Final[Indices] = np.zeros(1, np.int64)
GIVE_WAY_S: Final = 0.02
FIRST_JOBS_S: Final = 5.0  # A new league's first matches need only the rules and the built-ins.


class WarmUp(threading.Thread):
    """A job holds `turn`, so it waits for one part at most, and never for a game that it does not play."""

    def __init__(self, games: Sequence[str], backwards: bool) -> None:
        super().__init__(name="warm-up", daemon=True)
        self.turn = threading.Lock()
        self._setups = [find_game(game).setup() for game in games]
        # A kernel is compiled by one process only, so two workers that start from each end halve the wait.
        self._direction = -1 if backwards else 1

    def run(self) -> None:
        self._load([_rules, _builtins])
        time.sleep(FIRST_JOBS_S)
        self._load([_features, _protocol])

    def _load(self, parts: list[Callable[[Setup], None]]) -> None:
        for setup in self._setups:
            for part in parts[:: self._direction]:
                with self.turn:
                    part(setup)
                    gc.freeze()  # Or each full collection would walk all that numba has loaded.
                time.sleep(GIVE_WAY_S)


def _rules(setup: Setup) -> None:
    matches = setup.matches(1)
    matches.reset(FIRST, FIRST + setup.game.seeds.start)
    matches.step(np.zeros((1, setup.seats), setup.game.action_dtype))
    matches.outcomes(FIRST)


def _protocol(setup: Setup) -> None:
    dialogue, view, action = setup.dialogue(), _first_view(setup), np.zeros(1, setup.game.action_dtype)
    dialogue.prompt(view)
    dialogue.parse(view, bytearray(dialogue.phrase(view, action)), action)


def _features(setup: Setup) -> None:
    if contract := setup.game.contract:
        features, view = setup.features(1), _first_view(setup)
        logits = {name: np.zeros((1, *shape), np.float32) for name, shape in contract.outputs.items()}
        features.encode(view, FIRST)
        features.best_actions(view, FIRST, logits)


def _builtins(setup: Setup) -> None:
    """A held-out one may take longer to compile than all the rest, which other games' jobs would wait for."""
    for builtin in builtins_of(setup.game.name).values():
        if builtin.spars and not builtin.held_out:
            builtin.create(setup, builtin.parameters(), 1).act(_first_view(setup), FIRST)


def _first_view(setup: Setup) -> Records:
    matches = setup.matches(1)
    matches.reset(FIRST, FIRST + setup.game.seeds.start)
    return matches.views(FIRST, FIRST)
