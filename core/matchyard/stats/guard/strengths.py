"""The figures that stand beside each rating."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from matchyard.stats.guard.crosstable import Crosstable, ratio
from matchyard.stats.guard.mixes import nash_mix
from matchyard.stats.pairs import Floats, Integers
from matchyard.stats.ratings import score_to_elo

NOBODY: Final = -1

_IMAGINED_GAMES: Final = 10


@dataclass(frozen=True)
class Strengths:
    """By place in the ratings. NaN, or NOBODY, where there is no figure."""

    outsider_score: Floats
    worst_opponent: Integers  # An id
    worst_score: Floats
    nash_elo: Floats


def measure_strengths(table: Crosstable) -> Strengths:
    """For an entrant that is no checkpoint, everybody else is an outsider, and a run counts as one."""
    ratings, size = table.ratings, len(table.ratings.ids)
    cells = table.cells(np.arange(size))

    counts = np.ones(len(cells.row), dtype=np.bool_)
    owner = table.party[cells.row]
    for run in table.runs:
        rows = np.flatnonzero(owner == table.party[ratings.index(run.checkpoints[0])])
        counts[rows] = table.marks(run.outsiders)[cells.opponent[rows]]
    met = cells.select(counts)
    keys, meeting = np.unique(met.row * size + table.party[met.opponent], return_inverse=True)
    scores = ratio(np.bincount(meeting, met.games * met.score), np.bincount(meeting, met.games))
    outsider_score = ratio(
        np.bincount(keys // size, scores, size), np.bincount(keys // size, minlength=size), np.nan
    )

    # Drawn toward the ratings, or one lost game would name the worst opponent.
    shrunk = (cells.games * cells.score + _IMAGINED_GAMES * cells.expected) / (cells.games + _IMAGINED_GAMES)
    lowest = np.full(size, np.inf)
    np.minimum.at(lowest, cells.row, shrunk)
    worst = cells.select(shrunk == lowest[cells.row])
    worst_opponent, worst_score = np.full(size, NOBODY), np.full(size, np.nan)
    worst_opponent[worst.row], worst_score[worst.row] = ratings.ids[worst.opponent], worst.score

    nash_elo = np.full(size, np.nan)
    if (comparable := (ratings.group == 0) & (ratings.games > 0)).any():
        entrants = ratings.ids[comparable]
        mix = nash_mix(table, entrants)
        nash_elo[comparable] = score_to_elo(mix.table(table, entrants) @ mix.weights)
    return Strengths(outsider_score, worst_opponent, worst_score, nash_elo)
