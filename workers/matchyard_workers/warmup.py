"""Loads a game's kernels before its first job, compiling those that the cache lacks."""

from typing import Final

import numpy as np

from matchyard.games.interface import Indices, Records, Setup
from matchyard.games.registry import find_game
from matchyard_bots.registry import builtins_of

FIRST: Final[Indices] = np.zeros(1, np.int64)


def warm_up(game: str, backwards: bool) -> None:
    """A kernel is compiled by one process only, so two workers that start from each end halve the wait."""
    setup = find_game(game).setup()
    parts = [_rules, _protocol, _features, _builtins]
    for part in reversed(parts) if backwards else parts:
        part(setup)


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
    for builtin in builtins_of(setup.game.name).values():
        if builtin.spars:
            builtin.create(setup, builtin.parameters(), 1).act(_first_view(setup), FIRST)


def _first_view(setup: Setup) -> Records:
    matches = setup.matches(1)
    matches.reset(FIRST, FIRST + setup.game.seeds.start)
    return matches.views(FIRST, FIRST)
