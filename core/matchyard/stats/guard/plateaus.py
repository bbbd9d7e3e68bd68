"""Tells when a run has stopped improving."""

import math
from typing import Final

import numpy as np

from matchyard.stats.guard.findings import CLEAR_Z, Finding, Kind, Sign, Standing
from matchyard.stats.guard.timeline import Timeline, gain

FEWEST_CHECKPOINTS: Final = 20
SMALL_GAIN_ELO: Final = 35.0


def find_plateau(timeline: Timeline, standing: Standing) -> list[Finding]:
    """Set the last fifth against the fifth before, and where that is too noisy, two fifths against two."""
    ids, ratings = timeline.ids, timeline.table.ratings
    if len(ids) < FEWEST_CHECKPOINTS:
        return []
    key, fifth = f"{Kind.PLATEAU}:{timeline.run.name}", len(ids) // 5
    elo = ratings.elo[timeline.places]
    pace = (elo[-fifth:].mean() - elo[:fifth].mean()) / 4
    for width in (fifth, 2 * fifth):
        late, early = ids[-width:], ids[-2 * width : -width]
        gained, error = gain(ratings, late, early)
        gained, error = gained * ratings.elo_per_mu, error * ratings.elo_per_mu
        # A slow run that keeps its own pace has not stopped.
        if math.isinf(error) or gained > max(CLEAR_Z * error, min(pace / 2, SMALL_GAIN_ELO)):
            return []
        is_steady = pace * 4 > 2 * SMALL_GAIN_ELO and gained + CLEAR_Z * error >= pace
        if gained + (1.0 if key in standing else CLEAR_Z) * error < SMALL_GAIN_ELO and not is_steady:
            level = float(elo[-width:].mean())
            shortfall = np.cumsum((elo - level + SMALL_GAIN_ELO / 2)[::-1])[::-1]
            return [
                Finding(
                    Kind.PLATEAU,
                    Sign.STALLED,
                    key,
                    timeline.run.name,
                    late=late,
                    early=early,
                    since=int(ids[np.argmax(shortfall[: len(ids) - width])]),
                    before=level - gained,
                    after=level,
                    error=error,
                )
            ]
    return []
