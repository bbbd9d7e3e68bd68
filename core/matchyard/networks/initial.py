"""Untrained policies: a valid example of each game's contract."""

from math import prod
from typing import Any, Final

import onnx

from matchyard.errors import InvalidInputError
from matchyard.games.interface import Contract, Game
from matchyard.networks.graph import Graph, random_layers
from matchyard.networks.seabed import LAYER_SIZES, seabed_policy

HIDDEN_SIZE: Final = 32
MAP_AXES: Final = 3  # Planes, rows and columns


def initial_policy(game: Game[Any], seed: int = 0) -> onnx.ModelProto:
    if game.contract is None:
        raise InvalidInputError(f"{game.title} has no features, so ONNX policies cannot play it.")
    if game.name == "seabed":
        return seabed_policy(random_layers(LAYER_SIZES, seed))
    return _plain_policy(game.name, game.contract, seed)


def _plain_policy(game: str, contract: Contract, seed: int) -> onnx.ModelProto:
    """One hidden layer over the inputs. A map enters as its planes' means, and drives per-cell outputs."""
    maps: dict[tuple[int, ...], str] = {
        shape[1:]: name for name, shape in contract.inputs.items() if len(shape) == MAP_AXES
    }
    joined_size = sum(
        shape[0] if name in maps.values() else prod(shape) for name, shape in contract.inputs.items()
    )
    sizes = {"hidden": (HIDDEN_SIZE, joined_size)}
    for name, shape in contract.outputs.items():
        source = maps.get(shape[:-1])
        sizes[name] = (shape[-1], contract.inputs[source][0]) if source else (prod(shape), HIDDEN_SIZE)
    layers, graph = random_layers(sizes, seed), Graph()
    parts = [
        graph.apply("GlobalAveragePool", name) if name in maps.values() else name for name in contract.inputs
    ]
    joined = graph.apply("Concat", *(graph.apply("Flatten", part) for part in parts), axis=1)
    hidden = graph.swish(graph.dense(joined, layers["hidden"]))
    for name, shape in contract.outputs.items():
        rows = hidden
        if source := maps.get(shape[:-1]):
            rows = graph.reshape(
                graph.apply("Transpose", source, perm=[0, 2, 3, 1]), contract.inputs[source][:1]
            )
        graph.reshape(graph.dense(rows, layers[name]), shape, name)
    return graph.model(game, contract, contract.inputs, contract.outputs)
