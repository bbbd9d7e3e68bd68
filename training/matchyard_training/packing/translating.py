"""Translates an ONNX graph into a NumPy function.

Only numbers are copied out of the model. Its names are replaced, so it cannot put code in the source.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Final

import onnx
from onnx import AttributeProto, helper, numpy_helper

from matchyard.errors import InvalidInputError
from matchyard_training.packing import operations
from matchyard_training.packing.bundler import bundle_source

NUMERIC: Final = (AttributeProto.INT, AttributeProto.INTS, AttributeProto.FLOAT)
FORMULAS: Final = {
    "Add": "{0}+{1}",
    "Sub": "{0}-{1}",
    "Mul": "{0}*{1}",
    "Div": "{0}/{1}",
    "Pow": "{0}**{1}",
    "MatMul": "{0}@{1}",
    "Identity": "{0}",
    "Neg": "-{0}",
    "Abs": "abs({0})",
    "Reciprocal": "1/{0}",
    "Sqrt": "np.sqrt({0})",
    "Exp": "np.exp({0})",
    "Log": "np.log({0})",
    "Erf": "erf({0})",
    "Relu": "np.maximum({0},0)",
    "PRelu": "np.where({0}<0,{0}*{1},{0})",
    "Sigmoid": "1/(1+np.exp(-{0}))",
    "Tanh": "np.tanh({0})",
    "Softplus": "np.logaddexp({0},0)",
    "Mish": "{0}*np.tanh(np.logaddexp({0},0))",
    "HardSwish": "{0}*np.clip({0}/6+.5,0,1)",
    "Equal": "{0}=={1}",
    "Less": "{0}<{1}",
    "LessOrEqual": "{0}<={1}",
    "Greater": "{0}>{1}",
    "GreaterOrEqual": "{0}>={1}",
    "Not": "~{0}",
    "And": "{0}&{1}",
    "Or": "{0}|{1}",
    "IsNaN": "np.isnan({0})",
    "Where": "np.where({0},{1},{2})",
    "Expand": "{0}*np.ones({1},bool)",
    "Tile": "np.tile({0},{1})",
}
REDUCTIONS: Final = {
    "ReduceMax": "{0}.max({1})",
    "ReduceMin": "{0}.min({1})",
    "ReduceMean": "{0}.mean({1})",
    "ReduceSum": "{0}.sum({1})",
    "ReduceL2": "np.sqrt(({0}*{0}).sum({1}))",
}
CASTS: Final = {onnx.TensorProto.FLOAT: "'f'", onnx.TensorProto.INT64: "int", onnx.TensorProto.BOOL: "bool"}
CALL: Final = re.compile(r"(?<![\w.])(\w+)\(")
OWN_SOURCE: Final = "Write its forward pass in your own source, and pack the weights with --into."


def translate(
    graph: onnx.GraphProto, weights: Sequence[str], inputs: Mapping[str, str], outputs: Mapping[str, str]
) -> str:
    """The source of `network(inputs) -> outputs`, which finds the named `weights` in the list WEIGHTS.

    `inputs` has an expression for each of the graph's inputs. `outputs` names each result's tensor.
    """
    terms = {"": "None"} | {name: f"WEIGHTS[{index}]" for index, name in enumerate(weights)}
    terms |= inputs
    terms |= {tensor.name: _literal(tensor) for tensor in graph.initializer if tensor.name not in terms}
    lines = ["def network(inputs):"]
    for index, node in enumerate(graph.node):
        lines.append(f"    value{index} = {_formula(node, [terms[name] for name in node.input])}")
        if node.op_type == "Split":
            terms |= {name: f"value{index}[{part}]" for part, name in enumerate(node.output)}
        elif any(node.output[1:]):
            raise _unpackable(node)
        else:
            terms[node.output[0]] = f"value{index}"
    results = ", ".join(f"{name!r}: {terms[own]}" for name, own in outputs.items())
    source = "\n".join([*lines, f"    return {{{results}}}"])
    return f"{bundle_source(operations.__name__, *CALL.findall(source))}\n{source}"


def _formula(node: onnx.NodeProto, operands: list[str]) -> str:
    given: dict[str, Any] = {
        one.name: helper.get_attribute_value(one) for one in node.attribute if one.type in NUMERIC
    }
    words = {one.s for one in node.attribute if one.type == AttributeProto.STRING}
    first, *others = operands or [""]
    present = [operand for operand in others if operand != "None"]
    axes = f"tuple({present[0]})" if present else f"{tuple(given['axes'])}" if "axes" in given else "None"
    match node.op_type:
        case kind if kind in FORMULAS:
            return FORMULAS[kind].format(*operands)
        case kind if kind in REDUCTIONS:
            return REDUCTIONS[kind].format(first, f"{axes},keepdims={bool(given.get('keepdims', 1))}")
        case "Gemm" if given.get("alpha", 1) == given.get("beta", 1) == 1 and not given.get("transA"):
            return "+".join([f"{first}@{others[0]}{'.T' * bool(given.get('transB'))}", *present[1:]])
        case "Conv" if given.get("group", 1) == max(given.get("dilations", [1])) == 1 and words <= {
            b"NOTSET"
        }:
            pads, strides = given.get("pads", [0] * 6), given.get("strides", [])
            return f"convolve({first},{pads},{strides or f'[1]*({first}.ndim-2)'},{','.join(present)})"
        case "LayerNormalization":
            normal = f"layer_norm({first},{given.get('axis', -1)},{given.get('epsilon', 1e-5)})"
            return f"{normal}*{'+'.join(present)}"
        case "BatchNormalization" if not given.get("training_mode"):
            return f"batch_norm({','.join(operands)},{given.get('epsilon', 1e-5)})"
        case "Gelu" if b"tanh" in words:
            return f"{first}*(.5+.5*np.tanh(.7978846*({first}+.044715*{first}**3)))"
        case "Gelu":
            return f"{first}*(.5+.5*erf({first}*.70710678))"
        case "LeakyRelu":
            return f"np.where({first}<0,{first}*{given.get('alpha', 0.01)},{first})"
        case "Elu":
            return f"np.where({first}<0,np.expm1({first})*{given.get('alpha', 1)},{first})"
        case "Softmax":
            return f"np.exp(log_softmax({first},{given.get('axis', -1)}))"
        case "LogSoftmax":
            return f"log_softmax({first},{given.get('axis', -1)})"
        case "Clip" if present:
            return f"np.clip({','.join([*operands, 'None'][:3])})"
        case "Max" | "Min" if len(others) == 1:
            return f"np.{node.op_type.lower()}imum({first},{others[0]})"
        case "Cast" if given["to"] in CASTS:
            return f"np.asarray({first},{CASTS[given['to']]})"
        case "Concat":
            return f"np.concatenate([{','.join(operands)}],{given['axis']})"
        case "Reshape":  # A 0 keeps that axis
            return (
                f"np.reshape({first},[size or {first}.shape[axis] for axis,size in enumerate({others[0]})])"
            )
        case "Shape":
            return f"np.array({first}.shape[{given.get('start', '')}:{given.get('end', '')}])"
        case "Gather":
            return f"np.take({first},{others[0]},{given.get('axis', 0)})"
        case "Slice" if others:
            return f"take_slice({','.join(operands)})"
        case "Split":
            return f"split_axis({first},{given.get('axis', 0)},{len(node.output)},{','.join(present)})"
        case "Flatten" if given.get("axis", 1) == 1:
            return f"{first}.reshape(len({first}),-1)"
        case "Transpose":
            return f"{first}.transpose({given.get('perm')})"
        case "Squeeze":
            return f"{first}.squeeze({axes})"
        case "Unsqueeze":
            return f"np.expand_dims({first},{axes})"
        case "Constant" if node.attribute[0].type == AttributeProto.TENSOR:
            return _literal(node.attribute[0].t)
    raise _unpackable(node)


def _literal(tensor: onnx.TensorProto) -> str:
    values = numpy_helper.to_array(tensor)
    match values.dtype.kind:
        case "i":
            return repr(values.tolist()) if values.ndim else f"({values})"
        case "b":
            return f"np.array({values.astype(int).tolist()},bool)"
        case "f":
            return f"np.array({values.astype(str).tolist()!r},'f')"
    raise InvalidInputError(f"The network has a constant of the type {values.dtype}, which cannot be packed.")


def _unpackable(node: onnx.NodeProto) -> InvalidInputError:
    return InvalidInputError(f"The network uses {node.op_type} in a way that cannot be packed. {OWN_SOURCE}")
