"""Halite III's built-in bots."""

from typing import Final

from matchyard.games.interface import Setup
from matchyard.validation import Settings
from matchyard_bots.interface import Brain, Builtin


def _random(setup: Setup, parameters: Settings, lanes: int) -> Brain:
    from matchyard_bots.halite.wanderer import Wanderer

    return Wanderer()


BUILTINS: Final = (
    Builtin("random", "Plays as the official starter bot: ships wander off poor cells.", Settings, _random),
)
