"""Examines a machine for all that a server and its workers need."""

from collections.abc import Callable

from matchyard.errors import MachineError, MatchyardError
from matchyard_arena.arena import Arena
from matchyard_arena.languages import installed_languages, load_languages
from matchyard_cli.terminal import say
from matchyard_server.operations.checks import check_database, check_disk, check_queue
from matchyard_server.settings import ServerSettings


def examine(settings: ServerSettings) -> None:
    """Print a line for each check, and raise if any failed."""
    checks: dict[str, Callable[[ServerSettings], str]] = {
        "sandbox": _check_sandbox,
        "compilers": _check_compilers,
        "broker": check_queue,
        "database": check_database,
        "disk": check_disk,
    }
    failed = []
    for name, check in checks.items():
        try:
            say(f"ok      {name:<10} {check(settings)}")
        except (MatchyardError, OSError) as error:
            say(f"FAILED  {name:<10} {error}")
            failed.append(name)
    if failed:
        raise MachineError(f"These checks failed: {', '.join(failed)}.")


def _check_sandbox(settings: ServerSettings) -> str:
    with Arena(hidden=[settings.data]) as arena:
        return arena.sandbox.probe()


def _check_compilers(_settings: ServerSettings) -> str:
    """A missing one only keeps its own bots from playing here."""
    missing = [
        f"\n{'':<19}not {name}: " + (language.install or f"needs {', '.join(language.missing())}")
        for name, language in load_languages().items()
        if language.missing()
    ]
    return ", ".join(installed_languages()) + "".join(missing)
