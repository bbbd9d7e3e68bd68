"""Calls about findings, picks and training opponents."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic, sleep
from typing import Final

from matchyard.client.connection import Connection, league_path
from matchyard.client.leagues import refuse_if_paused
from matchyard.errors import ConflictError, InvalidInputError, MatchyardError, UnauthorizedError
from matchyard.validation import validate
from matchyard.wire.common import MAX_WAIT_S
from matchyard.wire.guard import (
    WAIT_S,
    GuardReport,
    HeadToHead,
    Hurry,
    Opponent,
    OpponentQuery,
    PickView,
    PlayoffDraft,
    PlayoffView,
    RunCurves,
    TrainedAgainst,
)

PROGRESS_EVERY_S: Final = 1.0
NO_MORE_EVIDENCE: Final = "so no more evidence will come"


class GuardCalls(Connection):
    def guard(self, league: str, run: str | None = None) -> GuardReport:
        return self.call(GuardReport, "GET", league_path(league, "/guard"), params={"run": run})

    def wait_until_settled(self, league: str, run: str | None = None) -> GuardReport:
        """The report, once everyone is placed and the ladder owes no games. Attacks may go on."""
        params = {"run": run, "wait_s": MAX_WAIT_S}
        while not (
            report := self.call(GuardReport, "GET", league_path(league, "/guard"), params=params)
        ).settled:
            refuse_if_paused(self, league, NO_MORE_EVIDENCE)
        return report

    def wait_for_verdicts(
        self,
        league: str,
        run: str | None = None,
        seconds: float = WAIT_S,
        on_progress: Callable[[GuardReport], object] | None = None,
    ) -> GuardReport:
        """Attack your runs at full speed for up to `seconds`, and wait until the league is settled."""
        hurry, deadline = validate(Hurry, {"run": run, "seconds": seconds}, "The wait"), monotonic() + seconds
        while monotonic() < deadline:
            with suppress(UnauthorizedError):  # A visitor can still wait.
                self.send("POST", league_path(league, "/guard/hurry"), body=hurry, repeatable=True)
            report = self.guard(league, run)
            if report.settled and all(one.attack.finished for one in report.runs):
                return report
            if on_progress:
                on_progress(report)
            refuse_if_paused(self, league, NO_MORE_EVIDENCE)
            sleep(PROGRESS_EVERY_S)
        return self.wait_until_settled(league, run)

    def head_to_head(self, league: str, entrants: Sequence[str] = (), limit: int | None = None) -> HeadToHead:
        params = {"entrant": list(entrants) or None, "limit": limit}
        return self.call(HeadToHead, "GET", league_path(league, "/head-to-head"), params=params)

    def curves(self, league: str, run: str) -> RunCurves:
        return self.call(RunCurves, "GET", league_path(league, "/curves"), params={"run": run})

    def pick(
        self,
        league: str,
        run: str | None = None,
        budget: int = 0,
        on_progress: Callable[[PlayoffView], object] | None = None,
    ) -> PickView:
        """Without `run`, across all of your runs.

        With a budget, first play up to that many fresh matches in the run. Ctrl-C or a pause cancels them.
        """
        if not budget:
            return self.call(PickView, "GET", league_path(league, "/pick"), params={"run": run})
        draft = validate(PlayoffDraft, {"run": run or self.pick(league).run, "budget": budget}, "The pick")
        playoff = self.call(PlayoffView, "POST", league_path(league, "/playoffs"), body=draft)
        path = league_path(league, f"/playoffs/{playoff.id}")
        try:
            while playoff.pick is None:
                if on_progress:
                    on_progress(playoff)
                refuse_if_paused(self, league, NO_MORE_EVIDENCE)
                playoff = self.call(PlayoffView, "GET", path, params={"wait_s": PROGRESS_EVERY_S})
        except (KeyboardInterrupt, ConflictError):
            with suppress(MatchyardError):
                self.send("DELETE", path)
            raise
        return playoff.pick

    def sample_opponents(self, league: str, query: OpponentQuery) -> list[Opponent]:
        """Those that are drawn stop being the run's outsiders. Empty if there is nobody to offer."""
        return self.call(
            list[Opponent], "POST", league_path(league, "/opponents"), body=query, repeatable=True
        )

    def note_trained_against(self, league: str, run: str, entrant_ids: Sequence[int]) -> None:
        """Say that a run trains against entrants that were not sampled, so they are not its outsiders."""
        training = validate(TrainedAgainst, {"run": run, "entrants": entrant_ids}, "The training opponents")
        self.send("POST", league_path(league, "/trained-against"), body=training, repeatable=True)

    def download_opponent(self, opponent: Opponent, folder: Path) -> Path:
        """The file is named by its hash, so one that is already in `folder` is not fetched again."""
        if opponent.sha256 is None:
            raise InvalidInputError(f"{opponent.name} has no file: it is {opponent.builtin}.")
        target = folder / f"{opponent.sha256}{''.join(Path(opponent.filename or '').suffixes[-2:])}"
        if not target.exists():
            self.download(f"/entrants/{opponent.id}/file", target, opponent.sha256)
        return target
