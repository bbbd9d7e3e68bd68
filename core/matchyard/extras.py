"""Says how to add an extra, in a way that works whether Matchyard came from a clone, a wheel or a git URL."""

import shlex
from typing import Final

# As in pyproject.toml. The installed metadata would be stale in a clone that has been updated since.
EXTRAS: Final = {
    "openspiel": ["open_spiel>=2.0"],
    "pettingzoo": ["pettingzoo[classic]>=1.24"],
    "train": ["gymnasium>=1.0", "pettingzoo>=1.24", "tensorboard>=2.17", "torch>=2.13"],
}


def install_command(extra: str) -> str:
    return shlex.join(["pip", "install", *EXTRAS[extra]])
