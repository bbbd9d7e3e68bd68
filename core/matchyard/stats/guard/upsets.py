"""Finds an opponent that wins where the ratings say it should not: a run's own past, or anyone else."""

import math
from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.special import ndtr

from matchyard.stats.guard.crosstable import PAIR_NOISE, Cells, Crosstable, grid, ratio
from matchyard.stats.guard.declines import exploited_key, probit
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
from matchyard.stats.guard.timeline import Timeline
from matchyard.stats.pairs import Integers
from matchyard.stats.posterior import SCORE_PER_MU, information

LOSING_MARGIN: Final = 0.05
UPSET: Final = 0.10
# Without an earlier score to compare with, style alone explains more.
UPSET_BY_ANOTHER: Final = 0.20

_LATE_BLOCKS: Final = 4
_CLEAR_RISE_Z: Final = 3.0
_LESS_OVERLAP: Final = 4  # Games between two windows are shared by fewer comparisons than a window's are
_MOST_TRIED: Final = 4
_MOST_LEVERAGE: Final = 0.9


@dataclass(frozen=True)
class _Surprise:
    score: float
    predicted: float  # By ratings fitted without these games
    error: float  # Of the difference; infinite if no other games connect the two sides

    @property
    def size(self) -> float:
        return self.predicted - self.score


def find_losses_to_own_past(timeline: Timeline, standing: Standing) -> list[Finding]:
    """`exploited` if the run should win those games. If it has simply grown weaker, `regressed`."""
    if not len(timeline.early):
        return []
    own, weight = timeline.own, timeline.weight(timeline.own)
    rows, columns = timeline.segment[own.row], timeline.segment[timeline.position[own.opponent]]
    segments = np.arange(len(timeline.cuts) - 1)
    is_early = (timeline.early[:, :1] <= segments) & (segments < timeline.early[:, 1:])
    games, total, points = (
        (timeline.by_window(grid(rows, columns, values, (len(segments),) * 2), timeline.late) * is_early).sum(
            1
        )
        for values in (own.games, weight, weight * own.score)
    )
    deficit = 0.5 - ratio(points, total, 0.5)
    error = np.hypot(np.sqrt(ratio(0.25, total, np.inf)), timeline.form_error(0.5 - deficit))
    z = np.where(games >= FEWEST_GAMES, deficit / error, 0.0)
    keys = {Kind.EXPLOITED: f"{Kind.EXPLOITED}:{timeline.run.name}:past"}
    keys[Kind.REGRESSED] = f"{Kind.REGRESSED}:{timeline.run.name}"
    verdicts = verdict(
        deficit, z, LOSING_MARGIN, _LESS_OVERLAP * timeline.tests, timeline.standing(standing, *keys.values())
    )

    findings: dict[Kind, Finding] = {}
    for best in strongest_first(verdicts, z)[:_MOST_TRIED]:
        cells = own.select((rows >= timeline.late[best, 0]) & is_early[best, columns])
        surprise = _surprise(timeline.table, timeline.places, cells)
        upset = surprise.size >= max(
            UPSET, (CLEAR_Z if keys[Kind.EXPLOITED] in standing else 3) * surprise.error
        )
        if not upset and deficit[best] < UPSET and keys[Kind.REGRESSED] not in standing:
            continue
        kind = Kind.EXPLOITED if upset else Kind.REGRESSED
        late = timeline.checkpoints(timeline.late[best])
        found = Finding(
            kind,
            Sign.LOSES_TO_OWN_PAST,
            keys[kind],
            timeline.run.name,
            confirmed=bool(verdicts[best] == CONFIRMED),
            late=late,
            early=timeline.checkpoints(timeline.early[best]),
            since=int(late[0]),
            before=surprise.predicted if upset else 0.5,
            after=surprise.score,
            error=surprise.error if upset else float(error[best]),
            z=float(z[best]),
            witness=timeline.witness(best),
        )
        findings.setdefault(kind, found)
    return list(findings.values())[:1]


def find_losses_beyond_ratings(timeline: Timeline, standing: Standing) -> list[Finding]:
    """An opponent that beats the late checkpoints, whether or not it ever met the early ones."""
    start = timeline.tail_start(min(_LATE_BLOCKS, (len(timeline.blocks) + 1) // 3))
    cells = timeline.foreign.select(timeline.foreign.row >= start)
    column = np.searchsorted(timeline.parties, timeline.table.party[cells.opponent])
    games, points, expected = (
        np.bincount(column, cells.games * values, len(timeline.parties))
        for values in (1.0, cells.score, cells.expected)
    )
    score, fitted = ratio(points, games, 0.5), ratio(expected, games, 0.5)
    lag = probit(fitted) - probit(score)
    losing = (games >= FEWEST_GAMES) & (0.5 - score >= np.maximum(LOSING_MARGIN, ratio(1, np.sqrt(games))))
    suspects = np.flatnonzero(losing & (fitted - score > 0.02))
    findings = []
    for suspect in suspects[np.argsort(-lag[suspects], kind="stable")][:_MOST_TRIED]:
        if _has_risen(timeline, suspect):
            continue
        # Gains on its own past flatter a run against everybody, which is no one opponent's doing.
        others = (games >= FEWEST_GAMES) & (np.arange(len(games)) != suspect)
        usual_lag = max(float(np.median(lag[others])), 0.0) if others.any() else 0.0
        met = cells.select(column == suspect)
        surprise = _surprise(timeline.table, timeline.places, met)
        size = surprise.size * (1 - usual_lag / lag[suspect])
        key = exploited_key(timeline, suspect)
        level = verdict(size, size / surprise.error, UPSET_BY_ANOTHER, 4 * len(games), key in standing)
        if level:
            late = timeline.ids[np.unique(met.row)]
            opponents = timeline.table.ratings.ids[np.unique(met.opponent)]
            findings.append(
                _upset(Sign.LOSES_BEYOND_RATINGS, key, timeline.run.name, late, opponents, surprise, level)
            )
    return findings


def find_weakness(
    table: Crosstable, target: int, exploiter: int, run: str | None, standing: Standing
) -> list[Finding]:
    """Whether an opponent that was searched out to beat `target` does so better than it should.

    That is, better than its rating predicts, or than any of the league's anchors manages.
    """
    ratings = table.ratings
    places = ratings.index(np.array([target]))
    cells = table.cells(places)
    cells = cells.select(cells.games >= FEWEST_GAMES)
    is_exploiter = cells.opponent == ratings.index(exploiter)
    if not is_exploiter.any():
        return []
    options = [_surprise(table, places, cells.select(is_exploiter))]
    shrunk = (cells.score * cells.games + 1) / (cells.games + 2)
    variance = shrunk * (1 - shrunk) * table.game_variance / cells.games
    anchors = np.flatnonzero(ratings.is_anchor[cells.opponent] & ~is_exploiter)
    if len(anchors):
        toughest = anchors[np.argmin(cells.score[anchors])]
        error = math.sqrt(variance[toughest] + variance[is_exploiter].sum())
        options.append(_Surprise(options[0].score, float(cells.score[toughest]), error))
    surprise = max(options, key=lambda option: option.size / option.error)
    key = f"{Kind.EXPLOITED}:{target}:by:{exploiter}"
    level = verdict(surprise.size, surprise.size / surprise.error, UPSET, 1, key in standing)
    if not level:
        return []
    return [_upset(Sign.WEAKNESS_FOUND, key, run, np.array([target]), np.array([exploiter]), surprise, level)]


def _upset(
    sign: Sign,
    key: str,
    run: str | None,
    late: Integers,
    opponents: Integers,
    surprise: _Surprise,
    level: int,
) -> Finding:
    return Finding(
        Kind.EXPLOITED,
        sign,
        key,
        run,
        confirmed=bool(level == CONFIRMED),
        late=late,
        opponents=opponents,
        since=int(late[0]),
        before=surprise.predicted,
        after=surprise.score,
        error=surprise.error,
        z=surprise.size / surprise.error,
    )


def _has_risen(timeline: Timeline, column: int) -> bool:
    return bool(timeline.shifts.z[:, column].min(initial=0.0) <= -_CLEAR_RISE_Z)


def _surprise(table: Crosstable, places: Integers, cells: Cells) -> _Surprise:
    """Set the pooled score of `cells` against what all the other games predict.

    The fit has already bent toward these games, by their leverage, and one solve tells how far.
    """
    ratings, share = table.ratings, cells.games / cells.games.sum()
    score, fitted = float(share @ cells.score), float(share @ cells.expected)
    these, size = places[cells.row], len(ratings.ids)
    contrast = np.bincount(these, share, size) - np.bincount(cells.opponent, share, size)
    precision = cells.games @ information(ratings.mu[these] - ratings.mu[cells.opponent], ratings.draw_margin)
    variance = ratings.variance(contrast.astype(np.float64))
    leverage = variance / ratings.round_variance * precision
    if leverage > _MOST_LEVERAGE:
        return _Surprise(score, score, math.inf)
    predicted = float(ndtr(probit(score) + (probit(fitted) - probit(score)) / (1 - leverage)))
    of_score = 0.25 * np.sum(share**2 / table.weight(cells.games))
    of_prediction = variance / (1 - leverage) * SCORE_PER_MU**2 + PAIR_NOISE**2 / 4
    return _Surprise(score, predicted, math.sqrt(of_score + of_prediction))
