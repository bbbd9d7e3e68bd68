"""The recurrent network of reCurse's winning Seabed entry, with 156k parameters.

The encoders run once for each entity and the GRU once in all, so the encoders are narrow and the GRU
holds most of the parameters.
"""

from collections.abc import Mapping
from math import prod
from typing import Final

import numpy as np
import onnx

from matchyard.games.seabed.game import GAME
from matchyard.games.seabed.layout import DRONES_EACH
from matchyard.games.seabed.tensors import CONTRACT
from matchyard.networks.graph import Graph, Layer, dense_layers, random_layers

WIDTHS: Final = {
    "own_drones": 48,
    "enemy_drones": 32,
    "fish": 32,
    "monsters": 16,
    "own_team": 24,
    "enemy_team": 16,
}
POOLED: Final = ("enemy_drones", "fish", "monsters")
ENCODER_DEPTH: Final = 3
STATE_SIZE: Final = 128
JOINED_SIZE: Final = sum(WIDTHS.values()) + (DRONES_EACH - 1) * WIDTHS["own_drones"]
HEADS: Final = {**CONTRACT.outputs, "value": (1,)}

# Each as (outputs, inputs). The GRU's two hold its reset, update and candidate rows, in torch's order.
LAYER_SIZES: Final = {
    **{
        f"{name}_{depth}": (width, width if depth else CONTRACT.inputs[name][-1])
        for name, width in WIDTHS.items()
        for depth in range(ENCODER_DEPTH)
    },
    "gru_input": (3 * STATE_SIZE, JOINED_SIZE),
    "gru_state": (3 * STATE_SIZE, STATE_SIZE),
    **{name: (prod(shape), STATE_SIZE) for name, shape in HEADS.items()},
}


def seabed_policy(layers: Mapping[str, Layer]) -> onnx.ModelProto:
    graph = Graph()
    joined = graph.apply("Concat", *(_encoder(graph, layers, name) for name in WIDTHS), axis=1)
    state = _gru(graph, joined, layers["gru_input"], layers["gru_state"])
    for name, shape in HEADS.items():
        graph.reshape(graph.dense(state, layers[name]), shape, name)
    inputs, outputs = {**CONTRACT.inputs, "state": (STATE_SIZE,)}, {**HEADS, "next_state": (STATE_SIZE,)}
    return graph.model(GAME.name, CONTRACT, inputs, outputs)


def _encoder(graph: Graph, layers: Mapping[str, Layer], name: str) -> str:
    *entities, features = CONTRACT.inputs[name]
    # With every entity as a row of one matrix, a layer is a single Gemm.
    rows = graph.reshape(name, [features]) if entities else name
    for depth in range(ENCODER_DEPTH):
        rows = graph.dense(graph.swish(rows) if depth else rows, layers[f"{name}_{depth}"])
    if name in POOLED:  # Before the last swish, which then has far less to do
        rows = graph.apply("ReduceMax", graph.reshape(rows, [*entities, WIDTHS[name]]), axes=[1], keepdims=0)
    elif entities:
        rows = graph.reshape(rows, [prod(entities) * WIDTHS[name]])
    return graph.swish(rows)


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


def seabed_layers(model: onnx.ModelProto) -> dict[str, Layer] | None:
    """The layers that `seabed_policy` makes this model from, or None if it is another network."""
    layers = dense_layers(model)
    encoders = len(WIDTHS) * ENCODER_DEPTH
    if [layer.weight.shape for layer in layers] != [
        layer.weight.shape for layer in dense_layers(seabed_policy(random_layers(LAYER_SIZES, 0)))
    ]:
        return None
    reset, update, recalled, candidate = layers[encoders : -len(HEADS)]
    gates, no_bias = np.vstack([reset.weight, update.weight]), np.zeros_like(reset.bias)
    of_input = Layer(
        np.vstack([gates[:, :JOINED_SIZE], candidate.weight]),
        np.hstack([reset.bias, update.bias, candidate.bias]),
    )
    of_state = Layer(
        np.vstack([gates[:, JOINED_SIZE:], recalled.weight]), np.hstack([no_bias, no_bias, recalled.bias])
    )
    return dict(
        zip(LAYER_SIZES, [*layers[:encoders], of_input, of_state, *layers[-len(HEADS) :]], strict=True)
    )
