"""Translates an ONNX graph into a NumPy function.

Only numbers are copied out of the model. Its names are replaced, so it cannot put code in the source.
"""

from collections.abc import Sequence
from typing import Any, Final

import onnx
from onnx import AttributeProto, helper, numpy_helper

from matchyard.errors import InvalidInputError

NUMERIC: Final = (AttributeProto.INT, AttributeProto.INTS, AttributeProto.FLOAT)
FORMULAS: Final = {
    "Add": "{0}+{1}",
    "Sub": "{0}-{1}",
    "Mul": "{0}*{1}",
    "Div": "{0}/{1}",
    "MatMul": "{0}@{1}",
    "Identity": "{0}",
    "Relu": "np.maximum({0},0)",
    "Sigmoid": "1/(1+np.exp(-{0}))",
    "Tanh": "np.tanh({0})",
}
REDUCTIONS: Final = {"ReduceMax": "max", "ReduceMean": "mean", "ReduceSum": "sum"}
OWN_SOURCE: Final = "Write its forward pass in your own source, and pack the weights with --into."


def translate(
    graph: onnx.GraphProto, weights: Sequence[str], inputs: Sequence[str], outputs: Sequence[str]
) -> str:
    """The source of `network(inputs) -> outputs`, which finds the named `weights` in the list WEIGHTS."""
    terms = {name: f"WEIGHTS[{index}]" for index, name in enumerate(weights)}
    terms |= {name: f"inputs[{name!r}]" for name in inputs}
    terms |= {tensor.name: _literal(tensor) for tensor in graph.initializer if tensor.name not in terms}
    lines = ["def network(inputs):"]
    for index, node in enumerate(graph.node):
        operands = [terms[name] for name in node.input if name]
        lines.append(f"    value{index} = {_formula(node, operands)}")
        terms[node.output[0]] = f"value{index}"
    results = ", ".join(f"{name!r}: {terms[name]}" for name in outputs)
    return "\n".join([*lines, f"    return {{{results}}}"])


def _formula(node: onnx.NodeProto, operands: list[str]) -> str:
    given: dict[str, Any] = {
        one.name: helper.get_attribute_value(one) for one in node.attribute if one.type in NUMERIC
    }
    axes = (
        f"tuple({operands[1]})"
        if len(operands) > 1
        else f"{tuple(given['axes'])}"
        if "axes" in given
        else "None"
    )
    match node.op_type:
        case kind if kind in FORMULAS:
            return FORMULAS[kind].format(*operands)
        case kind if kind in REDUCTIONS:
            return f"{operands[0]}.{REDUCTIONS[kind]}({axes},keepdims={bool(given.get('keepdims', 1))})"
        case "Gemm" if given.get("alpha", 1) == given.get("beta", 1) == 1 and not given.get("transA"):
            return "+".join([f"{operands[0]}@{operands[1]}{'.T' * bool(given.get('transB'))}", *operands[2:]])
        case "LeakyRelu":
            return f"np.where({operands[0]}<0,{operands[0]}*{given.get('alpha', 0.01)},{operands[0]})"
        case "Concat":
            return f"np.concatenate([{','.join(operands)}],{given['axis']})"
        case "Reshape":  # A 0 keeps that axis
            sizes = f"[size or {operands[0]}.shape[axis] for axis,size in enumerate({operands[1]})]"
            return f"{operands[0]}.reshape({sizes})"
        case "Shape" if not given:
            return f"np.array({operands[0]}.shape)"
        case "Gather":
            return f"np.take({operands[0]},{operands[1]},{given.get('axis', 0)})"
        case "Flatten" if given.get("axis", 1) == 1:
            return f"{operands[0]}.reshape(len({operands[0]}),-1)"
        case "Transpose":
            return f"{operands[0]}.transpose({given.get('perm')})"
        case "Squeeze":
            return f"{operands[0]}.squeeze({axes})"
        case "Unsqueeze":
            return f"np.expand_dims({operands[0]},{axes})"
        case "Constant" if node.attribute[0].type == AttributeProto.TENSOR:
            return _literal(node.attribute[0].t)
    raise InvalidInputError(f"The network uses {node.op_type} in a way that cannot be packed. {OWN_SOURCE}")


def _literal(tensor: onnx.TensorProto) -> str:
    values = numpy_helper.to_array(tensor)
    if values.dtype.kind not in "if":
        raise InvalidInputError(
            f"The network has a constant of the type {values.dtype}, which cannot be packed."
        )
    return (
        repr(values.tolist()) if values.dtype.kind == "i" else f"np.array({values.astype(str).tolist()},'f')"
    )
