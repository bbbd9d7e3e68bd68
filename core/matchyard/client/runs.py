"""Calls about training runs."""

from matchyard.client.connection import Connection, league_path
from matchyard.wire.runs import RunDraft, RunRecord


class RunCalls(Connection):
    def describe_run(self, league: str, draft: RunDraft) -> RunRecord:
        """Record a run's hyperparameters, its parent, or what it trains against."""
        return self.call(RunRecord, "PATCH", league_path(league, "/runs"), body=draft)

    def runs(self, league: str) -> list[RunRecord]:
        """By name."""
        return self.call(list[RunRecord], "GET", league_path(league, "/runs"))

    def hurry_builds(self, league: str, run: str) -> None:
        """For a minute, have the run's older checkpoints built before the ladder is ready for them."""
        self.send("POST", league_path(league, "/runs/builds"), params={"run": run}, repeatable=True)
