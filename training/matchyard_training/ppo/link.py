"""Talks to a league from a thread of its own, so that training never waits for the server."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Final, Self

from matchyard.client import Client
from matchyard.errors import InvalidInputError, MachineError, MatchyardError, NotFoundError
from matchyard.games.seabed.game import GAME
from matchyard.wire.bots import BotKind
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.guard import FindingView, OpponentQuery
from matchyard_training.ppo.folder import RunFolder

RETRY_S: Final = 10.0
CLOSING_PATIENCE_S: Final = 30.0
ALARMING: Final = ("overfit", "regressed", "exploited", "collapse")


class LeagueLink:
    """Uploads the folder's checkpoints, and keeps the league's latest answers for the trainer to read."""

    def __init__(
        self,
        league: str,
        run: str,
        folder: RunFolder,
        query: OpponentQuery | None,
        note: Callable[[str], object],
    ) -> None:
        self.opponents: dict[str, float] = {}
        self.titles: dict[str, str] = {}  # The league's name for each opponent
        self.alarms: list[tuple[FindingView, int]] = []  # Each with the step that the league would pick
        self._league, self._run, self._folder, self._query, self._note = league, run, folder, query, note
        self._uploaded: set[int | None] | None = None
        self._problem = ""
        self._woken, self._closing = threading.Event(), False
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        """A wrong league or token is refused now. A server that is down is not."""
        try:
            self._exchange()
        except MachineError as error:
            self._report(error)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self.wake()
        self._thread.join(CLOSING_PATIENCE_S)
        if unsent := self._unsent():
            checkpoints = self._folder.checkpoint(0).parent
            watch = f"matchyard watch {checkpoints} --league {self._league} --run {self._run}"
            self._note(f"Checkpoints not uploaded: {len(unsent)}. --resume sends them, and so does: {watch}")

    def wake(self) -> None:
        self._woken.set()

    def _serve(self) -> None:
        last = False
        while not last:
            self._woken.wait(RETRY_S)
            self._woken.clear()
            last = self._closing
            try:
                self._exchange()
            except (MatchyardError, OSError) as error:
                self._report(error)

    def _exchange(self) -> None:
        # A new client each time finds a local server that has come back on another port.
        with Client(patience_s=0) as client:
            first = self._uploaded is None
            if self._uploaded is None:
                if client.league(self._league).game != GAME.name:
                    raise InvalidInputError(f"The league {self._league} does not play {GAME.name}.")
                self._uploaded = {entrant.step for entrant in client.entrants(self._league, self._run)}
            unsent = self._unsent()
            for step in unsent:
                client.submit(
                    self._league, self._folder.checkpoint(step), EntrantDraft(run=self._run, step=step)
                )
                self._uploaded.add(step)
            if self._closing:
                return
            if self._query and (first or unsent):
                self._draw_opponents(client, self._query)
            if self._uploaded:
                with suppress(NotFoundError):  # None of the run's checkpoints is rated yet
                    self._read_findings(client)
        if self._problem:
            self._problem = ""
            self._note("The server answers again, and has every checkpoint.")

    def _draw_opponents(self, client: Client, query: OpponentQuery) -> None:
        weights = {}
        for opponent in client.sample_opponents(self._league, query):
            name = opponent.builtin or self._folder.name_of(
                client.download_opponent(opponent, self._folder.pool)
            )
            weights[name], self.titles[name] = opponent.weight, opponent.name
        self.opponents = weights

    def _read_findings(self, client: Client) -> None:
        findings = client.guard(self._league, self._run).findings
        if alarming := [
            finding for finding in findings if finding.kind in ALARMING and finding.run == self._run
        ]:
            best_step = client.pick(self._league, self._run).by_mean.step
            self.alarms = [(finding, best_step) for finding in alarming]

    def _unsent(self) -> list[int]:
        return [step for step in self._folder.steps() if step not in (self._uploaded or ())]

    def _report(self, error: Exception) -> None:
        if str(error) != self._problem:
            self._problem = str(error)
            self._note(f"Training goes on, and uploads will follow. {error}")


def opponent_query(run: str, count: int, own_only: bool) -> OpponentQuery:
    return OpponentQuery(
        run=run, count=count, own_only=own_only, kinds=[BotKind.BUILTIN, BotKind.ONNX_POLICY]
    )
