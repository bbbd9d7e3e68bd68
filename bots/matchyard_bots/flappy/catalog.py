"""Flappy Bird's built-in bots."""

from typing import Final, cast

from matchyard.games.flappy.state import PHYSICS, FlappyOptions, Physics
from matchyard.games.interface import Setup
from matchyard_bots.flappy.parameters import HoverParameters, RandomParameters
from matchyard_bots.interface import Brain, Builtin


def _random(setup: Setup, parameters: RandomParameters, lanes: int) -> Brain:
    from matchyard_bots.flappy.reflexes import RandomBrain

    return RandomBrain(parameters)


def _hover(setup: Setup, parameters: HoverParameters, lanes: int) -> Brain:
    from matchyard_bots.flappy.reflexes import HoverBrain

    return HoverBrain(_physics(setup), parameters)


def _physics(setup: Setup) -> Physics:
    return PHYSICS[cast(FlappyOptions, setup.options).setting]


BUILTINS: Final = (
    Builtin("random", "Tosses a coin each turn.", RandomParameters, _random),
    Builtin(
        "hover", "Steers for the safe height nearest the middle, with no search.", HoverParameters, _hover
    ),
)
