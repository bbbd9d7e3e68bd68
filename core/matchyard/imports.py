"""Where a user's Python file must be imported from."""

import re
from itertools import takewhile
from pathlib import Path


def import_root(file: Path) -> Path:
    """Its own folder, unless it imports from a package that it lies in: then the folder that holds that."""
    packages = list(takewhile(lambda folder: (folder / "__init__.py").is_file(), file.parents))
    text = file.read_text(errors="replace")
    named = set(re.findall(r"(?m)^\s*(?:from|import)\s+(\w+)", text))
    # A package named like a module beside the file, as in `nim/nim.py`, is not the one that it imports.
    named -= {path.stem for path in file.parent.glob("*.py") if path != file}
    used = [package for package in packages if package.name in named]
    if not used and re.search(r"(?m)^\s*from\s+\.", text):
        used = packages
    return used[-1].parent if used else file.parent
