"""Finds games through the `matchyard.games` entry points."""

from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, Final

from matchyard.errors import InvalidInputError

if TYPE_CHECKING:
    from matchyard.games.interface import Game

ENTRY_POINT_GROUP: Final = "matchyard.games"


def game_names() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINT_GROUP).names)


@cache
def find_game(name: str) -> "Game[Any]":
    for entry_point in entry_points(group=ENTRY_POINT_GROUP, name=name.lower()):
        game: Game[Any] = entry_point.load()
        return game
    raise InvalidInputError(f"There is no game named {name!r}. Installed: {', '.join(game_names())}.")
