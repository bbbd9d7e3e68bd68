"""Where Matchyard keeps its files on this machine."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """For what can be made again: compiled kernels and builds. `MATCHYARD_CACHE` moves it."""
    return Path(os.environ.get("MATCHYARD_CACHE") or user_cache_path("matchyard"))
