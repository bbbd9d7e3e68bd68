"""Builds a run's older checkpoints as the ladder is ready for them."""

from collections.abc import Iterator

from sqlalchemy.orm import Session

from matchyard_server.context import Server
from matchyard_server.entrants.builds import OLDER_CHECKPOINTS, Builds, Unbuilt, read_unbuilt
from matchyard_server.ratings.board import Board
from matchyard_server.ratings.queueing import building_order
from matchyard_server.scheduling.orders import Priority, in_turn
from matchyard_server.scheduling.shares import Shares


class BacklogBuilds(Builds):
    """Were they all built first, a folder of 600 would keep the newest from its verdict for a minute."""

    kind = "backlog build"
    priority = Priority.LADDER
    fair = patient = True

    def waiting(self, server: Server, db: Session) -> Iterator[Unbuilt]:
        unbuilt = {one.id: one for one in read_unbuilt(db, OLDER_CHECKPOINTS)}
        snapshots, shares = server.part(Board).snapshots, server.part(Shares)
        lanes = [
            (owner_id, filter(None, map(unbuilt.get, entrants)))
            for league_id in {one.league_id for one in unbuilt.values()} & snapshots.keys()
            for owner_id, entrants in building_order(snapshots[league_id]).items()
        ]
        return in_turn([lane for _, lane in sorted(lanes, key=lambda item: shares.used(item[0]))])
