"""Loads one Python policy, and calls its `act` on request."""

import ast
import importlib.util
import inspect
import mmap
import os
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype
from numpy.typing import NDArray

from matchyard_arena.hosts.channel import records_in, serve


class WrongActionsError(Exception):
    pass


class PolicyHost:
    def __init__(self, target: str) -> None:
        self._target = target

    def handle(self, request: dict[str, Any], shared: mmap.mmap) -> object:
        try:
            if "rows" in request:
                views, actions = records_in(shared, self._view_dtype, self._action_dtype, request["rows"])
                _store(self._policy.act(views.copy()), actions)
            else:
                self._load(request)
        except WrongActionsError as error:
            return {"invalid": str(error)}
        except Exception as error:
            traceback.print_exc()
            return {"raised": type(error).__name__}
        return {}

    def _load(self, request: dict[str, Any]) -> None:
        self._view_dtype = descr_to_dtype(ast.literal_eval(request["view_dtype"]))
        self._action_dtype = descr_to_dtype(ast.literal_eval(request["action_dtype"]))
        offered = {
            **request["context"],
            "weights": os.environ.get("MATCHYARD_WEIGHTS"),
            "action_dtype": self._action_dtype,
        }
        policy_class = _find_class(self._target)
        wanted = inspect.signature(policy_class).parameters
        self._policy = policy_class(**{name: value for name, value in offered.items() if name in wanted})


def _find_class(target: str) -> Any:
    file, _, class_name = target.partition(":")
    path = Path(file).absolute()
    sys.path[:0] = [str(path.parent), str(Path.cwd())]
    spec = importlib.util.spec_from_file_location("uploaded_policy", path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file} is not a Python file.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if class_name:
        return getattr(module, class_name)
    own = (
        value for value in vars(module).values() if inspect.isclass(value) and value.__module__ == spec.name
    )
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
        raise WrongActionsError(
            f"act must return one action for each view, of {actions.dtype}: {error}"
        ) from error


if __name__ == "__main__":
    serve(PolicyHost(sys.argv[1]).handle)
