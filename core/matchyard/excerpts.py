"""Picks from a failed bot's stderr the lines that say what went wrong."""

import re
from typing import Final

# Lines that open a report whose stack follows. Python's error comes last, and so needs none.
ERROR_LINE: Final = re.compile(
    r"^(==\d+== ?ERROR: |Exception in thread |Unhandled [Ee]xception|Stack overflow|panic: |fatal error: "
    r"|thread .{1,200} panicked at |terminate called |\w{0,40}Error(: | \[)|.{0,200} received signal SIG"
    r"|.{1,300}: runtime error: |.{1,300}: Assertion ).*",
    re.MULTILINE,
)
SHOWN_LINES: Final = 12
LAST_LINES: Final = 3


def crash_excerpt(stderr: str) -> list[str]:
    """The last lines. If the error's own line came before them, it and the top of its stack."""
    lines = stderr.splitlines()
    errors = [number for number, line in enumerate(lines) if ERROR_LINE.match(line)]
    if not errors or errors[-1] >= len(lines) - SHOWN_LINES:
        return lines[-SHOWN_LINES:]
    return [*lines[errors[-1] :][: SHOWN_LINES - LAST_LINES], "[...]", *lines[-LAST_LINES:]]
