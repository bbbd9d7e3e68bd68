"""A network that steers each of a seat's units by the same layers, for a game that gives its design.

It says how strongly each of a unit's bearings pulls, so heading for a target needs no trigonometry learnt.
"""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Final

import numpy as np
import onnx

from matchyard.games.interface import Contract
from matchyard.games.training import SteeringDesign
from matchyard.networks.graph import Graph, Layer
from matchyard.networks.interface import VALUE, Network

PULLS: Final = "pulls"


class SteeringNetwork(Network):
    def __init__(self, game: str, contract: Contract, design: SteeringDesign) -> None:
        super().__init__(game, contract)
        self.design = design
        ((self.input, (self.units, self._columns)),) = contract.inputs.items()
        self.hidden = [f"hidden_{depth}" for depth in range(len(design.widths))]
        last, count = design.widths[-1], self.heads[design.headings][-1]
        shapes = [(outputs, inputs) for inputs, outputs in pairwise((self._columns, *design.widths))]
        self.sizes = {
            **dict(zip(self.hidden, shapes, strict=True)),
            PULLS: (design.bearings, last),
            **{name: (shape[-1], last) for name, shape in self.heads.items()},
        }
        angles = np.arange(count) * math.tau / count
        # From the bearings' x and y to how well each heading follows them
        self.compass = np.repeat([np.cos(angles), np.sin(angles)], design.bearings, 0).astype(np.float32)

    def model(self, layers: Mapping[str, Layer]) -> onnx.ModelProto:
        graph = Graph()
        hidden = rows = graph.reshape(self.input, [self._columns])
        for name in self.hidden:
            hidden = graph.apply("Relu", graph.dense(hidden, layers[name]))
        pulls = graph.dense(hidden, layers[PULLS])
        bounds = (graph.constant(np.array([at], np.int64)) for at in (0, len(self.compass), 1))
        pulled = graph.apply(
            "Mul", graph.apply("Concat", pulls, pulls, axis=1), graph.apply("Slice", rows, *bounds)
        )
        for name, shape in self.heads.items():
            head = graph.dense(hidden, layers[name])
            if name == self.design.headings:
                head = graph.apply("Add", head, graph.apply("MatMul", pulled, graph.constant(self.compass)))
            if name == VALUE:
                graph.apply("ReduceMean", graph.reshape(head, [self.units]), axes=[1], name=name)
            else:
                graph.reshape(head, shape, name)
        return graph.model(self.game, self.contract, self.contract.inputs, self.heads)
