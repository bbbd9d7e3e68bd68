"""Tells when a run's play has narrowed without making it any stronger."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from matchyard.stats.guard.crosstable import ratio
from matchyard.stats.guard.findings import (
    CLEAR_Z,
    CONFIRMED,
    FEWEST_GAMES,
    SUSPICION_Z,
    Finding,
    Kind,
    Sign,
    Standing,
    strongest_first,
    verdict,
)
from matchyard.stats.guard.smoothing import roughness
from matchyard.stats.guard.timeline import Timeline, gain
from matchyard.stats.pairs import Floats, Integers
from matchyard.stats.posterior import SCORE_PER_MU

ACTIONS_LOST: Final = 0.22  # Of the action spread above 1, which is what always doing the same scores
FACT_SPREAD_LOST: Final = 0.4
LEARNING_SHARE: Final = 0.25  # Of a run. Play always narrows at first, from random to purposeful

_LEAST_CHOICE: Final = 0.1  # With less action spread than this to lose, a share of it means nothing
_WORTHWHILE_GAIN: Final = 0.05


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
    key = f"{Kind.COLLAPSE}:{timeline.run.name}"
    before, early_error = _spreads(timeline, behaviour, timeline.early)
    after, late_error = _spreads(timeline, behaviour, timeline.late)
    error = np.hypot(early_error, late_error)
    z = (before - after) / error
    z[timeline.cuts[timeline.early[:, 0]] < int(LEARNING_SHARE * len(timeline.ids))] = 0
    progress = ratio(before - after, before) / FACT_SPREAD_LOST
    progress[:, 0] = (before - after)[:, 0] / np.maximum(before[:, 0] - 1, _LEAST_CHOICE) / ACTIONS_LOST
    stands = timeline.standing(standing, key)[:, None]
    narrowed = verdict(progress, z, 1.0, timeline.tests * len(behaviour.names), stands) == CONFIRMED
    # One fact settles down whenever a tactic is dropped. Play itself has narrowed if most of them do.
    narrowed[:, 1:] &= 2 * narrowed[:, 1:].sum(axis=1, keepdims=True) > len(behaviour.names) - 1

    fact = narrowed.argmax(axis=1)
    comparisons = np.arange(len(fact))
    best = _without_gain(timeline, strongest_first(narrowed.any(axis=1) * CONFIRMED, z[comparisons, fact]))
    if best is None:
        return []
    where = (best, fact[best])
    return [
        Finding(
            Kind.COLLAPSE,
            Sign.NARROWED,
            key,
            timeline.run.name,
            late=timeline.checkpoints(timeline.late[best]),
            early=timeline.checkpoints(timeline.early[best]),
            since=int(timeline.ids[timeline.cuts[timeline.early[best, 1]]]),
            before=float(before[where]),
            after=float(after[where]),
            error=float(error[where]),
            z=float(z[where]),
            fact=behaviour.names[fact[best]],
            witness=timeline.witness(best),
        )
    ]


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
    # Checkpoints differ in style from one to the next, however many matches each plays.
    quirk = roughness(ratio(sums, matches)[known[:, 0], 0], np.full(known.sum(), 1e-6))
    error[:, 0] = np.sqrt(error[:, 0] ** 2 + quirk / np.diff(timeline.cuts[windows])[:, 0])
    return spread, np.where(count >= FEWEST_GAMES, np.maximum(error, 1e-6), np.inf)


def _without_gain(timeline: Timeline, comparisons: Integers) -> int | None:
    """Learning narrows play too, so the strongest comparison counts only if the run got no better over it.

    Outsiders judge that where they can, and otherwise the ratings do. Any other comparison needs a real fall:
    among so many, some would miss a gain by chance.
    """
    if not len(comparisons):
        return None
    shifts, strongest = timeline.shifts, int(comparisons[0])
    pooled = shifts.pooled(shifts.telling & timeline.outsider_columns)
    gained, error = -pooled.fall[strongest, 0], pooled.error[strongest, 0]
    if np.isinf(error):
        late, early = (
            timeline.checkpoints(windows[strongest]) for windows in (timeline.late, timeline.early)
        )
        gained, error = (SCORE_PER_MU * value for value in gain(timeline.table.ratings, late, early))
    # Too few games to show a gain are no proof that there is none.
    if gained < CLEAR_Z * error and gained + error < _WORTHWHILE_GAIN:
        return strongest
    return next((int(one) for one in comparisons if pooled.z[one, 0] >= SUSPICION_Z), None)
