"""Runs' picks and curves, which several pages show."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from matchyard.errors import NotFoundError
from matchyard.wire.guard import PickView, RunCurves
from matchyard_server.context import Server
from matchyard_server.guard.picks import pick
from matchyard_server.guard.views import run_curves
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.web.digests import digest


def picks_of(server: Server, league_id: int, *runs: str) -> dict[str, PickView]:
    """A run has none until one of its checkpoints that can play has played."""
    return digest(server, league_id, _for_each, pick, runs)


def curves_of(server: Server, league_id: int, *runs: str) -> dict[str, RunCurves]:
    return digest(server, league_id, _for_each, run_curves, runs)


def _for_each(
    server: Server, snapshot: Snapshot, work_out: Callable[[Server, Snapshot, str], Any], runs: Sequence[str]
) -> dict[str, Any]:
    found = {}
    for run in runs:
        with suppress(NotFoundError):
            found[run] = work_out(server, snapshot, run)
    return found
