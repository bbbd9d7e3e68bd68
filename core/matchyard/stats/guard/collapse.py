"""Tells when a run's play has narrowed without making it any stronger."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from matchyard.stats.guard.crosstable import ratio
from matchyard.stats.guard.findings import (
    CLEAR_Z,
    CONFIRMED,
    FEWEST_GAMES,
    Finding,
    Kind,
    Sign,
    Standing,
    strongest_first,
    verdict,
)
from matchyard.stats.guard.timeline import Timeline, gain
from matchyard.stats.pairs import Floats, Integers

NARROWED_TO: Final = 0.6
LEARNING_SHARE: Final = 0.25  # Of a run. Play always narrows at first, from random to purposeful


@dataclass(frozen=True)
class Behaviour:
    """Each entrant's behaviour summaries, summed over its matches. The first name is the action spread."""

    names: tuple[str, ...]
    ids: Integers  # Ascending
    matches: Floats
    sums: Floats  # (entrants, names)
    squares: Floats


def find_collapse(timeline: Timeline, behaviour: Behaviour, standing: Standing) -> list[Finding]:
    if not len(timeline.early) or not np.isin(timeline.ids, behaviour.ids).any():
        return []
    before, early_error = _spreads(timeline, behaviour, timeline.early)
    after, late_error = _spreads(timeline, behaviour, timeline.late)
    loss = 1 - ratio(after, before, 1.0)
    error = np.hypot(early_error, late_error)
    z = ratio(before - after, error)
    z[timeline.cuts[timeline.early[:, 0]] < int(LEARNING_SHARE * len(timeline.ids))] = 0
    key = f"{Kind.COLLAPSE}:{timeline.run.name}"
    stands = timeline.standing(standing, key)[:, None]
    verdicts = verdict(loss, z, 1 - NARROWED_TO, timeline.tests * len(behaviour.names), stands)
    for best, fact in zip(
        *np.unravel_index(strongest_first(verdicts.ravel(), z.ravel())[:1], z.shape), strict=True
    ):
        if verdicts[best, fact] == CONFIRMED and not _has_improved(timeline, int(best)):
            late = timeline.checkpoints(timeline.late[best])
            return [
                Finding(
                    Kind.COLLAPSE,
                    Sign.NARROWED,
                    key,
                    timeline.run.name,
                    late=late,
                    early=timeline.checkpoints(timeline.early[best]),
                    since=int(timeline.ids[timeline.cuts[timeline.early[best, 1]]]),
                    before=float(before[best, fact]),
                    after=float(after[best, fact]),
                    error=float(error[best, fact]),
                    z=float(z[best, fact]),
                    fact=behaviour.names[fact],
                    witness=timeline.witness(int(best)),
                )
            ]
    return []


def _spreads(timeline: Timeline, behaviour: Behaviour, windows: Integers) -> tuple[Floats, Floats]:
    """By window and name: the mean action spread or a fact's deviation between matches, and its error."""
    row = np.minimum(np.searchsorted(behaviour.ids, timeline.ids), len(behaviour.ids) - 1)
    known = (behaviour.ids[row] == timeline.ids)[:, None]
    matches, sums = behaviour.matches[row, None] * known, behaviour.sums[row] * known
    scatter = np.maximum(behaviour.squares[row] * known - ratio(sums**2, matches), 0)
    count, freedom, total, scattered = (
        timeline.by_window(np.add.reduceat(values, timeline.cuts[:-1]), windows)
        for values in (matches, np.maximum(matches - 1, 0), sums, scatter)
    )
    deviation = np.sqrt(np.maximum(ratio(scattered, freedom), 0))
    spread, error = deviation.copy(), ratio(deviation, np.sqrt(freedom))
    spread[:, 0] = ratio(total, count)[:, 0]
    return spread, np.where(count >= FEWEST_GAMES, np.maximum(error, 1e-6), np.inf)


def _has_improved(timeline: Timeline, comparison: int) -> bool:
    """Learning narrows play too. Outsiders judge that where they can, and otherwise the ratings do."""
    shifts = timeline.shifts
    pooled = shifts.pooled(shifts.telling & timeline.outsider_columns)
    if np.isfinite(pooled.error[comparison, 0]):
        return bool(pooled.z[comparison, 0] <= -CLEAR_Z)
    late, early = (timeline.checkpoints(windows[comparison]) for windows in (timeline.late, timeline.early))
    gained, gain_error = gain(timeline.table.ratings, late, early)
    return gained >= CLEAR_Z * gain_error
