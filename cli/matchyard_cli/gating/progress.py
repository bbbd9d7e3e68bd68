"""Shows how a gate is going: one live line on a terminal, a plain line now and then in a log."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final

from matchyard.wire.gates import CheckState, GateView
from matchyard_cli.terminal import printable, remark

LOG_EVERY_S: Final = 5.0
SPINNER_WIDTH: Final = 3


@contextmanager
def progress_line() -> Iterator[Callable[[GateView], None]]:
    if not sys.stderr.isatty():
        yield _PlainLines().show
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(stderr=True)
    with console.status("Starting.") as status:
        yield lambda gate: status.update(Text(printable(describe(gate))[: console.width - SPINNER_WIDTH]))


class _PlainLines:
    def __init__(self) -> None:
        self._shown_at = -math.inf

    def show(self, gate: GateView) -> None:
        if time.monotonic() - self._shown_at >= LOG_EVERY_S:
            self._shown_at = time.monotonic()
            remark(describe(gate))


def describe(gate: GateView) -> str:
    still_open = [check for check in gate.checks if check.state == CheckState.OPEN]
    if gate.reason or not still_open:
        return gate.reason or ("Finishing." if gate.checks else "Starting.")
    check = still_open[0]
    test = check.sprt
    llr = f"LLR {test.llr:.2f} ({test.fail_at:.2f}, {test.pass_at:.2f}) | " if test else ""
    done = f"{len(gate.checks) - len(still_open)}/{len(gate.checks)} checks"
    return f"{done} | {llr}{check.summary} | {check.rule}"
