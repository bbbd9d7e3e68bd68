"""What building found out about each entrant. It never changes, so it is read once."""

from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.wire.bots import BotKind
from matchyard_server.context import Server
from matchyard_server.entrants.models import Entrant


class BuiltBots:
    def __init__(self, _server: Server) -> None:
        self._kinds: dict[int, BotKind] = {}
        self._languages: dict[int | str, str | None] = {}

    def languages(self, db: Session, players: list[int | str]) -> list[str]:
        """What a worker needs in order to play them all."""
        self.read(db, players)
        return sorted(set(filter(None, map(self._languages.get, players))))

    def kind(self, player: int | str) -> BotKind:
        """Of a player that has been read. One that is unknown is taken for the slowest kind."""
        return self._kinds.get(player, BotKind.PROGRAM) if isinstance(player, int) else BotKind.BUILTIN

    def read(self, db: Session, players: Iterable[int | str]) -> None:
        if new := [player for player in players if isinstance(player, int) and player not in self._kinds]:
            for row in db.execute(
                select(Entrant.id, Entrant.kind, Entrant.language).where(Entrant.id.in_(new))
            ):
                if row.kind:
                    self._kinds[row.id], self._languages[row.id] = row.kind, row.language
