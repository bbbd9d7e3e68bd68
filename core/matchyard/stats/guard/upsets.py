"""Finds losses that contradict the order of the other results: to a run's own past, or to anyone else.

Real scores level off below 100%, so no rule here rests on the size of a win that ratings predict.
"""

import math
from typing import Final

import numpy as np

from matchyard.stats.guard.crosstable import Cells, Crosstable, grid, ratio
from matchyard.stats.guard.declines import exploited_key
from matchyard.stats.guard.findings import (
    FEWEST_GAMES,
    Finding,
    Kind,
    Sign,
    Standing,
    grade,
    strongest_first,
)
from matchyard.stats.guard.timeline import Timeline
from matchyard.stats.pairs import Floats, Integers

LOSING_MARGIN: Final = 0.05
UPSET: Final = 0.10
CYCLE_GAP: Final = 0.12
# Without an earlier score to compare with, style alone explains more.
UPSET_BY_ANOTHER: Final = 0.20

_CYCLE_WIDTHS: Final = (1, 2, 3)
_CYCLE_LINK: Final = 0.07  # The least lead in a chain of wins
_CLEAR_WIN: Final = 0.6
_LATE_BLOCKS: Final = 4
_CLEAR_RISE_Z: Final = 3.0
_LESS_OVERLAP: Final = 4  # Games between two windows are shared by fewer comparisons than a window's are
_MOST_TRIED: Final = 4


def find_losses_to_own_past(timeline: Timeline, standing: Standing) -> list[Finding]:
    """A `cycle` if the way from there led through wins. If the run has simply grown weaker, `regressed`."""
    if not len(timeline.early):
        return []
    found = [one for width in _CYCLE_WIDTHS for one in _cycle(timeline, standing, width)]
    found = sorted(found, key=lambda one: -one.z)[:1]
    return found if found and found[0].confirmed else found + _regression(timeline, standing)


def _cycle(timeline: Timeline, standing: Standing, width: int) -> list[Finding]:
    """The last stretch of `width` blocks fails to beat one that a chain of clear wins leads up from."""
    blocks = np.searchsorted(timeline.blocks, np.arange(len(timeline.ids)), side="right")
    stretch = blocks[-1] // width - (blocks[-1] - blocks) // width
    weight, lead = _own_results(timeline, stretch)[1:]
    lead, error = ratio(lead, weight), np.sqrt(ratio(0.25, weight, np.inf))
    # By the two ends of a chain, its weakest link. Choosing the best chain flatters it, hence the caution.
    chain = np.tril(np.maximum(lead - error, 0), -1)
    for middle in range(len(chain)):
        chain = np.maximum(chain, np.minimum(chain[:, [middle]], chain[middle]))
    gap, key = (chain - lead)[-1], f"{Kind.CYCLE}:{timeline.run.name}"
    z = np.where((chain[-1] >= _CYCLE_LINK) & (lead[-1] <= 0), gap / error[-1], 0.0)
    levels = grade(gap, z, CYCLE_GAP, len(chain) * len(_CYCLE_WIDTHS), key in standing)
    late = timeline.ids[stretch == stretch[-1]]
    return [
        Finding(Kind.CYCLE, Sign.LOSES_TO_OWN_PAST, key, timeline.run.name, late=late).graded(
            levels[best],
            early=timeline.ids[stretch == best],
            since=int(late[0]),
            before=0.5 + float(chain[-1, best]),
            after=0.5 + float(lead[-1, best]),
            error=float(error[-1, best]),
            z=float(z[best]),
        )
        for best in strongest_first(levels, z)[:1]
    ]


def _regression(timeline: Timeline, standing: Standing) -> list[Finding]:
    tables, segments = _own_results(timeline, timeline.segment), np.arange(len(timeline.cuts) - 1)
    is_early = (timeline.early[:, :1] <= segments) & (segments < timeline.early[:, 1:])
    games, weight, lead = ((timeline.by_window(table, timeline.late) * is_early).sum(1) for table in tables)
    deficit = -ratio(lead, weight)
    error = np.hypot(np.sqrt(ratio(0.25, weight, np.inf)), timeline.form_error(0.5 - deficit))
    # The loss is history if the newest checkpoints hold their own against that stretch again.
    is_over = ratio(is_early @ tables[2][-1], is_early @ tables[1][-1], -1) > -LOSING_MARGIN
    z = np.where((games >= FEWEST_GAMES) & ~is_over, deficit / error, 0.0)
    key = f"{Kind.REGRESSED}:{timeline.run.name}"
    stands = timeline.standing(standing, key, f"{Kind.COLLAPSE}:{timeline.run.name}")
    levels = grade(deficit, z, UPSET, _LESS_OVERLAP * timeline.tests, stands)
    return [
        Finding(Kind.REGRESSED, Sign.LOSES_TO_OWN_PAST, key, timeline.run.name).graded(
            levels[best],
            late=timeline.checkpoints(timeline.late[best]),
            early=timeline.checkpoints(timeline.early[best]),
            since=int(timeline.checkpoints(timeline.late[best])[0]),
            before=0.5,
            after=0.5 - float(deficit[best]),
            error=float(error[best]),
            z=float(z[best]),
            witness=timeline.witness(best),
        )
        for best in strongest_first(levels, z)[:1]
    ]


def _own_results(timeline: Timeline, stretch: Integers) -> list[Floats]:
    """Between stretches, which are given by position: the games, their weight, and that times the lead."""
    own, weight, size = timeline.own, timeline.weight(timeline.own), int(stretch[-1]) + 1
    rows, columns = stretch[own.row], stretch[timeline.position[own.opponent]]
    return [grid(rows, columns, x, (size, size)) for x in (own.games, weight, weight * (own.score - 0.5))]


def find_upsets(timeline: Timeline, standing: Standing) -> list[Finding]:
    """An opponent that beats the late checkpoints, far beyond how the two do against the others."""
    table, start = timeline.table, timeline.tail_start(min(_LATE_BLOCKS, (len(timeline.blocks) + 1) // 3))
    cells, games, points = timeline.records(start)
    surprise = timeline.by_party(cells, cells.expected - cells.score)
    losing = (games >= FEWEST_GAMES) & (
        0.5 * games - points >= np.maximum(LOSING_MARGIN * games, np.sqrt(games))
    )
    suspects = np.flatnonzero(losing & (surprise > 0))
    findings = []
    for suspect in suspects[np.argsort(-surprise[suspects] / games[suspects], kind="stable")][:_MOST_TRIED]:
        met = cells.select(table.party[cells.opponent] == timeline.parties[suspect])
        if timeline.shifts.z[:, suspect].min(initial=0.0) <= -_CLEAR_RISE_Z:
            continue
        lead, lead_error = lead_against_others(table, timeline.places[start:], np.unique(met.opponent))
        late, key = timeline.ids[np.unique(met.row)], exploited_key(timeline, suspect)
        found = Finding(Kind.EXPLOITED, Sign.UPSET, key, timeline.run.name, late=late)
        findings += _upset(found, table, met, 0.5 + lead, lead_error, len(games), standing)
    return findings


def find_weakness(
    table: Crosstable, target: int, exploiter: int, run: str | None, standing: Standing
) -> list[Finding]:
    """Whether an opponent that was made to beat `target` does better than any anchor, or than it should."""
    ratings = table.ratings
    ours, theirs = ratings.index(np.array([target])), ratings.index(np.array([exploiter]))
    cells = table.cells(ours)
    cells = cells.select(cells.games >= FEWEST_GAMES)
    is_exploiter = cells.opponent == theirs
    if not is_exploiter.any():
        return []
    lead, lead_error = lead_against_others(table, ours, theirs)
    bars = [(0.5 + lead, lead_error)]
    anchors = cells.select(ratings.is_anchor[cells.opponent] & ~is_exploiter)
    if len(anchors.row):
        bars.append(_pooled(table, anchors.select(np.argsort(anchors.score)[:1])))
    key = f"{Kind.EXPLOITED}:{target}:by:{exploiter}"
    found = Finding(Kind.EXPLOITED, Sign.WEAKNESS_FOUND, key, run, late=np.array([target]))
    options = [
        one for bar in bars for one in _upset(found, table, cells.select(is_exploiter), *bar, 1, standing)
    ]
    return sorted(options, key=lambda one: -one.z)[:1]


def lead_against_others(table: Crosstable, ours: Integers, theirs: Integers) -> tuple[float, float]:
    """By how much some places outscore others against third parties that both met, and its error."""
    sums = []
    for side in (ours, theirs):
        cells = table.cells(side)
        cells = cells.select(~np.isin(cells.opponent, np.append(ours, theirs)))
        weight, block = table.weight(cells.games), table.block[cells.opponent]
        sums.append([np.bincount(block, x, len(table.block)) for x in (weight, weight * cells.score)])
    (our_weight, our_points), (their_weight, their_points) = sums
    scores = np.array([ratio(our_points, our_weight), ratio(their_points, their_weight)])
    # One that both sides clearly beat, or both clearly lose to, cannot tell them apart.
    levels_off = (scores.min(axis=0) > _CLEAR_WIN) | (scores.max(axis=0) < 1 - _CLEAR_WIN)
    shared = ratio(our_weight * their_weight, our_weight + their_weight) * ~levels_off
    if not shared.any():
        return 0.0, math.inf
    lead = shared @ (scores[0] - scores[1]) / shared.sum()
    return float(lead), 0.5 / math.sqrt(shared.sum())


def _upset(
    found: Finding,
    table: Crosstable,
    met: Cells,
    bar: float,
    bar_error: float,
    tests: int,
    standing: Standing,
) -> list[Finding]:
    """`found`, if the pooled score in `met` is far below `bar`."""
    score, error = _pooled(table, met)
    bar, error = min(bar, 1.0), math.hypot(error, bar_error)
    floor = UPSET_BY_ANOTHER if found.sign is Sign.UPSET else UPSET
    level = grade(bar - score, (bar - score) / error, floor, tests, found.key in standing)
    opponents = table.ratings.ids[np.unique(met.opponent)]
    figures = {"before": bar, "after": score, "error": error, "z": (bar - score) / error}
    return [found.graded(level, opponents=opponents, since=int(found.late[0]), **figures)] if level else []


def _pooled(table: Crosstable, cells: Cells) -> tuple[float, float]:
    share = cells.games / cells.games.sum()
    return float(share @ cells.score), math.sqrt(0.25 * np.sum(share**2 / table.weight(cells.games)))
