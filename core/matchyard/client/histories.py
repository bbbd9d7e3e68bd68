"""Calls that import and export results."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from matchyard.client.connection import Connection, league_path
from matchyard.wire.entrants import Removed
from matchyard.wire.histories import ExportFormat, ImportOptions, ImportReport, ImportView


class HistoryCalls(Connection):
    def import_history(
        self, league: str, path: Path | str, options: ImportOptions | None = None
    ) -> ImportReport:
        """Add the matches of a file, or of a psyleague or CG Arena folder. The league is made if need be."""
        from matchyard.formats.histories.sources import open_history

        options = options or ImportOptions()
        with open_history(Path(path)) as file:
            return self.call(
                ImportReport,
                "POST",
                league_path(league, "/history"),
                params=options.model_dump(),
                files={"file": (str(Path(path).resolve()), file)},
                repeatable=not (options.separate or options.replaces),
            )

    def imports(self, league: str) -> list[ImportView]:
        return self.call(list[ImportView], "GET", league_path(league, "/imports"))

    def undo_import(self, league: str, import_id: int) -> Removed:
        return self.call(Removed, "DELETE", league_path(league, f"/imports/{import_id}"))

    def export_history(self, league: str, path: Path | str, form: ExportFormat = ExportFormat.JSONL) -> Path:
        """Save the league's rated matches, oldest first. The file appears whole or not at all."""
        return self.download(league_path(league, f"/history.{form}"), Path(path))

    def stream_history(self, league: str, form: ExportFormat = ExportFormat.JSONL) -> Iterator[bytes]:
        """The same in chunks."""
        with closing(self.send("GET", league_path(league, f"/history.{form}"), stream=True)) as response:
            yield from response.iter_bytes()
