"""Starts a host under a Python that does not have Matchyard, and lends it nothing else of our environment.

Its arguments are that Python's user site folder, the host's module, and the host's own arguments.
"""

import runpy
import site
import sys
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    user_site, host = sys.argv.pop(1), sys.argv.pop(1)
    if user_site:
        site.addsitedir(user_site)
    for name, folders in (("matchyard_arena", []), ("matchyard_arena.hosts", [str(Path(__file__).parent)])):
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = folders
    runpy.run_module(host, run_name="__main__", alter_sys=True)
