"""A recurrent network over entities, for a game that gives its design."""

from collections.abc import Mapping
from math import prod

import numpy as np
import onnx

from matchyard.games.interface import Contract
from matchyard.games.training import RecurrentDesign
from matchyard.networks.graph import Graph, Layer
from matchyard.networks.interface import Network


class RecurrentNetwork(Network):
    def __init__(self, game: str, contract: Contract, design: RecurrentDesign) -> None:
        super().__init__(game, contract)
        self.design, self.state_size = design, design.state_size
        self._joined_size = sum(
            width * (1 if name in design.pooled else prod(contract.inputs[name][:-1]))
            for name, width in design.widths.items()
        )
        # The GRU's two layers hold its reset, update and candidate rows, in torch's order.
        self.sizes = {
            **{
                f"{name}_{depth}": (width, width if depth else contract.inputs[name][-1])
                for name, width in design.widths.items()
                for depth in range(design.depth)
            },
            "gru_input": (3 * self.state_size, self._joined_size),
            "gru_state": (3 * self.state_size, self.state_size),
            **{name: (prod(shape), self.state_size) for name, shape in self.heads.items()},
        }

    def model(self, layers: Mapping[str, Layer]) -> onnx.ModelProto:
        graph, memory = Graph(), (self.state_size,)
        encoded = [self._encoder(graph, layers, name) for name in self.design.widths]
        state = _gru(graph, graph.apply("Concat", *encoded, axis=1), layers["gru_input"], layers["gru_state"])
        for name, shape in self.heads.items():
            graph.reshape(graph.dense(state, layers[name]), shape, name)
        inputs, outputs = {**self.contract.inputs, "state": memory}, {**self.heads, "next_state": memory}
        return graph.model(self.game, self.contract, inputs, outputs)

    def _encoder(self, graph: Graph, layers: Mapping[str, Layer], name: str) -> str:
        (*entities, features), width = self.contract.inputs[name], self.design.widths[name]
        # With every entity as a row of one matrix, a layer is a single Gemm.
        rows = graph.reshape(name, [features]) if entities else name
        for depth in range(self.design.depth):
            rows = graph.dense(graph.swish(rows) if depth else rows, layers[f"{name}_{depth}"])
        if name in self.design.pooled:  # Before the last swish, which then has far less to do
            rows = graph.apply("ReduceMax", graph.reshape(rows, [*entities, width]), axes=[1], keepdims=0)
        elif entities:
            rows = graph.reshape(rows, [prod(entities) * width])
        return graph.swish(rows)

    def _name_layers(self, written: list[Layer]) -> dict[str, Layer]:
        encoders, heads = len(self.design.widths) * self.design.depth, len(self.heads)
        reset, update, recalled, candidate = written[encoders:-heads]
        gates, no_bias = np.vstack([reset.weight, update.weight]), np.zeros_like(reset.bias)
        of_input = Layer(
            np.vstack([gates[:, : self._joined_size], candidate.weight]),
            np.hstack([reset.bias, update.bias, candidate.bias]),
        )
        of_state = Layer(
            np.vstack([gates[:, self._joined_size :], recalled.weight]),
            np.hstack([no_bias, no_bias, recalled.bias]),
        )
        return super()._name_layers([*written[:encoders], of_input, of_state, *written[-heads:]])


def _gru(graph: Graph, joined: str, of_input: Layer, of_state: Layer) -> str:
    """One step. onnxruntime fuses these Gemms with their sigmoids, which beats its GRU operator by 15%."""
    both = graph.apply("Concat", joined, "state", axis=1)
    (*input_gates, input_candidate), (*state_gates, state_candidate) = _thirds(of_input), _thirds(of_state)
    reset, update = (
        graph.apply(
            "Sigmoid", graph.dense(both, Layer(np.hstack([one.weight, other.weight]), one.bias + other.bias))
        )
        for one, other in zip(input_gates, state_gates, strict=True)
    )
    recalled = graph.apply("Mul", reset, graph.dense("state", state_candidate))
    candidate = graph.apply("Tanh", graph.apply("Add", graph.dense(joined, input_candidate), recalled))
    kept = graph.apply("Mul", update, graph.apply("Sub", "state", candidate))
    return graph.apply("Add", candidate, kept, name="next_state")


def _thirds(layer: Layer) -> list[Layer]:
    return list(map(Layer, np.split(layer.weight, 3), np.split(layer.bias, 3)))
