"""Cuts a model's weights to 8 bits, or 16 where errors cost most or bits cost little."""

import math
from typing import Any, Final, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from matchyard.errors import InvalidInputError
from matchyard_training.packing.packed_bot import dequantise

PRODUCTS: Final = ("Gemm", "MatMul")
SCALE_BITS: Final = np.uint32(0xFFFF0000)  # The rest of a scale is zeros, which compress away
SCALE_HEADROOM: Final = 1 + 2**-7  # More than that mask can take off


class Quantised(NamedTuple):
    """Whole levels, and for each row the weight of one level."""

    levels: NDArray[Any]
    scales: NDArray[np.float32]

    def restored(self) -> NDArray[np.float32]:
        return dequantise(self.levels, self.scales, self.levels.shape)


def quantise(model: onnx.ModelProto) -> dict[str, Quantised]:
    """Biases and the input layers get 16 bits. Lone numbers, such as exponents, stay exact."""
    precise = _input_layer_weights(model.graph)
    return {
        tensor.name: _quantise(numpy_helper.to_array(tensor), tensor.name in precise or len(tensor.dims) < 2)
        for tensor in model.graph.initializer
        if tensor.data_type == onnx.TensorProto.FLOAT
        and (math.prod(tensor.dims) != 1 or np.isnan(numpy_helper.to_array(tensor)).any())
    }


def quantised_model(model: onnx.ModelProto) -> onnx.ModelProto:
    """The network that a packed bot plays."""
    tensors, copy = quantise(model), onnx.ModelProto()
    copy.CopyFrom(model)
    for tensor in copy.graph.initializer:
        if tensor.name in tensors:
            tensor.CopyFrom(numpy_helper.from_array(tensors[tensor.name].restored(), tensor.name))
    return copy


def _quantise(weights: NDArray[np.float32], precise: bool) -> Quantised:
    if not weights.size or not np.isfinite(weights).all():
        raise InvalidInputError("The network has weights that are NaN, infinite or empty.")
    level_type = np.dtype("<i2" if precise else "<i1")
    rows = weights.reshape(len(weights) if weights.ndim > 1 else 1, -1)
    steps = np.maximum(np.abs(rows).max(axis=1), 1e-30) * SCALE_HEADROOM / np.iinfo(level_type).max
    scales = (steps.astype(np.float32).view(np.uint32) & SCALE_BITS).view(np.float32)
    return Quantised(np.rint(rows / scales[:, np.newaxis]).astype(level_type).reshape(weights.shape), scales)


def _input_layer_weights(graph: onnx.GraphProto) -> set[str]:
    """The operands of the products that features reach without passing through another."""
    weights = {tensor.name for tensor in graph.initializer}
    raw = {value.name for value in graph.input} - weights - {"state"}
    precise: set[str] = set()
    for node in graph.node:
        operands = set(node.input) - weights
        if operands and operands <= raw:
            if node.op_type in PRODUCTS:
                precise.update(node.input)
            else:
                raw.update(node.output)
    return precise
