"""Keeps apart the checkpoints that share a host. Only the libraries that they import are common to them."""

import importlib.util
import os
import shutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Final

COPIES: Final = ".checkpoints"


class RefusalError(Exception):
    """Tells the checkpoint's owner what is wrong with it. Its cause goes to the log."""


class Workspace:
    """One checkpoint's copy of the runtime's files, and of the modules that are imported from them.

    So what a policy keeps in a global, or in a file, is never another checkpoint's.
    """

    def __init__(self, source: Path, number: int, weights: str | None) -> None:
        self.folder = source / COPIES / str(number)
        shutil.copytree(source, self.folder, symlinks=True, ignore=shutil.ignore_patterns(COPIES))
        self._path = [str(self.folder), *sys.path]
        self._modules: dict[str, ModuleType] = {}
        self._variables = {"HOME": str(self.folder), "TMPDIR": str(self.folder)}
        if weights:
            self._variables["MATCHYARD_WEIGHTS"] = weights

    def __enter__(self) -> None:
        os.chdir(self.folder)
        os.environ.update(self._variables)
        tempfile.tempdir = self._variables["TMPDIR"]
        self._outer_path, sys.path = sys.path, self._path
        sys.modules.update(self._modules)
        self._known = len(sys.modules)

    def __exit__(self, *_: object) -> None:
        if len(sys.modules) != self._known:
            self._modules = {
                name: module for name, module in sys.modules.copy().items() if self._owns(module)
            }
        for name in self._modules:
            sys.modules.pop(name, None)
        self._path, sys.path = sys.path, self._outer_path

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _owns(self, module: object) -> bool:
        spec = getattr(module, "__dict__", {}).get("__spec__")
        if spec is None:
            return False
        places = [spec.origin] if spec.origin else getattr(spec.submodule_search_locations, "_path", ())
        return any(str(place).startswith(f"{self.folder}{os.sep}") for place in places)


def import_file(file: str) -> ModuleType:
    """Run one of the runtime's files as a module. It can import those beside it."""
    path = Path(file).absolute()
    sys.path.insert(0, str(path.parent))
    package = list(Path(file).parent.parts)
    name = ".".join([*package, f"uploaded_{path.stem}"])
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        if spec is None or spec.loader is None:
            raise ImportError(f"{file} is not a Python file.")
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
