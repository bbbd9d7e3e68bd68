"""Keeps copies of checkpoints until a server has taken them."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from platformdirs import user_state_path

from matchyard.formats.bundles import Bundle

DEFAULT_HOLD_MB: Final = 2048


@dataclass(frozen=True)
class Checkpoint:
    step: int
    saved_ns: int
    stamp: str  # Changes whenever its files do
    paths: tuple[Path, ...] = ()  # Empty for one that an earlier process left in the outbox

    @property
    def key(self) -> str:
        return f"{self.step}-{self.stamp}"


def stamp_of(files: Iterable[Path]) -> str:
    facts = [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def files_of(paths: Iterable[Path]) -> list[Path]:
    found = ((path.rglob("*") if path.is_dir() else [path]) for path in paths)
    return sorted(file for files in found for file in files if not file.is_dir())


class Outbox:
    """On disk, so that it outlasts a process. It also remembers which files were sent, and as what."""

    def __init__(self, league: str, run: str, source: Path, hold_mb: float = DEFAULT_HOLD_MB) -> None:
        owner = repr((os.environ.get("MATCHYARD_URL", ""), league, run, str(source.resolve())))
        self.folder = (
            user_state_path("matchyard") / "outbox" / hashlib.sha256(owner.encode()).hexdigest()[:16]
        )
        self.hold_mb = hold_mb
        self._copies = {_held_as(file).key: file for file in self.folder.glob("[0-9]*-*-*/[!.]*")}
        self._ledger, self._sent = self.folder / "sent", dict[str, str]()
        with suppress(FileNotFoundError):
            self._sent.update(line.partition(" ")[::2] for line in self._ledger.read_text().splitlines())

    def checkpoints(self) -> list[Checkpoint]:
        return sorted(map(_held_as, list(self._copies.values())), key=lambda one: one.saved_ns)

    def copy_of(self, checkpoint: Checkpoint) -> Path | None:
        return self._copies.get(checkpoint.key)

    def keep(self, checkpoint: Checkpoint, packed: Bundle) -> bool:
        """Older copies make room for it. Returns whether it is kept."""
        sizes = {one: self._size(one) for one in self.checkpoints()}
        older = [one for one in sizes if one.saved_ns < checkpoint.saved_ns]
        excess = sum(sizes.values()) + packed.size - self.hold_mb * 2**20
        if excess > sum(sizes[one] for one in older):
            return False
        for one in older:
            if excess > 0:
                excess -= sizes[one]
                self.discard(one)
        place = self._made() / f"{checkpoint.step}-{checkpoint.saved_ns}-{checkpoint.stamp}"
        place.mkdir(exist_ok=True)
        try:
            self._copies[checkpoint.key] = packed.save(place / ".part").replace(
                place / packed.filename.lstrip(".")
            )
        except OSError:
            shutil.rmtree(place, ignore_errors=True)
            raise
        return True

    def discard(self, checkpoint: Checkpoint) -> None:
        if copy := self._copies.pop(checkpoint.key, None):
            shutil.rmtree(copy.parent, ignore_errors=True)

    def sent_as(self, checkpoint: Checkpoint) -> str | None:
        """The hash of its upload. Packed again, it might differ: a normaliser may have been overwritten."""
        return self._sent.get(checkpoint.key)

    def note_sent(self, checkpoint: Checkpoint, sha256: str) -> None:
        if self.sent_as(checkpoint) != sha256:
            self._sent[checkpoint.key] = sha256
            with suppress(OSError), (self._made() / self._ledger.name).open("a") as ledger:
                ledger.write(f"{checkpoint.key} {sha256}\n")
        self.discard(checkpoint)

    def _size(self, checkpoint: Checkpoint) -> int:
        try:
            return self._copies[checkpoint.key].stat().st_size
        except (KeyError, FileNotFoundError):  # Sent just now, by another thread
            return 0

    def _made(self) -> Path:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.folder


def _held_as(copy: Path) -> Checkpoint:
    step, saved_ns, stamp = copy.parent.name.split("-")
    return Checkpoint(int(step), int(saved_ns), stamp)
