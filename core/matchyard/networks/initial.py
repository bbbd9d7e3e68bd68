"""Each game's network: the one that `matchyard train` trains and `policy init` writes."""

from typing import Any

import onnx

from matchyard.errors import InvalidInputError
from matchyard.games.interface import Game
from matchyard.games.training import RecurrentDesign, SteeringDesign
from matchyard.networks.feedforward import FeedforwardNetwork
from matchyard.networks.graph import random_layers
from matchyard.networks.interface import Network
from matchyard.networks.recurrent import RecurrentNetwork
from matchyard.networks.steering import SteeringNetwork


def network_of(game: Game[Any]) -> Network:
    if game.contract is None:
        raise InvalidInputError(f"{game.title} has no features, so ONNX policies cannot play it.")
    match design := game.training.network:
        case RecurrentDesign():
            return RecurrentNetwork(game.name, game.contract, design)
        case SteeringDesign():
            return SteeringNetwork(game.name, game.contract, design)
    return FeedforwardNetwork(game.name, game.contract)


def initial_policy(game: Game[Any], seed: int = 0) -> onnx.ModelProto:
    """Untrained: a valid example of the game's contract."""
    network = network_of(game)
    return network.model(random_layers(network.sizes, seed))
