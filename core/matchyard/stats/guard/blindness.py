"""Tells when no outsider could show a run's overfitting, so that silence is not taken for health."""

from dataclasses import replace
from typing import Final

import numpy as np

from matchyard.stats.guard.crosstable import grid, ratio
from matchyard.stats.guard.findings import FEWEST_GAMES, Finding, Kind, Sign, Standing
from matchyard.stats.guard.timeline import Timeline

IN_REACH: Final = 0.40  # Either side of an even score
LATE_BLOCKS: Final = 2

_BACK_IN_REACH: Final = 0.38


def find_blindness(timeline: Timeline, standing: Standing) -> list[Finding]:
    run, start = timeline.run, timeline.tail_start(LATE_BLOCKS)
    late = timeline.ids[start:] if len(timeline.ids) else run.checkpoints[-1:]
    key = f"{Kind.BLIND}:{run.name}"
    found = Finding(Kind.BLIND, Sign.NO_OUTSIDER, key, run.name, late=late)
    if not len(run.outsiders):
        return [replace(found, since=int(run.checkpoints[0]))]

    cells = timeline.foreign.select(timeline.is_outsider[timeline.foreign.opponent])
    opponents, column = np.unique(cells.opponent, return_inverse=True)
    block = np.searchsorted(timeline.blocks, cells.row, side="right") - 1
    shape = (max(len(timeline.blocks) - 1, LATE_BLOCKS), len(opponents))
    blocks_back = len(timeline.blocks) - 2 - block
    games, points = (
        grid(blocks_back, column, x, shape).cumsum(0) for x in (cells.games, cells.games * cells.score)
    )
    recent = games[LATE_BLOCKS - 1]
    if recent.sum() < FEWEST_GAMES:
        since = timeline.ids[min(cells.row.max(initial=-1) + 1, start)] if len(timeline.ids) else late[0]
        return [replace(found, sign=Sign.OUTSIDERS_UNMET, since=int(since), after=float(recent.sum()))]

    # Where games are thin, each outsider is judged over as much of the run's end as holds enough of them.
    reach_back = np.maximum(np.argmax(games >= np.minimum(FEWEST_GAMES, games[-1]), axis=0), LATE_BLOCKS - 1)
    games, points = (table[reach_back, np.arange(len(opponents))] for table in (games, points))
    score = ratio(points, games, 0.5)
    predicted = timeline.table.ratings.expected_score(late[-1], timeline.table.ratings.ids[opponents])
    distance = np.abs(np.where(games >= FEWEST_GAMES, score, predicted) - 0.5)
    if recent[distance <= (_BACK_IN_REACH if key in standing else IN_REACH)].sum() >= FEWEST_GAMES:
        return []
    closest = np.argmin(np.where(recent > 0, distance, np.inf))
    if distance[closest] <= _BACK_IN_REACH:
        return [replace(found, sign=Sign.OUTSIDERS_UNMET, since=int(late[0]), after=float(recent[closest]))]
    in_reach = cells.row[(np.abs(cells.expected - 0.5) <= IN_REACH) & (cells.row < start)]
    shrunk = (points[closest] + 1) / (games[closest] + 2)
    return [
        replace(
            found,
            sign=Sign.OUTSIDERS_OUT_OF_REACH,
            opponents=timeline.table.ratings.ids[opponents[[closest]]],
            since=int(timeline.ids[in_reach.max(initial=-1) + 1]),
            after=float(score[closest]),
            error=float(np.sqrt(shrunk * (1 - shrunk) / games[closest])),
        )
    ]
