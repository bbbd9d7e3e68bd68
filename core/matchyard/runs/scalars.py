"""Writes a run's ratings and findings as TensorBoard scalars."""

import time
from pathlib import Path
from typing import Final

from matchyard.client import Client
from matchyard.errors import InvalidInputError
from matchyard.runs.tables import checkpoint_rows

NOT_SCALARS: Final = ("run", "step")


class ScalarWriter:
    """Old checkpoints' ratings move too, so each write replaces the last."""

    def __init__(self, folder: Path, league: str, run: str) -> None:
        try:
            import tensorboard  # noqa: F401
        except ImportError as error:
            raise InvalidInputError("Scalars need TensorBoard: pip install tensorboard") from error
        # In a folder of their own, so that starting afresh hides neither the trainer's nor another run's.
        self._folder = folder / "matchyard" / f"{league}-{run}".replace("/", "%2F")
        self._league, self._run = league, run
        self._written: object = None

    def write(self, client: Client) -> None:
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog
        from tensorboard.compat.proto.summary_pb2 import Summary
        from tensorboard.summary.writer.event_file_writer import EventFileWriter

        if (rows := checkpoint_rows(client, self._league, self._run)) == self._written:
            return
        # An open TensorBoard may be in the last file still, and would not get past its deletion.
        outdated, now = sorted(self._folder.glob("events.out.tfevents.*"))[:-1], time.time()
        writer = EventFileWriter(str(self._folder))
        # A TensorBoard that is open drops what it has read from this step on.
        writer.add_event(Event(wall_time=now, step=0, session_log=SessionLog(status=SessionLog.START)))
        for row in rows:
            scalars = {
                name: value for name, value in row.items() if name not in NOT_SCALARS and value is not None
            }
            values = [
                Summary.Value(tag=f"league/{name}", simple_value=value) for name, value in scalars.items()
            ]
            writer.add_event(Event(wall_time=now, step=row["step"], summary=Summary(value=values)))
        writer.close()
        for path in outdated:
            path.unlink(missing_ok=True)
        self._written = rows
