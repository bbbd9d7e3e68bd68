"""Keeps replays within the disk budget, and shows each reader only the stderr that is theirs."""

from collections.abc import Mapping

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from matchyard.errors import InvalidInputError
from matchyard.replays import ExternalReplay, decode_replay, encode_replay
from matchyard_server.context import Server
from matchyard_server.db import after_commit, execute_rows
from matchyard_server.matches.models import Replay
from matchyard_server.settings import MB


class ReplayShelf:
    def __init__(self, server: Server) -> None:
        self._budget = server.settings.replay_budget_mb * MB
        with server.reading() as db:
            self.size = int(db.scalar(select(func.sum(Replay.size))) or 0)

    def keep(self, db: Session, texts: Mapping[int, str]) -> None:
        """Add replays by match id, and drop the oldest to make room."""
        if not texts:
            return
        rows = [(match_id, len(text), text) for match_id, text in texts.items()]
        execute_rows(db, "INSERT INTO replays (match_id, size, text) VALUES {rows}", rows)
        change = sum(size for _, size, _ in rows)
        while self.size + change > self._budget:
            oldest = db.execute(select(Replay.id, Replay.size).order_by(Replay.id).limit(len(rows))).all()
            if not oldest:
                break
            for last, size in oldest:  # noqa: B007
                change -= size
                if self.size + change <= self._budget:
                    break
            db.execute(delete(Replay).where(Replay.id <= last))
        after_commit(db, lambda: setattr(self, "size", self.size + change))

    def drop(self, db: Session, match_ids: ColumnElement[bool]) -> None:
        """`match_ids` is a condition on `Replay.match_id`."""
        freed = sum(db.scalars(delete(Replay).where(match_ids).returning(Replay.size)))
        if freed:
            after_commit(db, lambda: setattr(self, "size", self.size - freed))


def stderr_of(text: str | None, seat: int) -> str:
    """Nothing if the replay was not kept."""
    try:
        replay = decode_replay(text or "")
    except InvalidInputError:
        return ""
    return "".join(
        replay.stderr[seat : seat + 1] if isinstance(replay, ExternalReplay) else replay.seats[seat].stderr
    )


def without_stderr(text: str, hidden: list[bool]) -> str:
    """The replay as someone may see it who does not own the bots in the `hidden` seats."""
    if not any(hidden):
        return text
    replay = decode_replay(text)
    if isinstance(replay, ExternalReplay):
        # The referee's own log and file may quote any bot.
        own = ["" if hide else stderr for stderr, hide in zip(replay.stderr, hidden, strict=False)]
        return encode_replay(ExternalReplay(stderr=own))
    for transcript, hide in zip(replay.seats, hidden, strict=False):
        if hide:
            transcript.stderr = []
    return encode_replay(replay)
