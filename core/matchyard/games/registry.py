"""Finds games through the `matchyard.games` entry points, or in a library as `LIBRARY:NAME`."""

from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, Final

from matchyard.errors import InvalidInputError

if TYPE_CHECKING:
    from matchyard.games.interface import Game

ENTRY_POINT_GROUP: Final = "matchyard.games"


def game_names() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINT_GROUP).names)


def find_game(name: str) -> "Game[Any]":
    """It runs none of a library's code: `setup` does."""
    library, colon, target = name.partition(":")
    if not colon:
        return _installed_game(name)
    from matchyard.games.libraries.game import LibraryGame

    return LibraryGame(library.lower(), target)


@cache
def _installed_game(name: str) -> "Game[Any]":
    for entry_point in entry_points(group=ENTRY_POINT_GROUP, name=name.lower()):
        game: Game[Any] = entry_point.load()
        return game
    raise InvalidInputError(
        f"There is no game named {name!r}. Installed: {', '.join(game_names())}. "
        "A library's game is named as openspiel:NAME or pettingzoo:MODULE_OR_FILE."
    )
