"""Says how to add an extra, in a way that works whether Matchyard came from a clone, a wheel or a git URL."""

import re
import shlex
from importlib.metadata import requires


def install_command(extra: str) -> str:
    parts = (line.partition(";") for line in requires("matchyard") or ())
    packages = [package.strip() for package, _, marker in parts if re.search(rf"extra == .{extra}\W", marker)]
    return shlex.join(["pip", "install", *packages])
