"""Flappy Bird's built-in bots."""

from functools import partial
from typing import Final, cast

from matchyard.games.flappy.state import PHYSICS, FlappyOptions, Physics
from matchyard.games.interface import Setup
from matchyard_bots.flappy.parameters import (
    CounterParameters,
    DaredevilParameters,
    GliderParameters,
    HoverParameters,
    RandomParameters,
    TreeParameters,
)
from matchyard_bots.interface import Brain, Builtin, Reflex


def _random(setup: Setup, parameters: RandomParameters, lanes: int) -> Brain:
    from matchyard_bots.flappy.reflexes import toss

    return Reflex(setup, partial(toss, parameters.jump_chance))


def _hover(setup: Setup, parameters: HoverParameters, lanes: int) -> Brain:
    from matchyard_bots.flappy.reflexes import HoverBrain

    return HoverBrain(_physics(setup), parameters)


def _tree(setup: Setup, parameters: TreeParameters, lanes: int) -> Brain:
    from matchyard_bots.flappy.tree import TreeBrain

    return TreeBrain(_physics(setup), parameters, lanes)


def _physics(setup: Setup) -> Physics:
    return PHYSICS[cast(FlappyOptions, setup.options).setting]


BUILTINS: Final = (
    Builtin("tree", "Searches every sequence of moves for the most points.", TreeParameters, _tree),
    Builtin("counter", "Keeps the most ways through open, and ignores points.", CounterParameters, _tree),
    Builtin(
        "daredevil",
        "Shaves the bars, and sometimes slips.",
        DaredevilParameters,
        _tree,
        held_out=True,
    ),
    Builtin(
        "glider",
        "Seeks a slow flight near the middle, and often slips.",
        GliderParameters,
        _tree,
        held_out=True,
    ),
    Builtin("random", "Tosses a coin each turn.", RandomParameters, _random),
    Builtin(
        "hover", "Steers for the safe height nearest the middle, with no search.", HoverParameters, _hover
    ),
)
