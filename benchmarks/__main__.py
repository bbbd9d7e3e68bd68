"""Runs the named benchmarks, or all of them, each in a process of its own."""

import pkgutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent


def main() -> int:
    runnable = [module.name for module in pkgutil.iter_modules([str(FOLDER)]) if _is_benchmark(module.name)]
    if unknown := set(sys.argv[1:]) - set(runnable):
        sys.exit(f"No benchmark is named {', '.join(sorted(unknown))}. There are: {', '.join(runnable)}.")
    failed = []
    for name in sys.argv[1:] or runnable:
        print(f"\n{name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=FOLDER.parent).returncode:
            failed.append(name)
    if failed:
        print(f"\nThese did not run to their end: {', '.join(failed)}")
    return bool(failed)


def _is_benchmark(name: str) -> bool:
    file = FOLDER / f"{name}.py"
    return name != "__main__" and file.is_file() and '__name__ == "__main__"' in file.read_text()


if __name__ == "__main__":
    sys.exit(main())
