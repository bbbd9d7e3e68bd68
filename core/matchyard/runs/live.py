"""A run for a training loop to hold. A thread talks to the league, so that training never waits for it."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final, Self

from matchyard.client import Client
from matchyard.errors import InvalidInputError, MachineError, MatchyardError, NotFoundError
from matchyard.runs.details import checkpoint_draft, run_draft
from matchyard.runs.outbox import DEFAULT_HOLD_MB, Checkpoint, Outbox, files_of, stamp_of
from matchyard.runs.restarts import RestartError
from matchyard.runs.uploader import Uploader
from matchyard.wire.entrants import PLAYABLE, EntrantChange, Status
from matchyard.wire.guard import Advice, Verdict

EXCHANGE_EVERY_S: Final = 10.0
CLOSING_PATIENCE_S: Final = 30.0
REMEDY: Final = "Give a new run another name, or pass same_run=True if it is the same one."

logger = logging.getLogger(__name__)


class LiveRun:
    """Use it in a `with`. Only `open`, `close` and `roll_back` wait for the server."""

    def __init__(
        self,
        league: str,
        name: str,
        *,
        hyperparameters: Mapping[str, object] | None = None,
        parent: str | None = None,
        trained_against: Sequence[str | Path] = (),
        runtime: str | None = None,
        temperature: float | None = None,
        same_run: bool = False,
        hold_mb: float = DEFAULT_HOLD_MB,
        note: Callable[[str], object] = logger.warning,
    ) -> None:
        self.league = league
        self.details = run_draft(name, hyperparameters or {}, parent, trained_against)
        self.verdict: Verdict | None = None  # The league's latest
        draft = checkpoint_draft(name, runtime=runtime, temperature=temperature)
        outbox = Outbox(league, self.details.name, Path.cwd(), hold_mb)
        self._uploader = Uploader(league, draft, outbox, logger.info, note, same_run)
        self._note, self._problem, self._same_run = note, "", same_run
        self._described, self._closing = False, False
        self._restart: RestartError | None = None
        self._abandoned: tuple[int, set[int]] | None = None  # The step gone back to, and those after it
        self._judged_after = -1  # A verdict counts once the league has a later step than this.
        self._woken, self._thread = threading.Event(), threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        return self.open()

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self, from_step: int | None = None) -> Self:
        """A wrong league or token is refused now, and so is a run that is past `from_step`.

        A server that is down is not.
        """
        for checkpoint in self._uploader.outbox.checkpoints():
            self._uploader.offer(checkpoint)
        try:
            self._exchange()
        except MachineError as error:
            self._report(error)
        last_step = max(
            (one.step or 0 for one in self._uploader.newest(*PLAYABLE, Status.BUILDING)), default=0
        )
        if from_step is not None and from_step < last_step and not self._same_run:
            sign = f"{self.details.name} has reached step {last_step:,}, and this starts from {from_step:,}."
            raise RestartError(f"{sign} {REMEDY}", time.time_ns())
        self._thread.start()
        return self

    def add(self, path: Path | str, step: int) -> None:
        """Enter a checkpoint. It is copied first, so the file may be overwritten or deleted at once."""
        self._raise_restart()
        path, step = Path(path), checkpoint_draft(self.details.name, step=step).step or 0
        packed = self._uploader.pack(path)
        checkpoint = Checkpoint(step, time.time_ns(), stamp_of(files_of([path])), (path.absolute(),))
        self._uploader.keep(checkpoint, packed)
        self._uploader.offer(checkpoint)
        self._woken.set()

    @property
    def go_back_to(self) -> int | None:
        """The step to go back to, if the league says so. Then stop, or call `roll_back`."""
        verdict = self.verdict
        is_current = (
            max(self._uploader.entrants.copy(), default=0) > self._judged_after and not self._abandoned
        )
        return verdict.step if verdict and verdict.advice is Advice.GO_BACK and is_current else None

    def roll_back(self, target: Path | str) -> Path:
        """Save the checkpoint to go back to as `target`, and retire the later ones. Go on counting steps."""
        if (step := self.go_back_to) is None:
            raise InvalidInputError(f"The league has not told the run {self.details.name} to go back.")
        with Client() as client:
            file = client.download_entrant(
                client.entrant(self.league, f"{self.details.name}@{step}").id, Path(target)
            )
        self.abandon_after(step)
        return file

    def abandon_after(self, step: int) -> None:
        """For a loop that has gone back by itself: retire the checkpoints after `step`."""
        steps = {*self._uploader.steps, *self._uploader.entrants.copy()}
        self._judged_after = max(steps, default=step)
        self._abandoned, self.verdict = (step, {one for one in steps if one > step}), None
        self._woken.set()

    def close(self) -> None:
        self._closing = True
        self._woken.set()
        self._thread.join(CLOSING_PATIENCE_S)
        self._raise_restart()
        if unsent := self._uploader.waiting:
            self._note(f"Checkpoints not uploaded: {len(unsent)}. {self._how_to_send()}")

    def _how_to_send(self) -> str:
        return f"They are held in {self._uploader.outbox.folder}, and sent when this run is next opened here."

    def _prepare(self, client: Client) -> None:
        """What the first exchange that reaches the server starts with."""
        client.describe_run(self.league, self.details)

    def _after_uploads(self, client: Client) -> None:
        runs = []
        with suppress(NotFoundError):  # None of its checkpoints has played yet.
            runs = client.guard(self.league, self.details.name).runs if self._uploader.entrants else []
        self.verdict = next((run.verdict for run in runs if run.name == self.details.name), None)

    def _serve(self) -> None:
        last = False
        while not last and not self._restart:
            self._woken.wait(EXCHANGE_EVERY_S)
            self._woken.clear()
            last = self._closing
            try:
                self._exchange()
            except RestartError as restart:
                self._restart = restart
            except (MatchyardError, OSError) as error:
                self._report(error)

    def _exchange(self) -> None:
        # A new client each time finds a local server that has come back on another port.
        with Client(patience_s=0) as client:
            if not self._described:
                self._prepare(client)
                self._uploader.begin(client)
                self._described = True
            self._uploader.send(client)
            abandoned = self._retire_abandoned(client)
            self._uploader.follow_up(client)
            if not self._closing:
                self._after_uploads(client)
            if self._abandoned is abandoned:  # Only now is `verdict` one that knows of it.
                self._abandoned = None
        if self._problem:
            self._problem = ""
            self._note("The server answers again.")

    def _retire_abandoned(self, client: Client) -> tuple[int, set[int]] | None:
        abandoned = self._abandoned
        for step in abandoned[1] if abandoned else ():
            for entrant in self._uploader.entrants.get(step, []):
                client.change_entrant(entrant.id, EntrantChange(retired=True))
        return abandoned

    def _raise_restart(self) -> None:
        if restart := self._restart:
            for checkpoint in self._uploader.waiting:  # Or they would stop the old run from being resumed.
                if checkpoint.saved_ns >= restart.since_ns:
                    self._uploader.outbox.discard(checkpoint)
            raise RestartError(f"{restart} {REMEDY}", restart.since_ns)

    def _report(self, error: Exception) -> None:
        if str(error) != self._problem:
            self._problem = str(error)
            self._note(f"Training goes on, and uploads will follow. {error}")
