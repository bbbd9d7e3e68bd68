"""Writes to the terminal, so that users' text stays text."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Final

from matchyard.errors import InvalidInputError

if TYPE_CHECKING:
    from rich.progress import Progress

CONTROL_CHARACTERS: Final = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
NUMBER: Final = re.compile(r"[-+±≥≤<>]?\s?[\d.,]*%?( ± [\d.]+%?)?")
COLUMN_GAP: Final = "  "


def printable(text: str) -> str:
    """Show control characters as escapes, so that a bot's name or log cannot drive the terminal."""
    return CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str) -> None:
    """Print a result."""
    print(printable(text), flush=True)


def remark(text: str) -> None:
    """Print progress or a warning, apart from what a script reads."""
    print(printable(text), file=sys.stderr, flush=True)


def confirm(question: str, yes: bool) -> None:
    """Before something that cannot be undone."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise InvalidInputError(f"{question} That cannot be undone, so give --yes.")
    if input(f"{printable(question)} That cannot be undone. [y/N] ").strip().lower() not in ("y", "yes"):
        raise InvalidInputError("Nothing was changed.")


def say_json(value: object) -> None:
    """Plain values, or wire models among them."""
    print(json.dumps(value, default=lambda model: model.model_dump(mode="json")), flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print aligned columns. Rich's tables take a millisecond a row, too slow for a long leaderboard."""
    columns = []
    for title, *cells in zip(header, *rows, strict=True):
        align = str.rjust if all(map(NUMBER.fullmatch, cells)) else str.ljust
        texts = [printable(text) for text in (title, *cells)]
        width = max(map(len, texts))
        columns.append([align(text, width) for text in texts])
    print("\n".join(COLUMN_GAP.join(row).rstrip() for row in zip(*columns, strict=True)), flush=True)


def progress_bar() -> "Progress":
    """A bar on stderr that shows only on a terminal, and goes away when done."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not sys.stderr.isatty(),
    )
