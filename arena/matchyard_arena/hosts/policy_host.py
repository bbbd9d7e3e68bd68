"""Holds one runtime's checkpoints, each as a Python policy or a torch network, and asks them on request.

It may run in the trainer's own environment, so it and what it imports need only Python 3.10 and NumPy.
"""

import ast
import inspect
import mmap
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.lib.format import descr_to_dtype
from numpy.typing import NDArray

from matchyard_arena.hosts.channel import records_in, serve
from matchyard_arena.hosts.workspaces import RefusalError, Workspace, import_file


class Checkpoint(Protocol):
    def handle(self, request: dict[str, Any], shared: mmap.mmap) -> dict[str, Any]: ...


class PolicyHost:
    def __init__(self) -> None:
        self._source = Path.cwd()
        self._workspaces: dict[int, Workspace] = {}
        self._checkpoints: dict[int, Checkpoint] = {}

    def handle(self, request: dict[str, Any], shared: mmap.mmap) -> object:
        for dropped in request.get("drop", ()):
            self._checkpoints.pop(dropped, None)
            if workspace := self._workspaces.pop(dropped, None):
                workspace.remove()
        number = request["checkpoint"]
        try:
            if number not in self._workspaces:
                self._workspaces[number] = Workspace(self._source, number, request["weights"])
            with self._workspaces[number]:
                if number in self._checkpoints:
                    return self._checkpoints[number].handle(request, shared)
                self._checkpoints[number] = _load(request)
                return {}
        except RefusalError as error:
            if error.__cause__:
                traceback.print_exception(error.__cause__)
            return {"invalid": str(error)}
        except Exception as error:
            traceback.print_exc()
            return {"raised": type(error).__name__}


def _load(request: dict[str, Any]) -> Checkpoint:
    if "shapes" not in request:
        return PythonPolicy(request)
    from matchyard_arena.hosts.torch_networks import TorchNetwork

    try:
        return TorchNetwork(request, *sys.argv[1:3])
    except RefusalError:
        raise
    except ModuleNotFoundError as error:
        raise RefusalError(
            f"It needs the module {error.name}. Give your own code with --runtime, and name an "
            "environment that has other packages with --python."
        ) from error
    except Exception as error:
        raise RefusalError(
            f"Loading it raised {type(error).__name__}. "
            "If it loads in its trainer, name that Python with --python."
        ) from error


class PythonPolicy:
    def __init__(self, request: dict[str, Any]) -> None:
        self._view_dtype = descr_to_dtype(ast.literal_eval(request["view_dtype"]))
        self._action_dtype = descr_to_dtype(ast.literal_eval(request["action_dtype"]))
        offered = {**request["context"], "weights": request["weights"], "action_dtype": self._action_dtype}
        policy_class = _find_class(sys.argv[1])
        wanted = inspect.signature(policy_class).parameters
        self._policy = policy_class(**{name: value for name, value in offered.items() if name in wanted})

    def handle(self, request: dict[str, Any], shared: mmap.mmap) -> dict[str, Any]:
        views, actions = records_in(shared, self._view_dtype, self._action_dtype, request["rows"])
        _store(self._policy.act(views.copy()), actions)
        return {}


def _find_class(target: str) -> Any:
    file, _, class_name = target.partition(":")
    module = import_file(file)
    if class_name:
        return getattr(module, class_name)
    own = (one for one in vars(module).values() if inspect.isclass(one) and one.__module__ == module.__name__)
    acting = {value for value in own if hasattr(value, "act")}
    leaves = [value for value in acting if acting.isdisjoint(value.__subclasses__())]
    chosen = [value for value in leaves if value.__name__ == "Policy"] or leaves
    if len(chosen) != 1:
        raise ImportError(
            f"{file} has {len(chosen)} classes with an `act` method. "
            f'Name one with policy = "{file}:CLASS" in matchyard.toml.'
        )
    return chosen[0]


def _store(returned: Any, actions: NDArray[np.void]) -> None:
    """Accept records, a list of tuples, a mapping from field to values, or the values of the only field."""
    fields = actions.dtype.names or ()
    actions[:] = np.zeros(1, actions.dtype)
    try:
        if isinstance(returned, np.ndarray) and returned.dtype.names:
            returned = {name: returned[name] for name in returned.dtype.names}
        elif isinstance(returned, list) and returned and isinstance(returned[0], tuple):
            records = np.array(returned, actions.dtype)
            returned = {name: records[name] for name in fields}
        elif not isinstance(returned, Mapping) and len(fields) == 1:
            returned = {fields[0]: returned}
        for name, values in returned.items():
            values = np.asarray(values)
            if len(values) != len(actions):
                raise ValueError(f"{len(values)} values of {name!r} for {len(actions)} views")
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                raise ValueError(f"{name!r} holds NaN or infinity")
            actions[name] = values
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise RefusalError(f"act must return one action for each view, of {actions.dtype}: {error}") from None


if __name__ == "__main__":
    serve(PolicyHost().handle)
