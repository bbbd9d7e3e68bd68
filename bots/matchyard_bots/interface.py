"""What a built-in bot provides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from matchyard.games.interface import Indices, Records, Setup
from matchyard.validation import Settings


class Brain(Protocol):
    """Plays many matches at once from their views alone."""

    def act(self, views: Records, lanes: Indices) -> Records:
        """One action for each view. Randomness comes from `match_id` and `turn`, so that a match repeats."""


@dataclass(frozen=True)
class Reflex:
    """A brain without memory: a kernel that fills zeroed actions from views."""

    setup: Setup
    fill: Callable[[Records, Records], None]

    def act(self, views: Records, lanes: Indices) -> Records:
        actions = np.zeros(len(views), self.setup.game.action_dtype)
        self.fill(views, actions)
        return actions


@dataclass(frozen=True)
class Builtin:
    """A bot that ships with a game. Describing one stays cheap: `create` imports numba lazily."""

    name: str
    summary: str
    # Also the space that the tuner searches: numbers have `ge` and `le`, and a bool switches a feature.
    parameters: type[Settings]
    create: Callable[[Setup, Any, int], Brain]  # From the setup, the parameters and the number of lanes
    spars: bool = True  # Whether a new league starts with it
    held_out: bool = False  # Whether it starts held out there
    suits: Callable[[Setup], bool] = lambda _: True  # False for options under which it should not spar
