"""Imports kaggle-environments for one game. It runs under the user's Python, so it needs nothing of ours."""

import importlib
import os
import random
import sys
from typing import Any
from unittest.mock import patch


def import_library(game: str) -> Any:
    """The library imports every game in its folder, and some take seconds. So it is shown only this one."""
    list_folder = os.listdir

    def only_the_game(folder: Any = ".") -> list[str]:
        names: list[str] = list_folder(folder)
        return [game] if str(folder).endswith("envs") and game in names else names

    with patch("os.listdir", only_the_game):
        return importlib.import_module("kaggle_environments")


def own_streams() -> Any:
    """The real stdout, for our protocol. Whatever else is printed then goes to stderr."""
    protocol = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    return protocol


def seed_chance(seed: int) -> None:
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed % 2**32)
