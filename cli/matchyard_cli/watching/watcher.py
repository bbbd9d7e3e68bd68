"""Uploads a folder's checkpoints, and says how they do."""

import shlex
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Final, TypeAlias

import watchfiles

from matchyard.client import Client
from matchyard.errors import ConflictError, MachineError, NotFoundError, UnplayableBotError
from matchyard.runs.restarts import RestartError
from matchyard.runs.scalars import ScalarWriter
from matchyard.runs.uploader import BACKLOG, BROKEN, Uploader
from matchyard.wire.entrants import Status
from matchyard.wire.runs import RunDraft
from matchyard_cli.terminal import remark, say
from matchyard_cli.watching.arrivals import Arrivals

Connect: TypeAlias = Callable[[], AbstractContextManager[Client]]

TICK_S: Final = 0.25
TICKS_BETWEEN_TRIES: Final = 4  # While the server is down
IDLE_S: Final = 3.0  # Between looks when nothing is known to change: network folders report nothing.
NEWEST_FIRST_S: Final = 10.0  # For the newest to be placed, before a backlog is built
REVIEW_S: Final = 20.0
SERVER_SHARE: Final = 0.05  # Of the time that may go into asking how the run does


class Watcher:
    def __init__(
        self, arrivals: Arrivals, uploader: Uploader, details: RunDraft, board: ScalarWriter | None
    ) -> None:
        self._arrivals, self._uploader, self._details, self._board = arrivals, uploader, details, board
        self._league, self._run = uploader.league, uploader.run
        self._reported: set[int] | None = None  # Entrants' ids
        self._verdict = ""
        self._follow_up_at = self._review_at = 0.0

    def once(self, connect: Connect) -> None:
        """Return when every checkpoint is in and built, or raise."""
        self._arrivals.look()
        with connect() as client:
            self._start(client)
            self._send(client)
            while self._arrivals.unfinished:
                time.sleep(TICK_S)
                self._arrivals.look()
                self._send(client)
            held_up = self._wait_for_builds(client)
            if self._board and not held_up and self._uploader.newest(Status.PLACING, Status.PLACED):
                client.wait_until_settled(self._league, self._run)
                self._board.write(client)
        self._raise_shortfall(held_up)

    def follow(self, connect: Connect, folder: Path) -> None:
        """Until Ctrl-C. What cannot be sent is held."""
        remark(f"Watching {folder} for the run {self._run}. Ctrl-C stops.")
        self._arrivals.look()
        is_down = False
        while True:
            try:
                # Connect afresh each time: a local server's address and token are known only while it runs.
                with connect() as client:
                    self._start(client)
                    self._send(client)
                    if is_down:
                        remark("The server answers.")
                    is_down = False
                    return self._serve(client, folder)
            except MachineError as error:
                if not is_down:
                    remark(f"Waiting for the server. {error}")
                is_down = True
            for _ in range(TICKS_BETWEEN_TRIES):
                self._uploader.hold()
                time.sleep(TICK_S)
                self._arrivals.look()

    def _start(self, client: Client) -> None:
        if self._details != RunDraft(name=self._details.name):
            client.describe_run(self._league, self._details)
        self._uploader.begin(client)
        if self._reported is None:
            self._reported = {entrant.id for entrant in self._uploader.newest(Status.PLACED)}

    def _serve(self, client: Client, folder: Path) -> None:
        looked_at, tick_ms = 0.0, round(TICK_S * 1000)
        for changes in watchfiles.watch(
            folder, watch_filter=None, debounce=200, step=10, rust_timeout=tick_ms, yield_on_timeout=True
        ):
            if changes or self._arrivals.unfinished or time.monotonic() > looked_at + IDLE_S:
                self._arrivals.look()
                looked_at = time.monotonic()
            if self._uploader.waiting:
                self._send(client)
                self._uploader.hold()
                self._follow_up_at = min(self._follow_up_at, time.monotonic() + TICK_S)
            if time.monotonic() >= self._follow_up_at:
                self._follow_up(client)
                self._report(client)

    def _send(self, client: Client) -> None:
        try:
            self._uploader.send(client)
        except RestartError as restart:
            raise ConflictError(_ask_about(restart, self._run)) from restart

    def _follow_up(self, client: Client) -> None:
        began = time.monotonic()
        self._uploader.follow_up(client)
        least_s = TICK_S if self._uploader.newest(Status.BUILDING, Status.PLACING) else IDLE_S
        self._follow_up_at = began + max(least_s, min((time.monotonic() - began) / SERVER_SHARE, REVIEW_S))

    def _report(self, client: Client) -> None:
        reported = self._reported = self._reported or set()
        latest = self._uploader.newest(Status.BUILDING, Status.PLACING, Status.PLACED)
        for entrant in sorted(latest, key=lambda one: one.step or 0)[-BACKLOG:]:
            if entrant.id not in reported:
                progress = client.progress(self._league, entrant.id)
                if progress.entrant.status == Status.PLACED or (
                    progress.blocked and not progress.entrant.problem
                ):
                    say(progress.summary())
                    reported.add(entrant.id)
        if reported and time.monotonic() >= self._review_at:
            self._review_at = time.monotonic() + REVIEW_S
            with suppress(NotFoundError):  # None of its checkpoints has played yet.
                self._review(client)

    def _review(self, client: Client) -> None:
        for run in client.guard(self._league, self._run).runs:
            if run.name == self._run and run.verdict.title != self._verdict:
                self._verdict = run.verdict.title
                say(f"{self._run}: {run.verdict.title}. {run.verdict.reason}")
        if self._board:
            self._board.write(client)

    def _wait_for_builds(self, client: Client) -> str | None:
        """Returns why some cannot be built now, if so."""
        hurry_at = time.monotonic() + NEWEST_FIRST_S
        while True:
            self._follow_up(client)
            if not (building := self._uploader.newest(Status.BUILDING)):
                return None
            progress = client.progress(self._league, building[0].id)
            if progress.entrant.status == Status.BUILDING and (progress.blocked or progress.waiting_for):
                return progress.blocked or f"They wait for {progress.waiting_for}."
            newest = self._uploader.entrants[max(self._uploader.entrants)][-1]
            if newest.status not in (Status.BUILDING, Status.PLACING) or time.monotonic() > hurry_at:
                client.hurry_builds(self._league, self._run)
            time.sleep(min(max(self._follow_up_at - time.monotonic(), 0), IDLE_S))

    def _raise_shortfall(self, held_up: str | None) -> None:
        uploader = self._uploader
        shortfalls = {
            "Not entered": uploader.lost | {one.step for one in uploader.waiting},
            "Cannot play": {one.step or 0 for one in uploader.newest(*BROKEN)} & uploader.steps,
            "Not built yet": {one.step or 0 for one in uploader.newest(Status.BUILDING)},
        }
        if told := [f"{title}: {_steps(steps)}." for title, steps in shortfalls.items() if steps]:
            raise UnplayableBotError(" ".join([*told, *filter(None, [held_up])]))


def _ask_about(restart: RestartError, run: str) -> str:
    moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=restart.since_ns // 1000)
    when, name = moment.astimezone().isoformat(), shlex.quote(run)
    return (
        f"{restart} Say which is meant:\n"
        f"  --run {shlex.quote(f'{run}-2')} --since {when}\n"
        f"      It is a new run. Add --parent {name} if it went on from that one's weights.\n"
        f"  --run {name} --until {when}\n"
        "      Enter only what came before.\n"
        "  --same-run\n"
        "      It is all one run. A step's new file replaces the old one."
    )


def _steps(steps: set[int]) -> str:
    listed = ", ".join(map(str, sorted(steps)[:10])) + f" and {len(steps) - 10:,} more" * (len(steps) > 10)
    return f"step{'s' * (len(steps) > 1)} {listed}"
