"""The Python that runs a policy: Matchyard's own, or another that an admin has named."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Final

from matchyard.errors import MachineError
from matchyard_arena.languages import HOSTS, INSTALLATION_PARTS, Toolchain, python_toolchain

# Those that hosts use
PACKAGES: Final = ("numpy", "torch", "safetensors", "stable_baselines3", "sb3_contrib")
OLDEST_VERSION: Final = [3, 10]
PROBE_LIMIT_S: Final = 60
PROBE: Final = """
import json, site, sys
if sys.version_info < (3, 8):
    print(json.dumps({"version": sys.version_info[:2]}))
    sys.exit()
from importlib import metadata, util
from urllib.parse import unquote, urlparse
del sys.path[0]
sources = [json.loads(one.read_text("direct_url.json") or "{}") for one in metadata.distributions()]
editable = [unquote(urlparse(one["url"]).path) for one in sources if one.get("dir_info", {}).get("editable")]
print(json.dumps({
    "version": sys.version_info[:2],
    "executable": sys.executable,
    "prefixes": [sys.prefix, sys.base_prefix],
    "paths": sys.path + editable,
    "user_site": site.USER_SITE if site.USER_SITE in sys.path else "",
    "packages": [name for name in sys.argv[1:] if util.find_spec(name)],
}))
"""


@dataclass(frozen=True)
class Interpreter:
    executable: str
    tools: Toolchain
    packages: frozenset[str]  # Of PACKAGES
    run_module: tuple[str, ...]  # The command that runs one of our hosts, less that module's name


def interpreter(python: str | None, needs: Collection[str] = ()) -> Interpreter:
    """Raises MachineError unless this machine has that Python, with the packages that are needed."""
    if not _find(python).packages.issuperset(needs):
        _find.cache_clear()  # They may have been installed since.
    found = _find(python)
    if missing := " ".join(name.replace("_", "-") for name in needs if name not in found.packages):
        other = "" if python else ", or name the trainer's own Python with --python"
        raise MachineError(
            f"This bot needs a package. Run `{found.executable} -m pip install {missing}`{other}."
        )
    return found


def kaggle_version(python: str | None) -> str | None:
    """Of the kaggle-environments that this Python has now. None if either is missing."""
    try:
        paths = list(map(str, interpreter(python).tools.readable)) if python else sys.path
    except MachineError:
        return None
    return next((one.version for one in metadata.distributions(name="kaggle-environments", path=paths)), None)


def python_at(path: Path) -> str:
    """An environment's folder or its interpreter, as an absolute path. A virtual one is known by its link."""
    path = path.expanduser()
    path = path / "bin" / "python" if path.is_dir() else path
    return os.path.abspath(shutil.which(path) or path)  # noqa: PTH100


@cache
def _find(python: str | None) -> Interpreter:
    if python is None:
        packages = frozenset(filter(find_spec, PACKAGES))
        return Interpreter(sys.executable, python_toolchain(), packages, (sys.executable, "-Ps", "-m"))
    try:
        asked = subprocess.run(
            [python, "-E", "-c", PROBE, *PACKAGES],
            capture_output=True,
            cwd="/",
            timeout=PROBE_LIMIT_S,
            check=True,
        )
        told = json.loads(asked.stdout.splitlines()[-1])
    except (IndexError, OSError, ValueError, subprocess.SubprocessError) as error:
        cause = getattr(error, "strerror", None) or "it does not answer as Python does"
        raise MachineError(f"This machine cannot run the Python at {python}: {cause}.") from error
    if told["version"] < OLDEST_VERSION:
        raise MachineError(
            f"{python} is Python {told['version'][0]}.{told['version'][1]}. It must be 3.10 or later."
        )
    parts = [
        part
        for prefix in told["prefixes"]
        for pattern in INSTALLATION_PARTS
        for part in Path(prefix).glob(pattern)
    ]
    executable = Path(told["executable"])
    readable = dict.fromkeys((*parts, *map(Path, told["paths"]), executable.resolve(), HOSTS))
    return Interpreter(
        str(executable),
        Toolchain(tuple(readable), (str(executable.parent),)),
        frozenset(told["packages"]),
        (str(executable), "-I", str(HOSTS / "other_python.py"), told["user_site"]),
    )
