"""The columns beside each rating."""

import math
from collections.abc import Sequence

import numpy as np

from matchyard.wire.guard import Strength
from matchyard_server.context import Server
from matchyard_server.guard.watch import watch_on
from matchyard_server.ratings.snapshot import Snapshot


def strengths(server: Server, snapshot: Snapshot, ids: Sequence[int], wait: bool = True) -> list[Strength]:
    """One for each id, from all the league's matches. Without `wait` they may be a little behind."""
    measured = watch_on(server, snapshot).strengths(snapshot, wait)
    rated, figures = measured.snapshot.ratings.ids, measured.strengths
    known = np.intersect1d(np.array(ids, dtype=np.int64), rated)
    places = np.searchsorted(rated, known)
    columns = (figures.outsider_score, figures.worst_opponent, figures.worst_score, figures.nash_elo)
    found = {}
    for entrant, outsider_score, worst_id, worst_score, nash_elo in zip(
        known.tolist(), *(column[places].tolist() for column in columns), strict=True
    ):
        worst = measured.snapshot.entrants.get(worst_id)
        found[entrant] = Strength(
            outsider_score=figure(outsider_score),
            worst_opponent=worst.name if worst else None,
            worst_opponent_id=worst.id if worst else None,
            worst_score=figure(worst_score),
            nash_elo=figure(nash_elo),
        )
    return [found.get(entrant) or Strength() for entrant in ids]


def figure(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 4)
