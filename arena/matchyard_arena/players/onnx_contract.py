"""Checks a model's inputs and outputs against its game's contract."""

from collections.abc import Sequence
from typing import Any, Final

from matchyard.errors import UnplayableBotError
from matchyard.games.interface import Contract, Game
from matchyard_arena.hosts.channel import NEXT_STATE, STATE

FLOAT: Final = "tensor(float)"
MAX_STATE_WIDTH: Final = 16_384


def check_contract(game: Game[Any], description: dict[str, Any]) -> int:
    """Returns the width of the model's recurrent state, or 0. Raises UnplayableBotError."""
    contract = contract_of(game)
    inputs, outputs, metadata = description["inputs"], description["outputs"], description["metadata"]
    if (made_for := metadata.get("matchyard_game", game.name)) != game.name:
        raise UnplayableBotError(f"This ONNX policy was made for {made_for!r}, not for {game.name}.")
    if (version := metadata.get("matchyard_features", str(contract.version))) != str(contract.version):
        raise UnplayableBotError(
            f"This ONNX policy was made for version {version!r} of the features of {game.name}, "
            f"and version {contract.version} is installed."
        )
    expected_inputs, expected_outputs, width = dict(contract.inputs), dict(contract.outputs), 0
    if STATE in inputs:
        shape = inputs[STATE][1]
        if len(shape) != 2 or not isinstance(shape[1], int) or not 0 < shape[1] <= MAX_STATE_WIDTH:
            raise UnplayableBotError(
                f"The input 'state' has the shape {_spell(shape)}. "
                f"It must be (batch, N), with a fixed N of at most {MAX_STATE_WIDTH}."
            )
        width = shape[1]
        expected_inputs[STATE] = expected_outputs[NEXT_STATE] = (width,)
    problems = [f"it has an unknown input {name!r}" for name in inputs if name not in expected_inputs]
    problems += [f"it lacks the output {name!r}" for name in expected_outputs if name not in outputs]
    for side, tensors, expected in (
        ("input", inputs, expected_inputs),
        ("output", outputs, expected_outputs),
    ):
        for name in filter(tensors.__contains__, expected):
            kind, shape = tensors[name]
            if problem := _mismatch(kind, shape, expected[name], is_input=side == "input"):
                problems.append(f"its {side} {name!r} {problem}")
    if problems:
        wanted_inputs, wanted_outputs = (
            ", ".join(f"{name} {_spell(['batch', *shape])}" for name, shape in tensors.items())
            for tensors in (contract.inputs, contract.outputs)
        )
        raise UnplayableBotError(
            f"This ONNX file does not follow the contract of {game.name}: {'; '.join(problems[:8])}. "
            f"The inputs are {wanted_inputs}. The outputs are {wanted_outputs}."
        )
    return width


def contract_of(game: Game[Any]) -> Contract:
    if game.contract is None:
        raise UnplayableBotError(f"{game.title} has no features, so ONNX policies cannot play it.")
    return game.contract


def _mismatch(kind: str, shape: list[Any], expected: Sequence[int], *, is_input: bool) -> str | None:
    if kind != FLOAT:
        return f"is a {kind}, not float32"
    if not shape:  # Not declared. The first run shows whether it fits.
        return None
    fixed_and_wrong = (
        isinstance(size, int) and size != wanted for size, wanted in zip(shape[1:], expected, strict=False)
    )
    if len(shape) != len(expected) + 1 or any(fixed_and_wrong):
        return f"has the shape {_spell(shape)}, not {_spell(['batch', *expected])}"
    if is_input and isinstance(shape[0], int):
        return f"has its batch size fixed at {shape[0]} (export it with a dynamic first axis)"
    return None


def _spell(shape: Sequence[object]) -> str:
    return f"({', '.join('?' if size is None else str(size) for size in shape)})"
