"""Finds built-in bots through the `matchyard.bots` entry points, each named after its game."""

from functools import cache
from importlib.metadata import entry_points
from typing import Final

from matchyard.errors import InvalidInputError
from matchyard.games.interface import Setup
from matchyard.games.registry import find_game
from matchyard.validation import Settings, parse_assignments, validate
from matchyard_bots.interface import Builtin
from matchyard_bots.partners import partners_of

ENTRY_POINT_GROUP: Final = "matchyard.bots"
PREFIX: Final = "builtin:"


@cache
def builtins_of(game: str) -> dict[str, Builtin]:
    catalogs = entry_points(group=ENTRY_POINT_GROUP, name=game)
    own = [builtin for catalog in catalogs for builtin in catalog.load()]
    return {builtin.name: builtin for builtin in (*partners_of(find_game(game)), *own)}


def sparring_partners(setup: Setup) -> list[Builtin]:
    """Those that a new league starts with."""
    return [
        builtin for builtin in builtins_of(setup.game.name).values() if builtin.spars and builtin.suits(setup)
    ]


def parse_builtin(game: str, text: str) -> tuple[Builtin, Settings]:
    """Read `builtin:NAME` or `builtin:NAME:depth=3,greedy=false`."""
    name, _, assignments = text.removeprefix(PREFIX).partition(":")
    builtins = builtins_of(game)
    if name.lower() not in builtins:
        raise InvalidInputError(f"{game} has no built-in {name!r}. It has: {', '.join(builtins) or 'none'}.")
    builtin = builtins[name.lower()]
    values = parse_assignments(filter(None, assignments.split(",")))
    return builtin, validate(builtin.parameters, values, f"Parameters of {PREFIX}{builtin.name}")


def format_builtin(builtin: Builtin, parameters: Settings) -> str:
    """The text that `parse_builtin` reads back, naming only what differs from the defaults."""
    changed = parameters.model_dump(mode="json", exclude_defaults=True)
    assignments = ",".join(f"{name}={value}" for name, value in changed.items())
    return f"{PREFIX}{builtin.name}:{assignments}".removesuffix(":")
