"""Announces the leaders of a search, and uploads them as a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Final

from matchyard.client import Client
from matchyard.errors import InvalidInputError, MatchyardError
from matchyard.formats.bundles import bundle
from matchyard.wire.entrants import EntrantDraft
from matchyard_arena.bots import Bot
from matchyard_bots.search.spaces import Values, start_of
from matchyard_cli.terminal import remark
from matchyard_training.tuning.progress import Progress
from matchyard_training.tuning.subjects import Subject

REPORTS: Final = 20  # At most this many leaders are announced and uploaded along the way.


class LeaderReporter:
    def __init__(self, subject: Subject, client: Client | None, league: str, run: str) -> None:
        self._subject, self._client, self._league, self._run = subject, client, league, run
        self.announced = start_of(subject.space)
        self._next_share = 0.0

    def check_league(self) -> None:
        if self._client and (build := self._client.league(self._league).bot_build):
            raise InvalidInputError(
                f"The league {self._league} builds bots with its own command, `{build}`, which does not read "
                "the matchyard.toml that is uploaded with a tuned bot. Leave out --league, then write the "
                "best values into the bot and submit it."
            )

    def note(self, progress: Progress) -> None:
        race = progress.race
        share = race.spent / race.budget
        if not race.between_generations or share < self._next_share or race.leader.values == self.announced:
            return
        self.announced, self._next_share = race.leader.values, share + 1 / REPORTS
        remark(f"{min(share, 1):4.0%}  {len(race.trials)} trials, leader at {race.leader.tally.score:.0%}")
        try:
            self.upload(self.announced, progress.matches)
        except MatchyardError as error:
            remark(f"That leader was not uploaded: {error}")

    def declare_opponents(self, bots: Sequence[Bot]) -> None:
        """Those of them that the league has are no outsiders to this run."""
        if self._client:
            uploads = [bot.name for bot in bots if bot.confined and not bot.builtin]
            known = {bot.builtin for bot in bots} | {bundle(Path(name)).artifact.sha256 for name in uploads}
            entrants = self._client.entrants(self._league)
            if met := [one.id for one in entrants if {one.builtin, one.sha256} & known - {None}]:
                self._client.note_trained_against(self._league, self._run, met)

    def upload(self, values: Values, step: int) -> None:
        if self._client:
            self._client.submit(
                self._league, self._subject.entry(values), EntrantDraft(run=self._run, step=step)
            )
