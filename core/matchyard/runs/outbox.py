"""Keeps copies of checkpoints until a server has taken them."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Final, NamedTuple, Self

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
        held = map(_Copy.at, self.folder.glob("[0-9]*-*-*/[!.]*"))
        self._copies = {copy.checkpoint.key: copy for copy in held}
        self._ledger, self._sent = self.folder / "sent", dict[str, str]()
        with suppress(FileNotFoundError):
            self._sent.update(line.partition(" ")[::2] for line in self._ledger.read_text().splitlines())

    def checkpoints(self) -> list[Checkpoint]:
        return [copy.checkpoint for copy in self._copies.values()]

    def copy_of(self, checkpoint: Checkpoint) -> Path | None:
        return copy.path if (copy := self._copies.get(checkpoint.key)) else None

    def keep(self, checkpoint: Checkpoint, packed: Bundle) -> bool:
        """Returns whether there was room. If not, the oldest give way, which may be this one."""
        copies = list(self._copies.copy().values())  # Another thread discards what it has sent.
        excess = sum(copy.size for copy in copies) + packed.size - self.hold_mb * 2**20
        if not (fits := excess <= 0):
            older = [copy for copy in copies if copy.checkpoint.saved_ns < checkpoint.saved_ns]
            if excess > sum(copy.size for copy in older):
                return False
            for copy in sorted(older, key=lambda copy: copy.checkpoint.saved_ns):
                if excess > 0:
                    excess -= copy.size
                    self.discard(copy.checkpoint)
        place = self._made() / f"{checkpoint.step}-{checkpoint.saved_ns}-{checkpoint.stamp}"
        place.mkdir(exist_ok=True)
        try:
            path = packed.save(place / ".part").replace(place / packed.filename.lstrip("."))
        except OSError:
            shutil.rmtree(place, ignore_errors=True)
            raise
        self._copies[checkpoint.key] = _Copy.at(path)
        return fits

    def discard(self, checkpoint: Checkpoint) -> None:
        if copy := self._copies.pop(checkpoint.key, None):
            shutil.rmtree(copy.path.parent, ignore_errors=True)

    def sent_as(self, checkpoint: Checkpoint) -> str | None:
        """The hash of its upload. Packed again, it might differ: a normaliser may have been overwritten."""
        return self._sent.get(checkpoint.key)

    def note_sent(self, checkpoint: Checkpoint, sha256: str) -> None:
        if self.sent_as(checkpoint) != sha256:
            self._sent[checkpoint.key] = sha256
            with suppress(OSError), (self._made() / self._ledger.name).open("a") as ledger:
                ledger.write(f"{checkpoint.key} {sha256}\n")
        self.discard(checkpoint)

    def _made(self) -> Path:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.folder


class _Copy(NamedTuple):
    checkpoint: Checkpoint
    path: Path
    size: int

    @classmethod
    def at(cls, path: Path) -> Self:
        step, saved_ns, stamp = path.parent.name.split("-")
        return cls(Checkpoint(int(step), int(saved_ns), stamp), path, path.stat().st_size)
