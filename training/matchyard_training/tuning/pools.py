"""The opponents that tuning uses unless it is told others."""

from typing import Final

from matchyard_bots.registry import PREFIX, builtins_of

TOO_WEAK_TO_TEACH: Final = "random"


def default_opponents(game: str | None, *, held_out: bool) -> list[str]:
    """The game's sparring partners, split as a new league splits them."""
    return [
        PREFIX + name
        for name, builtin in (builtins_of(game) if game else {}).items()
        if builtin.spars and builtin.held_out == held_out and name != TOO_WEAK_TO_TEACH
    ]
