"""Runs and their checkpoints as flat rows, which `pandas.DataFrame` takes as they are."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Final, TypeAlias

from matchyard.client import Client
from matchyard.errors import NotFoundError
from matchyard.wire.guard import Advice
from matchyard.wire.runs import RunRecord, choose_runs

Row: TypeAlias = dict[str, Any]

CURVES: Final = ("elo", "elo_margin", "own_elo", "outsider_elo", "outsider_score")


def checkpoint_rows(client: Client, league: str, *runs: str) -> list[Row]:
    """A row for each rated checkpoint of these runs, or of all. A long run gives a spread of them."""
    rows = []
    for run in runs or [run.name for run in client.runs(league)]:
        try:
            rows += _rows_of(client, league, run)
        except NotFoundError:
            choose_runs(client.runs(league), [run])  # If it exists, it has not played yet.
    return rows


def run_rows(client: Client, league: str, *runs: str) -> list[Row]:
    """A row for each of these runs, or for all: its verdict, its pick, and its hyperparameters."""
    return summary_rows(client, league, choose_runs(client.runs(league), runs))


def summary_rows(client: Client, league: str, runs: Sequence[RunRecord]) -> list[Row]:
    verdicts = {run.name: run.verdict.title for run in client.guard(league).runs}
    rows = []
    for run in runs:
        row: Row = {"run": run.name, "parent": run.parent, "checkpoints": run.checkpoints}
        row |= {
            "last_step": run.last_step,
            "verdict": verdicts.get(run.name),
            "pick_step": None,
            "pick_elo": None,
        }
        with suppress(NotFoundError):
            picked = client.pick(league, run.name).by_mean
            row |= {"pick_step": picked.step, "pick_elo": picked.elo}
        rows.append(row | {f"hyperparameters/{name}": value for name, value in run.hyperparameters.items()})
    return rows


def _rows_of(client: Client, league: str, run: str) -> list[Row]:
    curves, report = client.curves(league, run), client.guard(league, run)
    view = next((one for one in report.runs if one.name == run), None)
    attacked = {one.step: one.score for one in view.attack.checkpoints} if view else {}
    back_to = view.verdict.step if view and view.verdict.advice is Advice.GO_BACK else None
    began: dict[str, int] = {}
    for finding in (one for one in report.findings if one.run == run):
        began[finding.kind] = min(finding.since_step or 0, began.get(finding.kind, finding.since_step or 0))
    rows = []
    for place, step in enumerate(curves.steps):
        row: Row = {"run": run, "step": step} | {name: getattr(curves, name)[place] for name in CURVES}
        row |= {"exploiter_score": attacked.get(step), "go_back": back_to is not None and step > back_to}
        row |= {f"score/{outsider.name}": outsider.scores[place] for outsider in curves.outsiders}
        rows.append(row | {f"finding/{kind}": step >= since for kind, since in began.items()})
    return rows
