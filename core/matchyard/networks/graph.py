"""Writes an ONNX graph one operation at a time."""

from collections.abc import Mapping, Sequence
from math import prod
from pathlib import Path
from typing import Any, Final, NamedTuple, TypeAlias

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from matchyard.errors import InvalidInputError
from matchyard.games.interface import Contract

Shapes: TypeAlias = Mapping[str, tuple[int, ...]]

OPSET: Final = 17
IR_VERSION: Final = 8  # The one that goes with the opset; onnx's default is too new for older runtimes
GAME_KEY: Final = "matchyard_game"
FEATURES_KEY: Final = "matchyard_features"
KERNEL: Final = 3  # The side of every convolution


class Layer(NamedTuple):
    weight: NDArray[np.float32]  # (outputs, inputs)
    bias: NDArray[np.float32]


class Graph:
    """Values are known by name: each method takes names, and returns the name of its result."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def apply(self, operation: str, *inputs: str, name: str | None = None, **attributes: Any) -> str:
        name = name or f"{operation.lower()}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operation, inputs, [name], **attributes))
        return name

    def constant(self, value: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name

    def dense(self, rows: str, layer: Layer, name: str | None = None) -> str:
        return self.apply("Gemm", rows, *map(self.constant, layer), transB=1, name=name)

    def convolve(self, planes: str, layer: Layer, dilation: int) -> str:
        """Keeps the map's size. Each row of the layer's weight is one flattened filter."""
        filters = self.constant(layer.weight.reshape(len(layer.weight), -1, KERNEL, KERNEL))
        padding = [dilation * (KERNEL // 2)] * 4
        return self.apply(
            "Conv", planes, filters, self.constant(layer.bias), dilations=[dilation] * 2, pads=padding
        )

    def swish(self, value: str) -> str:
        return self.apply("Mul", value, self.apply("Sigmoid", value))

    def reshape(self, value: str, shape: Sequence[int], name: str | None = None) -> str:
        """`shape` leaves out the first axis, which takes up the rest."""
        return self.apply("Reshape", value, self.constant(np.array([-1, *shape], np.int64)), name=name)

    def model(self, game: str, contract: Contract, inputs: Shapes, outputs: Shapes) -> onnx.ModelProto:
        graph = helper.make_graph(self._nodes, game, _batched(inputs), _batched(outputs), self._constants)
        model = helper.make_model(
            graph,
            producer_name="matchyard",
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", OPSET)],
        )
        helper.set_model_props(model, {GAME_KEY: game, FEATURES_KEY: str(contract.version)})
        return model


def random_layers(sizes: Mapping[str, tuple[int, int]], seed: int) -> dict[str, Layer]:
    """Layers of these (outputs, inputs), which keep the scale of what passes through a swish."""
    generator = np.random.default_rng(seed)
    return {
        name: Layer(
            generator.normal(0, np.sqrt(2 / size[1]), size).astype(np.float32), np.zeros(size[0], np.float32)
        )
        for name, size in sizes.items()
    }


def _batched(shapes: Shapes) -> list[onnx.ValueInfoProto]:
    return [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])
        for name, shape in shapes.items()
    ]


def count_parameters(model: onnx.ModelProto) -> int:
    constants = model.graph.initializer
    return sum(prod(tensor.dims) for tensor in constants if tensor.data_type == onnx.TensorProto.FLOAT)


def dense_layers(model: onnx.ModelProto) -> list[Layer]:
    """What `Graph.dense` and `Graph.convolve` were given, in order."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    operands = (node.input[1:] for node in model.graph.node if node.op_type in ("Gemm", "Conv"))
    pairs = (map(constants.__getitem__, names) for names in operands if len(constants.keys() & names) == 2)
    return [Layer(weight.reshape(len(weight), -1), bias) for weight, bias in pairs]


def read_model(path: Path) -> onnx.ModelProto:
    """Weights that lie in other files are not read, since an upload could name any file there."""
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError as error:
        raise InvalidInputError(f"{path} is not an ONNX file, or is cut short.") from error
    if not model.graph.node:
        raise InvalidInputError(f"{path} holds no ONNX graph.")
    if any(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in model.graph.initializer):
        raise InvalidInputError(f"{path} keeps weights in another file. Export it with external_data=False.")
    return model
