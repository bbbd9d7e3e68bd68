"""Matches a model's inputs and outputs with its game's contract: by name, or else by position."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from operator import mul
from pathlib import PurePath
from typing import Any, Final, NamedTuple

from matchyard.errors import UnplayableBotError
from matchyard.games.interface import Contract, Game
from matchyard_arena.hosts.channel import NEXT_STATE, STATE

FLOATS: Final = ("float", "double", "float16")
INPUT_KINDS: Final = (*FLOATS, "bool", "int8", "uint8", "int16", "int32", "int64")
MAX_STATE_WIDTH: Final = 16_384
MASK_OF: Final = "mask of "  # Before an output's name, it names the input that says which choices are legal.


class Port(NamedTuple):
    """One of a model's own tensors."""

    name: str
    role: str  # Its name in the contract
    shape: tuple[int, ...]  # As the model has it, less the batch axis


class Wiring(NamedTuple):
    """Both lists leave out the recurrent state."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    state_width: int  # 0 if it has none
    batched: bool  # False if its tensors have no axis for the batch


def wire(game: Game[Any], description: dict[str, Any]) -> Wiring:
    """Raises UnplayableBotError if the model does not fit."""
    contract = contract_of(game)
    _check_metadata(game, description["metadata"])
    inputs, outputs = dict(description["inputs"]), dict(description["outputs"])
    # Many call their observation `state`, and torch names an input after the argument of `forward`.
    observes_state = next(iter(inputs), None) == STATE and NEXT_STATE not in outputs
    width = 0 if observes_state else _state_width(inputs.pop(STATE, None), outputs.pop(NEXT_STATE, None))
    offered = {**contract.inputs, **{MASK_OF + name: shape for name, shape in contract.outputs.items()}}
    input_roles, output_roles = (
        _roles(list(inputs), list(offered)),
        _roles(list(outputs), list(contract.outputs)),
    )
    problems = [f"it has an input too many, {name!r}" for name in inputs if name not in input_roles]
    problems += [
        f"it lacks the output {name!r}" for name in contract.outputs if name not in output_roles.values()
    ]
    shapes = [(inputs[name][1], offered[role]) for name, role in input_roles.items()]
    batched = width > 0 or not shapes or any(_fitted(own[1:], wanted) or not own for own, wanted in shapes)
    batched = batched or not all(_fitted(own, wanted) for own, wanted in shapes)
    ports: dict[str, list[Port]] = {"input": [], "output": []}
    for side, tensors, roles, expected, kinds in (
        ("input", inputs, input_roles, offered, INPUT_KINDS),
        ("output", outputs, output_roles, contract.outputs, FLOATS),
    ):
        for name, role in roles.items():
            kind, shape = tensors[name]
            subject = f"its {side} {name!r}" + f", taken as the {role}," * (name != role)
            # A shape that is not declared may be anything. The first run shows whether it fits.
            fitted = _fitted(shape[batched:], expected[role]) if shape else expected[role]
            if kind.removeprefix("tensor(").removesuffix(")") not in kinds:
                problems.append(f"{subject} is a {kind}, not float32")
            elif fitted is None:
                problems.append(
                    f"{subject} has the shape {_spell(shape)}, not {_spell(['batch', *expected[role]])}"
                )
            else:
                ports[side].append(Port(name, role, fitted))
    if problems:
        raise UnplayableBotError(
            f"This ONNX file does not follow the contract of {game.name}: {'; '.join(problems[:8])}. "
            f"The inputs are {_listed(offered)}; later ones may be left out. "
            f"The outputs are logits: {_listed(contract.outputs)}."
        )
    return Wiring(tuple(ports["input"]), tuple(ports["output"]), width, batched)


def features_of(game: Game[Any], description: dict[str, Any]) -> int | None:
    """The later version of the features that a model names, or whose inputs it has. None for the first."""
    named, inputs = description["metadata"].get("matchyard_features"), description["inputs"]
    for contract in map(contract_of, game.editions()[1:]):
        fits = all(
            name in inputs and _fitted(inputs[name][1][1:], shape) for name, shape in contract.inputs.items()
        )
        if named == str(contract.version) or (named is None and fits):
            return contract.version
    return None


def contract_of(game: Game[Any]) -> Contract:
    if game.contract is None:
        raise UnplayableBotError(f"{game.title} has no features, so ONNX policies cannot play it.")
    return game.contract


def _check_metadata(game: Game[Any], metadata: Mapping[str, str]) -> None:
    made_for, installed = metadata.get("matchyard_game", game.name), contract_of(game).version
    if _without_folder(made_for) != _without_folder(game.name):
        raise UnplayableBotError(f"This ONNX policy was made for {made_for!r}, not for {game.name}.")
    if (version := metadata.get("matchyard_features", str(installed))) != str(installed):
        raise UnplayableBotError(
            f"This ONNX policy was made for version {version!r} of the features of {game.name}, "
            f"and version {contract_of(game.editions()[-1]).version} is installed."
        )


def _without_folder(game: str) -> tuple[str, str]:
    """An environment's file is the same game wherever it lies."""
    library, _, target = game.partition(":")
    return library, PurePath(target).name


def _state_width(state: Sequence[Any] | None, next_state: Sequence[Any] | None) -> int:
    if state is None:
        return 0
    kind, shape = state
    if len(shape) != 2 or not isinstance(shape[1], int) or not 0 < shape[1] <= MAX_STATE_WIDTH:
        raise UnplayableBotError(
            f"The input 'state' has the shape {_spell(shape)}. "
            f"It must be (batch, N), with a fixed N of at most {MAX_STATE_WIDTH}."
        )
    if kind != "tensor(float)":
        raise UnplayableBotError(f"The input 'state' is a {kind}, not float32.")
    if next_state is None:
        raise UnplayableBotError("This ONNX file has the input 'state', but lacks the output 'next_state'.")
    return shape[1]


def _roles(names: list[str], roles: list[str]) -> dict[str, str]:
    """A tensor with a name of the contract has that role. The others take what is left, in order."""
    unnamed, free = (
        [name for name in names if name not in roles],
        [role for role in roles if role not in names],
    )
    taken = {name: name for name in names if name in roles} | dict(zip(unnamed, free, strict=False))
    return {name: taken[name] for name in names if name in taken}


def _fitted(shape: Sequence[Any], expected: tuple[int, ...]) -> tuple[int, ...] | None:
    """The shape, if it only merges or splits the expected axes. Reordered ones would read nonsense."""
    if len(shape) == len(expected):
        shape = [
            size if isinstance(size, int) else wanted for size, wanted in zip(shape, expected, strict=True)
        ]
    elif len(shape) == 1 and not isinstance(shape[0], int):
        shape = [math.prod(expected)]
    if (
        not shape
        or not all(isinstance(size, int) for size in shape)
        or math.prod(shape) != math.prod(expected)
    ):
        return None
    own, wanted = ({1, *accumulate(sizes, mul)} for sizes in (shape, expected))
    return tuple(shape) if own <= wanted or wanted <= own else None


def _listed(tensors: Mapping[str, tuple[int, ...]]) -> str:
    return ", ".join(f"{name} {_spell(['batch', *shape])}" for name, shape in tensors.items())


def _spell(shape: Sequence[object]) -> str:
    return f"({', '.join('?' if size is None else str(size) for size in shape)})"
