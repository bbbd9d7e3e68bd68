"""Reads and changes a graph for the ONNX host, which imports this only when needed: onnx is slow to load."""

from typing import Final

import numpy as np
import onnx
from onnx import numpy_helper

ADJUSTMENTS: Final = frozenset(
    {"Add", "Cast", "Clip", "Div", "Flatten", "Identity", "Mul", "Reshape", "Squeeze", "Unsqueeze", "Where"}
)


def with_free_batch(content: bytes, size: int) -> bytes:
    """A model that was exported for batches of `size`, changed to take any. It may not compute the same."""
    model = onnx.load_model_from_string(content)
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    constants = weights | {
        node.output[0]: node.attribute[0].t
        for node in graph.node
        if node.op_type == "Constant" and node.attribute[0].name == "value"
    }
    del graph.value_info[:]
    for value in (*graph.input, *graph.output):
        if value.name not in weights and (axes := value.type.tensor_type.shape.dim):
            axes[0].dim_param = "batch"
    for number, node in enumerate(graph.node):
        if node.op_type == "Reshape" and node.input[1] in constants:
            shape = numpy_helper.to_array(constants[node.input[1]]).copy()
            if len(shape) and shape[0] == size:
                shape[0] = 0 if -1 in shape else -1  # 0 copies the input's axis, unless `allowzero` is set.
                del node.attribute[:]
                node.input[1] = f"matchyard_shape_{number}"
                graph.initializer.append(numpy_helper.from_array(shape.astype(np.int64), node.input[1]))
    freed: bytes = model.SerializeToString()
    return freed


def softmax_outputs(content: bytes) -> list[str]:
    """The outputs that are probabilities, also if they were reshaped or masked after the Softmax."""
    graph = onnx.load_model_from_string(content).graph
    made: set[str] = set()
    for node in graph.node:  # Each comes after those that it reads.
        if node.op_type == "Softmax" or (node.op_type in ADJUSTMENTS and made.intersection(node.input)):
            made.add(node.output[0])
    return [value.name for value in graph.output if value.name in made]
