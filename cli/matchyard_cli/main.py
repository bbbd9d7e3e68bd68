"""Gathers the commands, and turns errors into messages and exit codes."""

import importlib
import pkgutil
import sys
from copy import copy
from typing import Any, Final

import typer
from typer.core import TyperGroup

from matchyard.errors import InvalidInputError, LoggedError, MatchyardError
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
        cls=Commands,
        rich_markup_mode=None,  # Loading Rich's help would take as long as all the rest of a start.
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


class Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        found = _, command, words = super().resolve_command(ctx, args)
        while isinstance(command, TyperGroup) and words:
            command, words = command.commands.get(words[0]), words[1:]
        if command and not isinstance(command, TyperGroup):
            _refuse_repeated_flags(command, words)
        return found

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Under their panels, in plain text."""
        panels: dict[str, list[tuple[str, str]]] = {panel: [] for panel in PANELS}
        for name, command in self.commands.items():
            summary = command.get_short_help_str(limit=sys.maxsize)
            panels[getattr(command, "rich_help_panel")].append((name, summary))  # noqa: B009
        for panel, rows in panels.items():
            with formatter.section(panel):
                formatter.write_dl(rows)


def _refuse_repeated_flags(command: Any, words: list[str]) -> None:
    """The parser keeps only a flag's last value. So parse once with flags that keep them all, and look."""
    collector = copy(command)
    collector.params = list(map(copy, command.params))
    single = [flag for flag in collector.params if flag.param_type_name == "option" and not flag.multiple]
    for flag in single:
        flag.multiple = True
    lenient = typer.Context(collector, resilient_parsing=True)  # Other mistakes are for the real parse.
    values, _, _ = collector.make_parser(lenient).parse_args(list(words))
    for flag in single:
        if len(set(values.get(flag.name, ()))) > 1:
            names = " and ".join([flag.opts[0], *flag.secondary_opts])
            problem = (
                "contradict each other" if flag.secondary_opts else "is given twice, and takes one value"
            )
            raise InvalidInputError(f"{names} {problem}. Leave one out.")
