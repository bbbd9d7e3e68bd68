"""Makes a torch network from a file of weights and, where that needs one, the runtime's class."""

import ast
import inspect
import pickle
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Final

import torch
from torch import Tensor, nn

from matchyard_arena.hosts.workspaces import RefusalError, import_file

NETWORK_BASES: Final = re.compile(r"(Module|Sequential)$")


def load_network(weights: Path, file_format: str, target: str, weights_key: str | None) -> nn.Module:
    """`target` is FILE.py:EXPRESSION, FILE.py, or empty to look in all of the runtime's files."""
    try:
        saved = _read(weights, file_format)
    except Exception as error:
        raise RefusalError(
            f"torch cannot read this file ({type(error).__name__}). Is it whole, and was it saved by torch?"
        ) from error
    if isinstance(saved, nn.Module):
        if missing := {type(part).__name__ for part in vars(saved)["_modules"].values() if _is_unknown(part)}:
            raise RefusalError(f"It needs the class {', '.join(sorted(missing))}, which the runtime lacks.")
        return saved
    if _is_unknown(saved):
        raise RefusalError(f"It needs the class {type(saved).__name__}, which the runtime lacks.")
    network = _construct(target)
    _load_state(network, dict(_tensors(saved)), weights_key)
    return network


def _read(weights: Path, file_format: str) -> Any:
    if file_format == "torchscript":
        return torch.jit.load(weights, map_location="cpu")  # type: ignore[no-untyped-call]
    if file_format == "safetensors":
        from safetensors.torch import load_file

        return load_file(weights)
    lenient = SimpleNamespace(__name__=__name__, Unpickler=_Unpickler, load=pickle.load)
    return torch.load(weights, map_location="cpu", pickle_module=lenient, weights_only=False)


class _Unknown(dict[Any, Any]):
    """Stands in for what a trainer saved beside the weights, such as its settings."""

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass

    def extend(self, _: object) -> None:
        pass


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        with suppress(ImportError, AttributeError):
            if module != "__main__":
                return super().find_class(module, name)
        # The trainer's script was `__main__`, and its classes may be in any of the runtime's files.
        files = [file for file, node in _classes() if node.name == name]
        if len(files) == 1:
            return getattr(import_file(files[0]), name)
        return type(name, (_Unknown,), {})


def _is_unknown(value: object) -> bool:
    return isinstance(value, _Unknown)


def _construct(target: str) -> nn.Module:
    file, _, expression = target.partition(":")
    if not expression:
        file, expression = _outermost_class(file)
    module = import_file(file)
    network = eval(expression, vars(module))
    if not isinstance(network, nn.Module):
        parameters = inspect.signature(network).parameters.values()
        named = (one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD))
        if needed := [one.name for one in named if one.default is one.empty]:
            call = f"{expression}({', '.join(f'{name}=...' for name in needed)})"
            raise RefusalError(
                f'{expression} takes arguments. Put network = "{file}:{call}" in matchyard.toml.'
            )
        network = network()
    if not isinstance(network, nn.Module):
        raise RefusalError(f"{expression} makes a {type(network).__name__}, not a torch module.")
    return network


def _outermost_class(only_file: str) -> tuple[str, str]:
    """The one module class that no other uses. Sources are only read, since a script may train if run."""
    classes = _classes()
    networks: dict[ast.ClassDef, str] = {}
    for _ in classes:  # A class may derive from one that is found later.
        known = {node.name for node in networks}
        for file, node in classes:
            bases = {ast.unparse(base).rpartition(".")[2] for base in node.bases}
            if bases & known or any(map(NETWORK_BASES.search, bases)):
                networks[node] = file
    used = {
        name
        for node in networks
        for part in ast.walk(node)
        if (name := getattr(part, "id", None) or getattr(part, "attr", None)) != node.name
    }
    found = [(file, node.name) for node, file in networks.items() if node.name not in used]
    found = [one for one in found if not only_file or Path(one[0]) == Path(only_file)]
    if len(found) == 1:
        return found[0]
    if not found:
        raise RefusalError(
            "It holds only weights, and no runtime has their network's class. Give one with --runtime, "
            'or name what makes the network with network = "FILE.py:NAME" in its matchyard.toml.'
        )
    names = [":".join(one) for one in found]
    raise RefusalError(
        f'Which is the network: {", ".join(names[:6])}? Put network = "{names[0]}" in matchyard.toml.'
    )


def _classes() -> list[tuple[str, ast.ClassDef]]:
    modules = ((str(path), ast.parse(path.read_bytes(), path)) for path in sorted(Path().rglob("*.py")))
    return [
        (file, node) for file, module in modules for node in module.body if isinstance(node, ast.ClassDef)
    ]


def _tensors(saved: object, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    """Every tensor in nested containers, under its keys joined by dots."""
    if isinstance(saved, Tensor):
        yield prefix.removesuffix("."), saved
    elif isinstance(saved, nn.Module):
        yield from _tensors(saved.state_dict(), prefix)
    elif isinstance(saved, Mapping | list | tuple):
        for key, value in saved.items() if isinstance(saved, Mapping) else enumerate(saved):
            yield from _tensors(value, f"{prefix}{key}.")


def _load_state(network: nn.Module, tensors: dict[str, Tensor], weights_key: str | None) -> None:
    """Trainers nest a state dict among other things, and wrappers such as torch.compile add a prefix."""
    wanted = {name: value.shape for name, value in _tensors(network.state_dict())}
    if not wanted:
        raise RefusalError(f"{type(network).__name__} has no weights to load.")
    first = next(iter(wanted))
    prefixes = [name.removesuffix(first) for name in tensors if f".{name}".endswith(f".{first}")]
    if weights_key:
        prefixes = [prefix for prefix in prefixes if prefix.startswith(f"{weights_key}.")] or [
            f"{weights_key}."
        ]
    states = {
        prefix: {
            name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)
        }
        for prefix in prefixes or [""]
    }
    shapes = {
        prefix: {name: value.shape for name, value in state.items()} for prefix, state in states.items()
    }
    fitting = [prefix for prefix in states if shapes[prefix] == wanted]
    if len(fitting) > 1:
        keys = [prefix.removesuffix(".") for prefix in fitting]
        raise RefusalError(
            f"It holds the network's weights more than once: as {', '.join(keys[:6])}. "
            f'Name the one that plays, as in weights_key = "{keys[0]}" in matchyard.toml.'
        )
    if not fitting:
        nearest = max(shapes.values(), key=lambda found: len(found.keys() & wanted.keys()))
        name = next(name for name in (*wanted, *nearest) if wanted.get(name) != nearest.get(name))
        theirs, ours = (tuple(one[name]) if name in one else "missing" for one in (nearest, wanted))
        raise RefusalError(
            f"Its weights do not fit {type(network).__name__}: "
            f"{name} is {theirs} in the file and {ours} in the class."
        )
    network.load_state_dict(states[fitting[0]])
