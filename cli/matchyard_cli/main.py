"""Gathers the commands, and turns errors into messages and exit codes."""

import importlib
import pkgutil
import sys
from typing import Any, Final

import typer
from typer.core import TyperGroup

from matchyard.errors import LoggedError, MatchyardError
from matchyard_cli import commands
from matchyard_cli.startup import quicken_imports
from matchyard_cli.terminal import printable

COULD_NOT_BE_DONE: Final = 2
PANELS: Final = ("Run", "Submit", "Judge", "Improve", "Administer")


def main() -> None:
    quicken_imports()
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
        cls=PanelledGroup,
        rich_markup_mode=None,  # Loading Rich's help would take as long as all the rest of a start.
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


class PanelledGroup(TyperGroup):
    """Lists the commands under their panels in plain text."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {panel: [] for panel in PANELS}
        for name, command in self.commands.items():
            summary = command.get_short_help_str(limit=sys.maxsize)
            panels[getattr(command, "rich_help_panel")].append((name, summary))  # noqa: B009
        for panel, rows in panels.items():
            with formatter.section(panel):
                formatter.write_dl(rows)
