"""Halite III's built-in bots."""

from typing import Final

from matchyard.games.interface import Setup
from matchyard.validation import Settings
from matchyard_bots.halite.parameters import HarvesterParameters, PheromoneParameters, PirateParameters
from matchyard_bots.interface import Brain, Builtin, Reflex


def _pheromone(setup: Setup, parameters: PheromoneParameters, lanes: int) -> Brain:
    from matchyard_bots.halite.pheromone.brain import PheromoneBrain

    return PheromoneBrain(parameters, setup.seats, lanes)


def _pirate(setup: Setup, parameters: PirateParameters, lanes: int) -> Brain:
    from matchyard_bots.halite.harvester import Harvester

    return Harvester(parameters, setup.seats, lanes)


def _harvester(setup: Setup, parameters: HarvesterParameters, lanes: int) -> Brain:
    return _pirate(setup, PirateParameters(**parameters.model_dump(), raiders=0), lanes)


def _random(setup: Setup, parameters: Settings, lanes: int) -> Brain:
    from matchyard_bots.halite.wanderer import wander

    return Reflex(setup, wander)


BUILTINS: Final = (
    Builtin(
        "pheromone", "Follows pheromones, and assigns all moves at once.", PheromoneParameters, _pheromone
    ),
    Builtin(
        "harvester", "Mines near home and ignores rivals.", HarvesterParameters, _harvester, held_out=True
    ),
    Builtin("pirate", "Rams laden ships and blockades shipyards.", PirateParameters, _pirate, held_out=True),
    Builtin("random", "Plays as the official starter bot: ships wander off poor cells.", Settings, _random),
)
