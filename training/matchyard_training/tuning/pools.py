"""The opponents that tuning uses unless it is told others."""

from typing import Final

from matchyard.games.interface import Setup
from matchyard_bots.registry import PREFIX, sparring_partners

TOO_WEAK_TO_TEACH: Final = "random"


def default_opponents(setup: Setup | None, *, held_out: bool) -> list[str]:
    """The game's sparring partners, split as a new league splits them."""
    return [
        PREFIX + builtin.name
        for builtin in (sparring_partners(setup) if setup else ())
        if builtin.held_out == held_out and builtin.name != TOO_WEAK_TO_TEACH
    ]
