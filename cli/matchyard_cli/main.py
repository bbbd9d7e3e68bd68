"""Gathers the commands, and turns errors into messages and exit codes."""

import importlib
import pkgutil
import sys
from typing import Final

import typer

from matchyard.errors import LoggedError, MatchyardError
from matchyard_cli import commands
from matchyard_cli.terminal import printable

COULD_NOT_BE_DONE: Final = 2


def main() -> None:
    try:
        build_app()()
    except (MatchyardError, OSError) as error:
        if isinstance(error, LoggedError) and error.log:
            print(printable(error.log.rstrip()), file=sys.stderr)
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(COULD_NOT_BE_DONE)
    except Exception:
        # Python would exit with 1, which a CI job reads as a failed gate.
        sys.excepthook(*sys.exc_info())
        sys.exit(COULD_NOT_BE_DONE)


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Rate game bots and training checkpoints, and learn which one to submit.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app
