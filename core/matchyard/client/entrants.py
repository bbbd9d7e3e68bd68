"""Calls about entrants and runtimes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Final, NamedTuple

from matchyard.client.connection import Answer, Connection, league_path, segment
from matchyard.errors import MachineError, UnplayableBotError
from matchyard.formats.bundles import Bundle, bundle, bundle_weights
from matchyard.wire.entrants import (
    Challenge,
    EntrantChange,
    EntrantDraft,
    EntrantView,
    Progress,
    RuntimeView,
    Status,
)

PROGRESS_EVERY_S: Final = 1.0


class Upload(NamedTuple):
    """A file that is already in memory."""

    filename: str
    content: bytes


class EntrantCalls(Connection):
    def submit(
        self, league: str, bot: Path | Upload | Bundle | str, draft: EntrantDraft | None = None
    ) -> EntrantView:
        """Enter a file, a folder or `builtin:NAME`. The same upload twice gives the same entrant."""
        fields = (draft or EntrantDraft()).model_dump(exclude_defaults=True)
        path = league_path(league, "/entrants")
        if isinstance(bot, str) and bot.startswith("builtin:"):
            return self.call(EntrantView, "POST", path, data=fields | {"builtin": bot}, repeatable=True)
        return self._upload(EntrantView, path, fields, bot, bundle_weights if "runtime" in fields else bundle)

    def wait_until_placed(
        self, league: str, entrant_id: int, on_progress: Callable[[Progress], object] | None = None
    ) -> Progress:
        """Return once it is placed or has nobody to play, or raise with the reason that it cannot play."""
        while True:
            progress = self.progress(league, entrant_id, PROGRESS_EVERY_S)
            if progress.entrant.status == Status.PLACED or progress.alone:
                return progress
            if progress.entrant.status in (Status.FAILED, Status.BENCHED):
                raise UnplayableBotError(progress.summary(), self.entrant_log(entrant_id))
            if progress.blocked:
                raise MachineError(progress.summary())
            if on_progress:
                on_progress(progress)

    def progress(self, league: str, entrant_id: int, wait_s: float = 0) -> Progress:
        """Waits up to `wait_s` for it to be placed or blocked."""
        return self.call(
            Progress, "GET", league_path(league, f"/progress/{entrant_id}"), params={"wait_s": wait_s}
        )

    def entrant(self, league: str, name: str) -> EntrantView:
        return self.call(EntrantView, "GET", league_path(league, f"/entrants/{segment(name)}"))

    def entrants(self, league: str, run: str | None = None) -> list[EntrantView]:
        """In the order of their upload, whether or not they can play."""
        return list(self.each(EntrantView, league_path(league, "/entrants"), run=run))

    def change_entrant(self, entrant_id: int, change: EntrantChange) -> EntrantView:
        return self.call(EntrantView, "PATCH", f"/entrants/{entrant_id}", body=change)

    def challenge(self, entrant_id: int, challenge: Challenge) -> None:
        self.send("POST", f"/entrants/{entrant_id}/challenges", body=challenge)

    def entrant_log(self, entrant_id: int) -> str:
        return self.send("GET", f"/entrants/{entrant_id}/log").text

    def download_entrant(self, entrant_id: int, target: Path) -> Path:
        """Save the file that was uploaded."""
        return self.download(f"/entrants/{entrant_id}/file", target)

    def add_runtime(self, name: str, bot: Path | Upload | Bundle, python: str | None = None) -> RuntimeView:
        """`python` is the absolute path of its interpreter on the workers' machines."""
        fields = {"name": name} | ({"python": python} if python else {})
        return self._upload(RuntimeView, "/runtimes", fields, bot, bundle)

    def runtimes(self) -> list[RuntimeView]:
        return list(self.each(RuntimeView, "/runtimes"))

    def _upload(
        self,
        answer: type[Answer],
        path: str,
        fields: dict[str, Any],
        bot: Path | Upload | Bundle | str,
        pack: Callable[[Path], Bundle],
    ) -> Answer:
        packed = (
            Bundle(*bot) if isinstance(bot, Upload) else bot if isinstance(bot, Bundle) else pack(Path(bot))
        )
        files = {"file": (packed.filename, packed.rewound())}
        return self.call(answer, "POST", path, data=fields, files=files, repeatable=True)
