"""Names and describes the built-in Seabed bots."""

from typing import Final

from matchyard.games.interface import Setup
from matchyard.validation import Settings
from matchyard_bots.interface import Brain, Builtin


def _wanderer(setup: Setup, parameters: Settings, lanes: int) -> Brain:
    from matchyard_bots.seabed.wanderer import Wanderer

    return Wanderer()


BUILTINS: Final = (Builtin("random", "Heads for a new random point every turn.", Settings, _wanderer),)
