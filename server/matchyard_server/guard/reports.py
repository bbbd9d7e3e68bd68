"""The guard's report on a league."""

from typing import Final

from matchyard.stats.guard.crosstable import Run
from matchyard.wire.guard import FindingView, GuardReport, RunView
from matchyard_server.context import Server
from matchyard_server.guard.outlook import Outlook
from matchyard_server.guard.watch import watch_on
from matchyard_server.ratings.snapshot import Snapshot

MOST_OUTSIDERS: Final = 100


def guard_report(
    server: Server, snapshot: Snapshot, run: str | None = None, wait: bool = True
) -> GuardReport:
    """Without `wait` it may be a little behind `snapshot`."""
    watch = watch_on(server, snapshot)
    review = watch.review(snapshot, wait)
    if run is not None and run not in review.outlook.runs:
        review = watch.review(snapshot)
    outlook = review.outlook
    if run is not None and run not in outlook.runs and outlook.is_building(run):
        return GuardReport(findings=[], suspicions=[], runs=[], settled=False)
    runs = list(outlook.runs.values()) if run is None else [outlook.run(run)]

    def is_wanted(view: FindingView) -> bool:
        if run is None or view.run == run:
            return True
        return view.kind == "cycle" and any(name.rpartition("@")[0] == run for name in view.entrants)

    return GuardReport(
        findings=list(filter(is_wanted, review.findings)),
        suspicions=list(filter(is_wanted, review.suspicions)),
        runs=[_run_view(outlook, one) for one in runs],
        settled=review.settled,
    )


def _run_view(outlook: Outlook, run: Run) -> RunView:
    return RunView(
        name=run.name,
        checkpoints=len(run.checkpoints),
        last_step=outlook.step(run.checkpoints[-1]),
        outsiders=list(dict.fromkeys(map(outlook.party_name, run.outsiders.tolist())))[:MOST_OUTSIDERS],
        games_owed=round(sum(sum(owed.values()) for owed in outlook.debts[run.name].values())),
    )
