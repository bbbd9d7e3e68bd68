"""Finds games through the `matchyard.games` entry points, or in a library as `LIBRARY:NAME`."""

from contextlib import suppress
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
    if library_of(name) is None:
        return _installed_game(name)
    from matchyard.games.libraries.game import LibraryGame

    return LibraryGame(name)


def library_of(game: str) -> str | None:
    library, colon, _ = game.partition(":")
    return library.lower() if colon else None


def rules_versions() -> dict[str, int]:
    """Of each installed game and library. A library's version is that of all its games."""
    from matchyard.games.libraries.environment import LIBRARIES

    versions = {name: find_game(name).rules_version for name in game_names()}
    for library in LIBRARIES:
        with suppress(InvalidInputError):
            versions[library] = find_game(f"{library}:").rules_version
    return versions


@cache
def _installed_game(name: str) -> "Game[Any]":
    for entry_point in entry_points(group=ENTRY_POINT_GROUP, name=name.lower()):
        game: Game[Any] = entry_point.load()
        return game
    raise InvalidInputError(
        f"There is no game named {name!r}. Installed: {', '.join(game_names())}. "
        "A library's game is named as openspiel:NAME or pettingzoo:MODULE_OR_FILE."
    )
