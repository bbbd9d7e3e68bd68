"""Compiles kernels with numba, into a disk cache that notices every source they depend on."""

import ast
import fcntl
import hashlib
import os
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.types import Integer

from matchyard.folders import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use. Never with fastmath: rules must match their engines bit for bit.

    It is inlined into the kernels that call it, where the sizes of its arrays are constants.
    """
    folder = cache_folder() / "kernels" / _sources_key(function.__module__)
    # numba checks only the function's own file, and reads this setting while it decorates.
    usual_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, os.fspath(folder)
    try:
        dispatcher = numba.njit(
            cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, forceinline=True
        )(function)
    finally:
        numba.config.CACHE_DIR = usual_folder
    if not numba.config.DISABLE_JIT:
        lock = Path(dispatcher.stats.cache_path) / f"{function.__module__}.{function.__name__}.lock"
        dispatcher.compile = partial(_compile_once, dispatcher.compile, lock)
        dispatcher.get_call_template = partial(_call_with_wide_integers, dispatcher.get_call_template)
    return cast(Function, dispatcher)


def _compile_once(compile_or_load: Callable[[Any], Any], lock: Path, signature: Any) -> Any:
    """A process that needs a kernel which another is compiling waits, and then loads it from the cache."""
    lock.parent.mkdir(parents=True, exist_ok=True)  # Anyone may empty a cache at any time.
    with global_compiler_lock, lock.open("a") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        return compile_or_load(signature)


def _call_with_wide_integers(resolve: Callable[..., Any], arguments: Sequence[Any], keywords: Any) -> Any:
    """Between kernels every signed integer is an int64, or each width and constant would compile anew."""
    wide = [numba.int64 if isinstance(kind, Integer) and kind.signed else kind for kind in arguments]
    return resolve(tuple(wide), keywords)


@cache
def _sources_key(module: str) -> str:
    """A hash of the module and of all that it imports at its top level, from its own package or ours."""
    own_package = module.partition(".")[0]
    reached, waiting = {module}, [module]
    while waiting:
        for name in _imports(waiting.pop()) - reached:
            if name.startswith((own_package, "matchyard")) and name in sys.modules:
                reached.add(name)
                waiting.append(name)
    return hashlib.sha256(b"".join(map(_source, sorted(reached)))).hexdigest()[:16]


@cache
def _imports(module: str) -> frozenset[str]:
    names: set[str] = set()
    for node in ast.parse(_source(module)).body:
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            names.update([node.module], (f"{node.module}.{alias.name}" for alias in node.names))
    return frozenset(names)


@cache
def _source(module: str) -> bytes:
    file = getattr(sys.modules[module], "__file__", None)
    return Path(file).read_bytes() if file and file.endswith(".py") else b""
