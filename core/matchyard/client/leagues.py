"""Calls about leagues, their leaderboards and their matches."""

from collections.abc import Iterator, Sequence

from matchyard.client.connection import Connection, league_path, segment
from matchyard.errors import ConflictError
from matchyard.wire.common import StoredFile
from matchyard.wire.leagues import LeagueChange, LeagueDraft, LeagueFork, LeagueView, Standing
from matchyard.wire.matches import MatchQuery, MatchView
from matchyard.wire.work import Rules


def refuse_if_paused(connection: Connection, league: str, consequence: str) -> None:
    """For whoever waits on a league's matches."""
    if paused := connection.call(LeagueView, "GET", league_path(league)).paused:
        raise ConflictError(f"The league {league} is paused, {consequence}: {paused}")


class LeagueCalls(Connection):
    def create_league(self, draft: LeagueDraft) -> LeagueView:
        return self.call(LeagueView, "POST", "/leagues", body=draft)

    def fork_league(self, league: str, fork: LeagueFork) -> LeagueView:
        return self.call(LeagueView, "POST", league_path(league, "/forks"), body=fork)

    def change_league(self, league: str, change: LeagueChange) -> LeagueView:
        return self.call(LeagueView, "PATCH", league_path(league), body=change)

    def league(self, league: str) -> LeagueView:
        return self.call(LeagueView, "GET", league_path(league))

    def league_rules(self, league: str) -> Rules:
        return self.call(Rules, "GET", league_path(league, "/rules"))

    def leagues(self) -> list[LeagueView]:
        return list(self.each(LeagueView, "/leagues"))

    def set_member(self, league: str, user: str, member: bool = True) -> None:
        """Let a user into a private league, or shut them out."""
        self.send("PUT" if member else "DELETE", league_path(league, f"/members/{segment(user)}"))

    def upload_referee_files(self, archive: bytes) -> StoredFile:
        return self.call(StoredFile, "POST", "/artifacts", files={"file": archive}, repeatable=True)

    def referee_log(self, league: str) -> str:
        """What the league's external referee printed when it last failed."""
        return self.send("GET", league_path(league, "/referee-log")).text

    def leaderboard(self, league: str, where: Sequence[str] = (), limit: int | None = None) -> list[Standing]:
        """Best first, covering every result so far. `where` holds conditions on facts, such as `size>=48`."""
        params = {"where": list(where), "limit": limit}
        return self.call(list[Standing], "GET", league_path(league, "/leaderboard"), params=params)

    def matches(self, league: str, query: MatchQuery | None = None) -> Iterator[MatchView]:
        """Newest first."""
        params = query.model_dump(mode="json") if query else {}
        return self.each(MatchView, league_path(league, "/matches"), **params)

    def match(self, match_id: int) -> MatchView:
        return self.call(MatchView, "GET", f"/matches/{match_id}")

    def replay(self, match_id: int) -> str:
        """The text that `matchyard.replays` reads."""
        return self.send("GET", f"/matches/{match_id}/replay").text
