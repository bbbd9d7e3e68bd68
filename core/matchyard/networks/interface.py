"""What the trainer's networks have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Final

import onnx

from matchyard.games.interface import Contract
from matchyard.networks.graph import Layer, dense_layers, random_layers

VALUE: Final = "value"  # The critic's output, beside those of the contract


class Network(ABC):
    """The layout of a network. Its weights are given to it."""

    sizes: dict[str, tuple[int, int]]  # Of each layer, as (outputs, inputs)
    state_size = 0

    def __init__(self, game: str, contract: Contract) -> None:
        self.game, self.contract = game, contract
        self.heads = {**contract.outputs, VALUE: (1,)}

    @abstractmethod
    def model(self, layers: Mapping[str, Layer]) -> onnx.ModelProto:
        """The policy with these weights."""

    def layers_in(self, model: onnx.ModelProto) -> dict[str, Layer] | None:
        """The layers that `model` was made from, or None if it is another network."""
        own = self.model(random_layers(self.sizes, 0))
        if model.graph.node != own.graph.node or _constants(model) != _constants(own):
            return None
        return self._name_layers(dense_layers(model))

    def _name_layers(self, written: list[Layer]) -> dict[str, Layer]:
        return dict(zip(self.sizes, written, strict=True))


def _constants(model: onnx.ModelProto) -> list[tuple[object, ...]]:
    return [(one.name, one.data_type, *one.dims, len(one.raw_data)) for one in model.graph.initializer]
