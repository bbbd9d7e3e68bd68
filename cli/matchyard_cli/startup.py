"""Spares a process work that its imports would otherwise do."""

import atexit
import gc
import sys
from typing import Final

OBJECTS_BETWEEN_COLLECTIONS: Final = 50_000  # Imports make many objects, and no garbage.


def quicken_imports() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Or Python searches them all again as it exits.
    # httpx loads its own command line, with Rich and Pygments, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
