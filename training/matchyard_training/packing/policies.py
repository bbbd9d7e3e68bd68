"""Packs a Seabed ONNX policy, with its features, into one Python source."""

from collections.abc import Iterable
from typing import Any, Final

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from python_minifier import minify

from matchyard.errors import InvalidInputError
from matchyard.games.interface import Contract
from matchyard.games.seabed.game import GAME
from matchyard.networks.graph import Shapes
from matchyard_arena.hosts.channel import NEXT_STATE, STATE
from matchyard_arena.players.onnx_contract import Port, Wiring, contract_of, features_of, wire
from matchyard_training.packing.bundler import bundle_source
from matchyard_training.packing.characters import ENCODING_LINE, compress, to_characters
from matchyard_training.packing.quantising import quantise, quantised_model
from matchyard_training.packing.translating import OWN_SOURCE, translate

# A bot has one core, and the threads that NumPy's BLAS would start only get in its way.
PREAMBLE: Final = "import os\nos.environ['OPENBLAS_NUM_THREADS'] = '1'"
PILOTS: Final = {1: "FIRST_PILOT", 2: "SECOND_PILOT"}  # In `packed_bot`, by version of the features


def pack_policy(model: onnx.ModelProto) -> str:
    contract, wiring = _wiring(model)
    state_size, tensors = wiring.state_width, quantise(model)
    content = b"".join(one.scales.astype("<f4").tobytes() + one.levels.tobytes() for one in tensors.values())
    layout = [(one.levels.itemsize, one.levels.shape) for one in tensors.values()]
    inputs = {port.name: _expression(port, contract, wiring.batched) for port in wiring.inputs}
    outputs = {port.role: port.name for port in wiring.outputs}
    if state_size:
        inputs[STATE], outputs[NEXT_STATE] = f"inputs[{STATE!r}]", NEXT_STATE
    network = translate(model.graph, list(tensors), inputs, outputs)
    _check_translation(network, model, inputs, outputs, {**contract.inputs, STATE: (state_size,)})
    pilot = PILOTS[contract.version]
    parts = (
        PREAMBLE,
        bundle_source("matchyard_training.packing.packed_bot", "play_match", "unpack_weights", pilot),
        f"WEIGHTS = unpack_weights({to_characters(compress(content))!a}, {layout})",
        network,
        f"play_match(network, {state_size}, {pilot})",
    )
    source: str = minify("\n".join(parts), remove_literal_statements=True, rename_globals=True)
    return f"{ENCODING_LINE}\n{source}\n"


def _wiring(model: onnx.ModelProto) -> tuple[Contract, Wiring]:
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise InvalidInputError(f"The network is not valid ONNX: {error}") from error
    weights = {tensor.name for tensor in model.graph.initializer}
    description = {
        "inputs": _describe(value for value in model.graph.input if value.name not in weights),
        "outputs": _describe(model.graph.output),
        "metadata": {entry.key: entry.value for entry in model.metadata_props},
    }
    game = GAME.setup().with_features(features_of(GAME, description)).game
    contract, wiring = contract_of(game), wire(game, description)
    if any(port.role not in contract.inputs for port in wiring.inputs):
        raise InvalidInputError("The network takes a mask, which a packed bot does not compute.")
    return contract, wiring


def _expression(port: Port, contract: Contract, batched: bool) -> str:
    shape = (1, *port.shape) if batched else port.shape
    return f"inputs[{port.role!r}]" + f".reshape{shape}" * (shape != (1, *contract.inputs[port.role]))


def _check_translation(
    network: str, model: onnx.ModelProto, terms: dict[str, str], names: dict[str, str], shapes: Shapes
) -> None:
    """Some uses of an operation mean something else in NumPy, and the contest is no place to learn that."""
    random = np.random.default_rng(0)
    inputs = {name: random.random((1, *shape), np.float32) for name, shape in shapes.items()}
    scope: dict[str, Any] = {"np": np, "WEIGHTS": [one.restored() for one in quantise(model).values()]}
    try:
        exec(network, scope)
        feed = {name: eval(term, {"inputs": inputs}) for name, term in terms.items()}
        with np.errstate(all="ignore"):
            outputs = scope["network"](inputs)
            expected: Any = ReferenceEvaluator(quantised_model(model)).run(list(names.values()), feed)
        for ours, theirs in zip(outputs.values(), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)
            np.testing.assert_equal(np.shape(ours), theirs.shape)
    except (AssertionError, AttributeError, IndexError, TypeError, ValueError) as error:
        raise InvalidInputError(
            f"Packed, the network would not compute what it does now. {OWN_SOURCE}"
        ) from error


def _describe(values: Iterable[onnx.ValueInfoProto]) -> dict[str, Any]:
    """As onnxruntime would."""
    described = {}
    for value in values:
        tensor = value.type.tensor_type
        kind = onnx.TensorProto.DataType.Name(tensor.elem_type).lower()
        described[value.name] = (
            f"tensor({kind})",
            [axis.dim_value or axis.dim_param for axis in tensor.shape.dim],
        )
    return described
