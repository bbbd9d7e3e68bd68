"""Gets a run's checkpoints into a league, whoever found them."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from matchyard.client import Client
from matchyard.errors import ConflictError, InvalidInputError, TooLargeError
from matchyard.formats.bundles import Bundle, bundle, bundle_weights
from matchyard.runs.outbox import Checkpoint, Outbox, files_of, stamp_of
from matchyard.runs.restarts import find_restart
from matchyard.wire.entrants import PLAYABLE, EntrantChange, EntrantDraft, EntrantView, Status

BROKEN: Final = (Status.FAILED, Status.BENCHED, Status.STALLED)
BACKLOG: Final = 4  # With more than these waiting, the newest goes first: its verdict should not wait.
FIRST_PAUSE_S: Final = 2.0  # After a quota's refusal
LONGEST_PAUSE_S: Final = 60.0


class Uploader:
    """One thread may `offer` while another does the rest."""

    def __init__(
        self,
        league: str,
        draft: EntrantDraft,
        outbox: Outbox,
        say: Callable[[str], object],
        warn: Callable[[str], object],
        same_run: bool = False,
    ) -> None:
        """With `same_run`, a step that is saved again or out of turn is no sign of a restart."""
        self.league, self.run, self.outbox = league, str(draft.run), outbox
        self.entrants: dict[int, list[EntrantView]] = {}  # Each step's versions, oldest first
        self.steps: set[int] = set()  # All that were offered
        self.lost: set[int] = set()
        self._draft, self._say, self._warn, self._same_run = draft, say, warn, same_run
        self._waiting: dict[str, Checkpoint] = {}
        self._saved_ns: dict[str, int] = {}  # Of those that are in, by hash
        self._hashes: dict[str, str] = {}
        self._refusals = Counter[str]()
        self._pause_s, self._paused_until = FIRST_PAUSE_S, 0.0
        self._tried: set[tuple[int, int]] = set()  # Each step with the runtime's version
        self._retired: set[int] = set()
        self._said: set[str] = set()
        self._considered: set[str] = set()  # For holding

    @property
    def waiting(self) -> list[Checkpoint]:
        return sorted(self._waiting.copy().values(), key=lambda one: (one.step, one.saved_ns))

    def offer(self, checkpoint: Checkpoint) -> None:
        self._waiting[checkpoint.key] = checkpoint
        self.steps.add(checkpoint.step)

    def _recall(self, client: Client) -> None:
        entrants: dict[int, list[EntrantView]] = {}
        for entrant in client.entrants(self.league, self.run):
            if not entrant.candidate and entrant.step is not None:
                entrants.setdefault(entrant.step, []).append(entrant)
        self.entrants = entrants

    def begin(self, client: Client) -> None:
        """Before the first `send`."""
        self._recall(client)
        last = max(self.newest(Status.BUILDING, *PLAYABLE), key=lambda one: one.id, default=None)
        if last and last.temperature != self._draft.temperature:
            theirs = "the game's default" if last.temperature is None else f"{last.temperature:g}"
            raise ConflictError(
                f"The run {self.run} plays at another temperature, {theirs}. Keep it, or start another run."
            )

    def send(self, client: Client) -> None:
        """Upload what waits. What a quota refuses goes on waiting, and so does all of a restart."""
        if not (new := self._sift()):
            return
        if not self._same_run and (restart := find_restart(self.run, new, *self._history())):
            raise restart
        if len(new) > BACKLOG:
            last_step = new[-1].step
            new.sort(key=lambda one: one.step != last_step)
        runtime_version = None
        for checkpoint in sorted(new, key=lambda one: self._refusals[one.key]):
            if self._refusals[checkpoint.key] and time.monotonic() < self._paused_until:
                return
            runtime_version = runtime_version or self._runtime_version(client)
            if packed := self._pack(checkpoint):
                self._upload(client, checkpoint, packed, runtime_version)

    def hold(self) -> None:
        """Copy what waits, so that the trainer may delete it."""
        for one in sorted(self.waiting, key=lambda one: -one.saved_ns):
            if one.key in self._considered or self.outbox.copy_of(one) or self.outbox.sent_as(one):
                continue
            self._considered.add(one.key)
            if packed := self._pack(one):
                self.keep(one, packed)

    def keep(self, checkpoint: Checkpoint, packed: Bundle) -> None:
        try:
            if not self.outbox.keep(checkpoint, packed):
                self._warn_once(
                    f"Of the checkpoints that wait, the newest {self.outbox.hold_mb:g} MB are held."
                )
        except OSError as error:
            self._warn_once(f"Checkpoints cannot be held in {self.outbox.folder}: {error.strerror}.")

    def follow_up(self, client: Client) -> None:
        """Send broken checkpoints again if that may help, and retire versions that have been replaced."""
        self._recall(client)
        runtime_version, ours = None, self.steps | {step for step, _ in self._tried}
        for step, (*earlier, newest) in self.entrants.items():
            if newest.retired:
                continue
            if newest.status in BROKEN:
                runtime_version = runtime_version or self._runtime_version(client)
                if (step, runtime_version) not in self._tried and newest.sha256:
                    self._send_again(client, step, newest, runtime_version)
                else:
                    kept = " Its earlier version stays in play." * any(
                        one.status in PLAYABLE for one in earlier
                    )
                    self._warn_once(f"{newest.name} cannot play. {newest.problem}{kept}")
            elif newest.status in PLAYABLE and step in ours:
                for old in (one for one in earlier if not one.retired and one.id not in self._retired):
                    retired = client.change_entrant(old.id, EntrantChange(retired=True))
                    self._retired.add(old.id)
                    self._say(f"Retired {retired.name}, now that version {newest.version} has built.")

    def newest(self, *statuses: Status) -> list[EntrantView]:
        """Each step's newest version that has one of these statuses, unless it is retired."""
        return [one for *_, one in self.entrants.values() if one.status in statuses and not one.retired]

    def pack(self, path: Path, *others: Path) -> Bundle:
        return bundle_weights(path, *others) if self._draft.runtime else bundle(path)

    def _sift(self) -> list[Checkpoint]:
        """Take from the queue what the league has, and what is in the queue twice. Returns the rest."""
        waiting = self.waiting
        for earlier, one in pairwise(waiting):
            if earlier.step == one.step and self._hash(earlier) == self._hash(one):
                self._drop(earlier)
        for one in waiting:
            if (versions := self.entrants.get(one.step)) and one.key in self._waiting:
                is_old = one.saved_ns < _entered_ns(versions[-1])
                known = {version.sha256 for version in (versions if is_old else versions[-1:])} - {None}
                if (sha256 := self.outbox.sent_as(one)) in known or (sha256 := self._hash(one)) in known:
                    self._note_entered(one, str(sha256))
        return [one for one in waiting if one.key in self._waiting]

    def _history(self) -> tuple[dict[int, int], set[int]]:
        """When each step in play was saved, or else entered, and the steps that cannot play."""
        times, broken = {}, set()
        for step, versions in self.entrants.items():
            if sound := [one for one in versions if not one.retired and one.status not in BROKEN]:
                times[step] = self._saved_ns.get(sound[0].sha256 or "", _entered_ns(sound[0]))
            if versions[-1].status in BROKEN:
                broken.add(step)
        return times, broken

    def _hash(self, checkpoint: Checkpoint) -> str | None:
        if checkpoint.key not in self._hashes and (packed := self._pack(checkpoint)):
            self._hashes[checkpoint.key] = packed.artifact.sha256
        return self._hashes.get(checkpoint.key)

    def _pack(self, checkpoint: Checkpoint) -> Bundle | None:
        """None if it cannot be sent, and then it leaves the queue."""
        try:
            with suppress(FileNotFoundError):
                if copy := self.outbox.copy_of(checkpoint):
                    return bundle(copy)
                if checkpoint.paths and stamp_of(files_of(checkpoint.paths)) == checkpoint.stamp:
                    packed = self.pack(*checkpoint.paths)
                    if stamp_of(files_of(checkpoint.paths)) == checkpoint.stamp:
                        return packed
        except (InvalidInputError, PermissionError) as error:
            self.give_up(checkpoint, str(error))
        else:
            self._drop(checkpoint)
            if checkpoint.step not in {*self.entrants, *(one.step for one in self.waiting)}:
                self.give_up(checkpoint, "It was deleted or overwritten before it could be uploaded.")
        return None

    def give_up(self, checkpoint: Checkpoint, reason: str) -> None:
        self._drop(checkpoint)
        self.lost.add(checkpoint.step)
        self._warn_once(f"Step {checkpoint.step} is not entered. {reason}")

    def _upload(self, client: Client, checkpoint: Checkpoint, packed: Bundle, runtime_version: int) -> None:
        if not packed.size:
            return self.give_up(checkpoint, f"{packed.filename} is empty.")
        try:
            entrant = self._submit(client, checkpoint.step, packed, runtime_version)
        except TooLargeError as error:
            self._refusals[checkpoint.key] += 1
            self._paused_until = time.monotonic() + self._pause_s
            if self._refusals[checkpoint.key] > 1:
                self._pause_s = min(2 * self._pause_s, LONGEST_PAUSE_S)
            return self._warn_once(f"Checkpoints wait, since the server refuses them. {error}")
        if self._refusals[checkpoint.key]:
            self._pause_s = FIRST_PAUSE_S
        self._note_entered(checkpoint, str(entrant.sha256))
        self._say(f"Entered {entrant.name} from {packed.filename}.")
        return None

    def _send_again(self, client: Client, step: int, broken: EntrantView, runtime_version: int) -> None:
        """From the server's own copy, since the trainer may have deleted its."""
        with TemporaryDirectory() as folder:
            file = client.download_entrant(broken.id, Path(folder, "weights"))
            try:
                entrant = self._submit(
                    client, step, Bundle(str(broken.filename), file.open("rb")), runtime_version
                )
            except TooLargeError as error:
                return self._warn_once(f"{broken.name} cannot play, and cannot be sent again yet. {error}")
        if entrant.status not in BROKEN:
            self._say(f"Sent {entrant.name} again, since it could not play.")
        return None

    def _submit(self, client: Client, step: int, packed: Bundle, runtime_version: int) -> EntrantView:
        entrant = client.submit(self.league, packed, self._draft.model_copy(update={"step": step}))
        self._tried.add((step, runtime_version))
        self.entrants[step] = [*(one for one in self.entrants.get(step, []) if one.id != entrant.id), entrant]
        return entrant

    def _runtime_version(self, client: Client) -> int:
        runtimes = client.runtimes() if self._draft.runtime else []
        return max((one.version for one in runtimes if one.name == self._draft.runtime), default=-1)

    def _note_entered(self, checkpoint: Checkpoint, sha256: str) -> None:
        self.outbox.note_sent(checkpoint, sha256)
        self._saved_ns[sha256] = checkpoint.saved_ns
        self.lost.discard(checkpoint.step)
        self._drop(checkpoint)

    def _drop(self, checkpoint: Checkpoint) -> None:
        self._waiting.pop(checkpoint.key, None)
        self.outbox.discard(checkpoint)

    def _warn_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._warn(text)


def _entered_ns(entrant: EntrantView) -> int:
    return round(entrant.created_at.timestamp() * 1e9)
