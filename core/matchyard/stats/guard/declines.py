"""Finds a run whose score has fallen: against outsiders at large, or against one opponent."""

from dataclasses import replace
from typing import Any, Final

import numpy as np
from scipy.special import ndtr

from matchyard.stats.guard.crosstable import probit, ratio
from matchyard.stats.guard.findings import (
    CLEAR_Z,
    CONFIRMED,
    NOTHING,
    SUSPICION_Z,
    Finding,
    Kind,
    Sign,
    Standing,
    grade,
    strongest_first,
)
from matchyard.stats.guard.timeline import Shifts, Timeline, gain
from matchyard.stats.pairs import Flags, Integers

BROAD_FALL: Final = 0.05
BROAD_FALL_WITHOUT_WORST: Final = 0.03
SINGLE_FALL: Final = 0.10
STILL_WINNING: Final = 0.6  # An opponent that the run still beats by this much does not exploit it

_MOST_SINGLE_FALLS: Final = 8
_MOST_UNMET: Final = 0.25  # Of the evidence for a fall
_RECOVERY_TAILS: Final = (1, 2, 4)  # Checkpoints. The newest alone may not have played enough yet


def find_declines(timeline: Timeline, standing: Standing) -> list[Finding]:
    if not len(timeline.early) or not len(timeline.parties):
        return []
    singles = _falls_against_one(timeline, standing)
    broad = _fall_against_outsiders(timeline, standing, explained=any(found.confirmed for found in singles))
    return broad + singles


def _fall_against_outsiders(timeline: Timeline, standing: Standing, explained: bool) -> list[Finding]:
    """`explained` says that one opponent stands out, and may be the whole of the fall."""
    shifts = timeline.shifts
    counted = shifts.telling & timeline.outsider_columns
    pooled = shifts.pooled(counted)
    fall, z = pooled.fall[:, 0], np.where(counted.sum(axis=1) >= 2, pooled.z[:, 0], 0.0)
    keys = {kind: f"{kind}:{timeline.run.name}" for kind in (Kind.OVERFIT, Kind.REGRESSED, Kind.COLLAPSE)}
    stands = timeline.standing(standing, *keys.values())
    levels = grade(fall, z, BROAD_FALL, timeline.tests, stands)
    levels = _unless_recovered(timeline, levels, counted, BROAD_FALL)
    order = strongest_first(levels, z)
    if not len(order):
        return []

    # Judged at the strongest comparison alone: among all of them, one would pass by chance.
    best = order[0]
    others = counted.copy()
    others[best, np.argmax(np.where(counted[best], shifts.early[best] - shifts.late[best], -np.inf))] = False
    rest = shifts.pooled(others)
    needed = CLEAR_Z if stands.any() else SUSPICION_Z
    if explained and (rest.fall[best, 0] < BROAD_FALL_WITHOUT_WORST or rest.z[best, 0] < needed):
        return []

    kind, own_gain_elo = Kind.OVERFIT, None
    if levels[best] == CONFIRMED:
        since = _onset(timeline, best, timeline.members(counted[best]), fall[best])
        if (own_gain_elo := _own_gain_elo(timeline, best, since)) is None:
            # Checkpoints that are merely off form do worse against everybody too.
            z = fall / np.hypot(pooled.error[:, 0], timeline.form_error(pooled.after[:, 0]))
            levels = grade(fall, z, BROAD_FALL, timeline.tests, stands) * (levels == CONFIRMED)
            if not (levels == CONFIRMED).any():
                return []
            kind, best = Kind.REGRESSED, strongest_first(levels, z)[0]
    found = Finding(
        kind, Sign.FELL_AGAINST_OUTSIDERS, keys[kind], timeline.run.name, own_gain_elo=own_gain_elo
    )
    found = _describe(found, timeline, best, counted[best], pooled, 0)
    return [found.graded(levels[best])]


def _unless_recovered(timeline: Timeline, levels: Integers, parties: Flags, floor: float) -> Integers:
    """Drop each fall that is over.

    That is, the newest checkpoints are clearly above the rest of the late window and within `floor` of the
    early one, and none newer still has clearly fallen again.
    """
    late_size = np.diff(timeline.cuts[timeline.late])[:, 0]
    may_be_over = levels > NOTHING
    for count in _RECOVERY_TAILS:
        may_be_over &= count < late_size
        if not may_be_over.any():
            break
        newest = timeline.shifts_to_newest(count)
        left = newest.pooled(parties)
        # Beating some of the opponents again says nothing of those that it has yet to meet.
        unmet = timeline.shifts.weight * parties * (newest.weight == 0)
        has_met = unmet.sum(axis=1) <= _MOST_UNMET * (timeline.shifts.weight * parties).sum(axis=1)
        regained = timeline.shifts.pooled(parties).fall - left.fall
        is_over = has_met & ((left.fall < floor) & (regained >= CLEAR_Z * left.error))[:, 0]
        levels = np.where(may_be_over & is_over, NOTHING, levels)
        may_be_over &= ~is_over & (left.z[:, 0] < CLEAR_Z)
    return levels


def _own_gain_elo(timeline: Timeline, comparison: int, since: int) -> float | None:
    """What the run has gained on its own past, unless it fell on that too when it fell against outsiders."""
    turn, own = int(timeline.position[timeline.table.ratings.index(since)]), timeline.own_ratings
    before, after = np.split(timeline.ids, [turn])
    gained, error = gain(own, after, timeline.checkpoints(timeline.early[comparison]))
    lately, lately_error = gain(own, after, before[-((len(after) + 1) // 2) :])
    return gained * own.elo_per_mu if gained >= error and lately > -SUSPICION_Z * lately_error else None


def _falls_against_one(timeline: Timeline, standing: Standing) -> list[Finding]:
    shifts = timeline.shifts
    fall, error, z = shifts.fall, shifts.error, shifts.z
    tests = timeline.tests * np.count_nonzero(shifts.enough.any(axis=0))
    findings = []
    strongest = np.argsort(-z.max(axis=0), kind="stable")[:_MOST_SINGLE_FALLS]
    for column in strongest[z.max(axis=0)[strongest] >= CLEAR_Z]:
        key = exploited_key(timeline, column)
        stands = timeline.standing(standing, key)
        levels = grade(fall[:, column], z[:, column], SINGLE_FALL, tests, stands)
        levels *= shifts.after[:, column] < STILL_WINNING
        levels = _unless_recovered(timeline, levels, np.arange(z.shape[1]) == column, SINGLE_FALL)
        for best in strongest_first(levels, z[:, column])[:1]:
            excess, excess_error = _beyond_the_others(timeline, best, column, error[best, column])
            # A fall is less likely to be luck if the other scores rose, so that alone may confirm it.
            # A run in play does without: it gets more games, and is looked at too often.
            stands_out, by_itself = (
                grade(excess, excess / excess_error, SINGLE_FALL, count, stands[best])
                for count in (len(strongest), tests)
            )
            if stands_out:
                found = Finding(Kind.EXPLOITED, Sign.FELL_AGAINST_ONE, key, timeline.run.name)
                found = _describe(found, timeline, best, column, shifts, column)
                level = max(min(levels[best], stands_out), by_itself * (not timeline.run.in_play))
                findings.append(found.graded(level))
    return findings


def exploited_key(timeline: Timeline, column: int) -> str:
    party = timeline.table.ratings.ids[timeline.parties[column]]
    return f"{Kind.EXPLOITED}:{timeline.run.name}:{party}"


def _beyond_the_others(timeline: Timeline, comparison: int, column: int, error: float) -> tuple[float, float]:
    """How much further the score fell than a general loss of strength explains, and the error of that."""
    shifts = timeline.shifts
    before, after = shifts.before[comparison], shifts.after[comparison]
    others = shifts.telling[comparison] & shifts.enough[comparison]
    others[column] = False
    if others.any():
        # On the scale of skill, because one loss of strength moves an even score more than a lopsided one.
        moved = float(np.median(probit(after[others]) - probit(before[others])))
        error = float(np.hypot(error, 0.5 / np.sqrt(shifts.weight[comparison, others].sum())))
    else:
        moved = min(_own_shift(timeline, comparison), 0.0)
    return float(ndtr(probit(before[column]) + moved) - after[column]), error


def _own_shift(timeline: Timeline, comparison: int) -> float:
    """The late window's lead over the early one in their own games, on the same scale."""
    own, (start, stop) = timeline.own, timeline.early[comparison]
    rival = timeline.segment[timeline.position[own.opponent]]
    met = own.select(
        (timeline.segment[own.row] >= timeline.late[comparison, 0]) & (start <= rival) & (rival < stop)
    )
    return float(probit((met.games @ met.score + 5) / (met.games.sum() + 10)))


def _describe(
    found: Finding, timeline: Timeline, comparison: int, columns: Any, shifts: Shifts, column: int
) -> Finding:
    fall, error = float(shifts.fall[comparison, column]), float(shifts.error[comparison, column])
    opponents = timeline.members(columns)
    return replace(
        found,
        late=timeline.checkpoints(timeline.late[comparison]),
        early=timeline.checkpoints(timeline.early[comparison]),
        opponents=opponents,
        since=_onset(timeline, comparison, opponents, fall),
        before=float(shifts.before[comparison, column]),
        after=float(shifts.after[comparison, column]),
        error=error,
        z=fall / error,
        witness=timeline.witness(comparison),
    )


def _onset(timeline: Timeline, comparison: int, opponents: Integers, fall: float) -> int:
    """The checkpoint from which scores stay, on the whole, a third of the fall below the early window's."""
    cells = timeline.foreign.select(timeline.table.marks(opponents)[timeline.foreign.opponent])
    start, stop = timeline.cuts[timeline.early[comparison]]
    weight = timeline.weight(cells)
    early_weight = weight * ((start <= cells.row) & (cells.row < stop))
    usual = ratio(
        np.bincount(cells.opponent, early_weight * cells.score),
        np.bincount(cells.opponent, early_weight),
        np.nan,
    )
    shortfall = np.nan_to_num(weight * (usual[cells.opponent] - fall / 3 - cells.score))
    from_here_on = np.cumsum(np.bincount(cells.row, shortfall, len(timeline.ids))[::-1])[::-1]
    return int(timeline.ids[start + 1 + np.argmax(from_here_on[start + 1 :])])
