"""The head-to-head table."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from matchyard.errors import NotFoundError, TooLargeError
from matchyard.stats.guard.crosstable import ratio
from matchyard.stats.matchmaking import spread
from matchyard.wire.guard import MAX_TABLE_SIZE, HeadToHead
from matchyard_server.guard.views import figure
from matchyard_server.ratings.snapshot import Entry, Snapshot


def head_to_head(snapshot: Snapshot, ids: Sequence[int] | None = None, limit: int = 30) -> HeadToHead:
    """By default: the best lone entrants and a spread of each run, best first."""
    ids = _default_ids(snapshot, limit) if ids is None else list(dict.fromkeys(ids))
    if len(ids) > MAX_TABLE_SIZE:
        raise TooLargeError(f"A head-to-head table holds at most {MAX_TABLE_SIZE} entrants, not {len(ids)}.")
    for entrant in ids:
        entry = snapshot.entrants.get(entrant)
        if entry is None or not entry.listed:
            raise NotFoundError(
                f"{entry.name if entry else f'Entrant {entrant}'} is not on this leaderboard."
            )
    columns = np.array(ids, dtype=np.int64)
    games, points = snapshot.pairs.between(columns[:, None], columns)
    return HeadToHead(
        ids=ids,
        names=[snapshot.entrants[entrant].name for entrant in ids],
        games=games.round(2).tolist(),
        scores=[list(map(figure, row)) for row in ratio(points, games, np.nan).tolist()],
        expected=snapshot.ratings.expected_score(columns[:, None], columns).round(4).tolist(),
    )


def _default_ids(snapshot: Snapshot, limit: int) -> list[int]:
    ratings = snapshot.ratings
    ranked: list[int] = ratings.ids[np.lexsort((-ratings.mu, ratings.group))].tolist()
    lone: list[int] = []
    runs: dict[str, list[Entry]] = defaultdict(list)
    for entry in map(snapshot.entrants.__getitem__, ranked):
        if entry.run is None:
            lone.append(entry.id)
        else:
            runs[entry.run].append(entry)
    wanted = lone[: limit // 2]
    each = max((limit - len(wanted)) // max(len(runs), 1), 1)
    for members in runs.values():
        members.sort(key=lambda entry: entry.step or 0)
        wanted += [members[position].id for position in spread(len(members), each)]
    chosen = set(list(dict.fromkeys([*wanted, *lone, *ranked]))[:limit])
    return [entrant for entrant in ranked if entrant in chosen]
