"""Calls that delete things, or call off what was asked for."""

from matchyard.client.connection import Connection, league_path, segment
from matchyard.wire.entrants import ChallengeView, Removed


class RemovalCalls(Connection):
    def delete_entrant(self, entrant_id: int) -> Removed:
        """With its file and its matches. The ratings are then as if it had never played."""
        return self.call(Removed, "DELETE", f"/entrants/{entrant_id}")

    def delete_run(self, league: str, run: str) -> Removed:
        return self.call(Removed, "DELETE", league_path(league, "/checkpoints"), params={"run": run})

    def prune_run(self, league: str, run: str) -> Removed:
        """Drop the files of its thinned checkpoints, but for picks and champions. Their results stay."""
        return self.call(Removed, "POST", league_path(league, "/prunings"), params={"run": run})

    def delete_league(self, league: str) -> Removed:
        return self.call(Removed, "DELETE", league_path(league))

    def delete_runtime(self, name: str) -> Removed:
        return self.call(Removed, "DELETE", f"/runtimes/{segment(name)}")

    def challenges(self, league: str) -> list[ChallengeView]:
        """Those that are not over."""
        return self.call(list[ChallengeView], "GET", league_path(league, "/challenges"))

    def cancel_challenge(self, league: str, challenge_id: int) -> None:
        self.send("DELETE", league_path(league, f"/challenges/{challenge_id}"))
