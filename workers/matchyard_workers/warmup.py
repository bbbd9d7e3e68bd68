"""Loads a game's kernels before its first job, compiling those that the cache lacks."""

import random
from collections.abc import Callable
from functools import partial
from typing import Final

import numpy as np

from matchyard.games.interface import Indices, Records, Setup
from matchyard.games.registry import find_game
from matchyard_bots.interface import Builtin
from matchyard_bots.registry import builtins_of

FIRST: Final[Indices] = np.zeros(1, np.int64)


def warm_up(game: str) -> None:
    """A kernel is compiled by one process at a time, so each worker takes the parts in its own order."""
    setup = find_game(game).setup()
    parts: list[Callable[[Setup], None]] = [_rules, _protocol]
    parts += [partial(_builtin, builtin) for builtin in builtins_of(game).values() if builtin.spars]
    if setup.game.contract:
        parts.append(_features)
    random.shuffle(parts)
    for part in parts:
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


def _builtin(builtin: Builtin, setup: Setup) -> None:
    builtin.create(setup, builtin.parameters(), 1).act(_first_view(setup), FIRST)


def _features(setup: Setup) -> None:
    features, view = setup.features(1), _first_view(setup)
    outputs = setup.game.contract.outputs if setup.game.contract else {}
    features.encode(view, FIRST)
    features.best_actions(
        view, FIRST, {name: np.zeros((1, *shape), np.float32) for name, shape in outputs.items()}
    )


def _first_view(setup: Setup) -> Records:
    matches = setup.matches(1)
    matches.reset(FIRST, FIRST + setup.game.seeds.start)
    return matches.views(FIRST, FIRST)
