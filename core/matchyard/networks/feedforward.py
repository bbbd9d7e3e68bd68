"""The network of any game that has no design of its own. It follows from the contract."""

from collections.abc import Mapping
from math import prod
from typing import Final

import onnx

from matchyard.games.interface import Contract
from matchyard.networks.graph import KERNEL, Graph, Layer
from matchyard.networks.interface import Network

WIDTH: Final = 128
HIDDEN: Final = ("hidden_0", "hidden_1")
CHANNELS: Final = 16
DILATIONS: Final = {"cells_0": 1, "cells_1": 2}


class FeedforwardNetwork(Network):
    """Two hidden layers over all the inputs.

    Where an output has a row for each cell of an input's map, that map goes through convolutions
    instead. Their means join the hidden layers, which in turn add a context to every cell.
    """

    def __init__(self, game: str, contract: Contract) -> None:
        super().__init__(game, contract)
        maps: dict[tuple[int, ...], str] = {
            shape[1:]: name for name, shape in contract.inputs.items() if len(shape) == 3
        }
        self.map = next((maps[shape[:-1]] for shape in contract.outputs.values() if shape[:-1] in maps), None)
        self.cell_heads = [name for name, shape in self.heads.items() if maps.get(shape[:-1], "") == self.map]
        self.sizes = {}
        if self.map:
            planes = (contract.inputs[self.map][0], CHANNELS)
            self.sizes |= {name: (CHANNELS, n * KERNEL**2) for name, n in zip(DILATIONS, planes, strict=True)}
        joined = sum(CHANNELS if name == self.map else prod(shape) for name, shape in contract.inputs.items())
        self.sizes |= {name: (WIDTH, size) for name, size in zip(HIDDEN, (joined, WIDTH), strict=True)}
        if self.map:
            self.sizes["context"] = (CHANNELS, WIDTH)
        for name, shape in self.heads.items():
            self.sizes[name] = (shape[-1], CHANNELS) if name in self.cell_heads else (prod(shape), WIDTH)

    def model(self, layers: Mapping[str, Layer]) -> onnx.ModelProto:
        graph, parts, cells = Graph(), {name: name for name in self.contract.inputs}, ""
        if self.map:
            cells = self.map
            for name, dilation in DILATIONS.items():
                cells = graph.apply("Relu", graph.convolve(cells, layers[name], dilation))
            parts[self.map] = graph.apply("GlobalAveragePool", cells)
        hidden = graph.apply("Concat", *(graph.apply("Flatten", part) for part in parts.values()), axis=1)
        for name in HIDDEN:
            hidden = graph.apply("Relu", graph.dense(hidden, layers[name]))
        if self.map:
            context = graph.reshape(graph.dense(hidden, layers["context"]), [CHANNELS, 1, 1])
            cells = graph.apply("Relu", graph.apply("Add", cells, context))
            cells = graph.reshape(graph.apply("Transpose", cells, perm=[0, 2, 3, 1]), [CHANNELS])
        for name, shape in self.heads.items():
            graph.reshape(
                graph.dense(cells if name in self.cell_heads else hidden, layers[name]), shape, name
            )
        return graph.model(self.game, self.contract, self.contract.inputs, self.heads)
