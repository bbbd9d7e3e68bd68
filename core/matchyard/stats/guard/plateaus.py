"""Tells when a run has stopped improving."""

import math
from dataclasses import replace
from typing import Final

import numpy as np

from matchyard.stats.guard.crosstable import ratio
from matchyard.stats.guard.findings import CLEAR_Z, FEWEST_GAMES, Finding, Kind, Sign, Standing
from matchyard.stats.guard.timeline import Timeline, gain

FEWEST_CHECKPOINTS: Final = 20
FEWEST_IF_STUCK: Final = 6
SMALL_GAIN_ELO: Final = 35.0
IN_REACH: Final = 0.40  # Either side of an even score
LEARNING_SHARE: Final = 0.25  # Of a run. Even one that gets stuck gains at first

_STANDING_Z: Final = 1.0


def find_plateau(timeline: Timeline, standing: Standing) -> list[Finding]:
    if len(timeline.ids) < FEWEST_IF_STUCK:
        return []
    key = f"{Kind.PLATEAU}:{timeline.run.name}"
    found = Finding(Kind.PLATEAU, Sign.STALLED, key, timeline.run.name)
    caution = _STANDING_Z if key in standing else CLEAR_Z
    if (stuck := _stuck(timeline, found, caution)) or len(timeline.ids) < FEWEST_CHECKPOINTS:
        return stuck
    return _in_ratings(timeline, found, caution)


def _stuck(timeline: Timeline, found: Finding, caution: float) -> list[Finding]:
    """A run that most outsiders crush has no score to lose, so no other rule would speak of it."""
    ids, ratings = timeline.ids, timeline.table.ratings
    width = (len(ids) - int(LEARNING_SHARE * len(ids))) // 2
    games, points = timeline.records(len(ids) - width)[1:]
    met = timeline.outsider_columns & (games >= FEWEST_GAMES)
    crushing = met & (ratio(points, games) < 0.5 - IN_REACH)
    if 2 * crushing.sum() <= met.sum():
        return []
    late, early = ids[-width:], ids[-2 * width : -width]
    gained, error = (value * ratings.elo_per_mu for value in gain(ratings, late, early))
    # The less cautious that a standing finding is, the clearer the gain that it takes to end it.
    if gained >= (2 * CLEAR_Z - caution) * error or gained + caution * error >= 2 * SMALL_GAIN_ELO:
        return []
    level = float(ratings.elo[timeline.places[-width:]].mean())
    found = replace(found, sign=Sign.STUCK, late=late, early=early, since=int(early[0]))
    opponents = timeline.members(crushing)
    return [replace(found, opponents=opponents, before=level - gained, after=level, error=error)]


def _in_ratings(timeline: Timeline, found: Finding, caution: float) -> list[Finding]:
    """Set the last fifth against the fifth before, and where that is too noisy, two fifths against two."""
    ids, ratings = timeline.ids, timeline.table.ratings
    elo, fifth = ratings.elo[timeline.places], len(ids) // 5
    pace = (elo[-fifth:].mean() - elo[:fifth].mean()) / 4
    for width in (fifth, 2 * fifth):
        late, early = ids[-width:], ids[-2 * width : -width]
        gained, error = (value * ratings.elo_per_mu for value in gain(ratings, late, early))
        if math.isinf(error) or gained > max(CLEAR_Z * error, min(pace / 2, SMALL_GAIN_ELO)):
            return []
        # A slow run that may well be keeping its own pace has not stopped.
        is_steady = pace > SMALL_GAIN_ELO / 2 and gained + CLEAR_Z * error >= pace
        if gained + caution * error < SMALL_GAIN_ELO and not is_steady:
            level = float(elo[-width:].mean())
            nearly_level_from_here = np.cumsum((elo - level + SMALL_GAIN_ELO / 2)[::-1])[::-1]
            since = int(ids[np.argmax(nearly_level_from_here[: len(ids) - width])])
            return [
                replace(
                    found,
                    late=late,
                    early=early,
                    since=since,
                    before=level - gained,
                    after=level,
                    error=error,
                )
            ]
    return []
