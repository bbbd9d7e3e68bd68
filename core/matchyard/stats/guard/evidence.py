"""The games that the guard needs. Each rule looks only at the games played, so it keeps no state."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Final, TypeAlias

import numpy as np

from matchyard.stats.guard.crosstable import Run, block_cuts, ratio
from matchyard.stats.guard.findings import Finding
from matchyard.stats.matchmaking import LOPSIDED_SCORE, spread
from matchyard.stats.pairs import Flags, Floats, Integers, PairCounts

# Games by entrant, then by opponent.
OwedGames: TypeAlias = defaultdict[int, dict[int, float]]

GAMES: Final = 80  # Between a checkpoint and each opponent that it must meet
PANEL: Final = 8
DOUBLINGS: Final = 3
KEPT_PER_DOUBLING: Final = 128

_SATURATED_SHARE: Final = 0.25
_SATURATION_MEMORY: Final = 4  # Checkpoints
_FOLLOWED: Final = 4
_MOST_NEWCOMERS: Final = 64  # Older ones have had their turn, and checking them all would slow every fit
_MOST_SUSPECTS: Final = 8  # On each side of a suspicion


@dataclass(frozen=True)
class Evidence:
    """Works out what is owed. Only `playable` entrants get games, and `games` scales every rule."""

    pairs: PairCounts
    playable: Integers
    games: float = GAMES

    def for_run(self, run: Run, outsiders: Integers, followed: Collection[int] = ()) -> OwedGames:
        """`outsiders` has one playable entrant for each, and the first few form the panel.

        Every checkpoint meets the panel and a spread of its own past. An outsider that comes later meets
        each block of the checkpoints before it. Ids must ascend in the order of arrival.
        """
        owed: OwedGames = defaultdict(dict)
        active = np.isin(run.checkpoints, self.playable)
        if not active.any():
            return owed
        self._meet_panel(owed, run.checkpoints[active], outsiders[:PANEL])
        self._meet_own_past(owed, run.checkpoints, active)
        for outsider in np.sort(outsiders[outsiders > run.checkpoints[active].min()])[
            -_MOST_NEWCOMERS:
        ].tolist():
            earlier = run.checkpoints[run.checkpoints < outsider]
            self._meet_blocks(owed, outsider, earlier, block_cuts(len(earlier)))
        # The panel stays the same all along, so a rival who came too late for it follows the last block.
        beyond_panel = np.sort(outsiders[PANEL:])
        for outsider in np.union1d(beyond_panel[-_FOLLOWED:], np.intersect1d(beyond_panel, list(followed))):
            self._meet_blocks(owed, int(outsider), run.checkpoints, block_cuts(len(run.checkpoints))[-2:])
        return owed

    def for_suspicions(self, suspicions: Iterable[Finding]) -> OwedGames:
        """Double the games behind each, up to `DOUBLINGS` times."""
        owed: OwedGames = defaultdict(dict)
        goals = self.games * 2 ** np.arange(1, DOUBLINGS + 1)
        for suspicion in suspicions:
            sides = [[self._some_playable(side) for side in meeting] for meeting in suspicion.meetings()]
            one = np.concatenate([np.repeat(these, len(those)) for these, those in sides])
            other = np.concatenate([np.tile(those, len(these)) for these, those in sides])
            played = self.pairs.between(one, other)[0]
            # Between two windows, a few games for each pair add up to plenty.
            share = min(1.0, 4 * _MOST_SUSPECTS / max(len(one), 1))
            for goal in (share * goals)[share * goals > played.min(initial=np.inf) + 1][:1]:
                owe(owed, one, other, goal - played)
        return owed

    def for_weakness(self, target: int, exploiter: int, anchors: Integers) -> OwedGames:
        """Enough to show that an opponent made to beat `target` does better than the anchors."""
        owed: OwedGames = defaultdict(dict)
        if np.isin([target, exploiter], self.playable).all():
            opponents = np.append(np.intersect1d(anchors, self.playable), exploiter)
            wanted = self.games * np.where(opponents == exploiter, 10, 4)
            owe(owed, np.array(target), opponents, wanted - self.pairs.between(target, opponents)[0])
        return owed

    def _meet_panel(self, owed: OwedGames, checkpoints: Integers, panel: Integers) -> None:
        games, points = self.pairs.between(checkpoints[:, None], panel)
        lacking = (self._wanted(games, points) - games) * (checkpoints[:, None] > panel)
        owe(owed, checkpoints[:, None], panel, lacking)

    def _meet_own_past(self, owed: OwedGames, checkpoints: Integers, active: Flags) -> None:
        """1, 2, 4, 8... back. Any games in the stretch that ends there count, so placing games do too."""
        positions = np.flatnonzero(active)
        lags = 1 << np.arange(max(len(checkpoints) - 2, 0).bit_length() + 1)
        games, points = self._by_stretch(checkpoints, lags)
        # The furthest playable checkpoint in each stretch, which is the run's first where that is nearer.
        target = positions[np.searchsorted(positions, positions[:, None] - lags)]
        lacking = self._wanted(games[positions], points[positions]) - games[positions]
        lacking *= positions[:, None] - target > lags // 2
        owe(owed, checkpoints[positions, None], checkpoints[target], lacking)

    def _by_stretch(self, checkpoints: Integers, lags: Integers) -> tuple[Floats, Floats]:
        position = np.full(max(checkpoints.max(), self.pairs.second.max(initial=0)) + 1, -1)
        position[checkpoints] = np.arange(len(checkpoints))
        rows = np.flatnonzero((position[self.pairs.first] >= 0) & (position[self.pairs.second] >= 0))
        first, second = position[self.pairs.first[rows]], position[self.pairs.second[rows]]
        where = (np.maximum(first, second), np.searchsorted(lags, np.abs(first - second)))
        games, points = np.zeros((2, len(checkpoints), len(lags)))
        np.add.at(games, where, self.pairs.games[rows])
        np.add.at(points, where, self.pairs.games[rows] * np.abs((second > first) - self.pairs.score[rows]))
        return games, points

    def _meet_blocks(self, owed: OwedGames, outsider: int, checkpoints: Integers, cuts: Integers) -> None:
        played = self.pairs.between(outsider, checkpoints)[0]
        lacking = 2 * self.games - np.diff(np.append(0, np.cumsum(played))[cuts])
        for block in np.flatnonzero(lacking >= 1):
            members = np.arange(cuts[block], cuts[block + 1])
            members = members[np.isin(checkpoints[members], self.playable)]
            if len(members := members[spread(len(members), 2)]):
                room = np.maximum(2 * self.games / len(members) - played[members], 0)
                owe(owed, np.array(outsider), checkpoints[members], lacking[block] * room / room.sum())

    def _wanted(self, games: Floats, points: Floats) -> Floats:
        """Fewer games where this checkpoint and the few before it won, or lost, nearly all of them."""
        totals = np.cumsum([games, points], axis=1)
        totals[:, _SATURATION_MEMORY:] -= totals[:, :-_SATURATION_MEMORY].copy()
        lopsided = np.abs(ratio(totals[1], totals[0], 0.5) - 0.5) > LOPSIDED_SCORE - 0.5
        return np.where(lopsided & (totals[0] >= self.games / 2), _SATURATED_SHARE, 1.0) * self.games

    def _some_playable(self, entrants: Integers) -> Integers:
        entrants = entrants[np.isin(entrants, self.playable)]
        return entrants[spread(len(entrants), _MOST_SUSPECTS)]


def owe(owed: OwedGames, entrants: Integers, opponents: Integers, games: Floats) -> None:
    """Note what is lacking. The arguments broadcast, and the same games can serve two rules."""
    lacking = games >= 1
    columns = (
        np.broadcast_to(values, games.shape)[lacking].tolist() for values in (entrants, opponents, games)
    )
    for entrant, opponent, amount in zip(*columns, strict=True):
        if entrant in owed.get(opponent, ()):
            entrant, opponent = opponent, entrant
        if entrant != opponent:
            owed[entrant][opponent] = max(owed[entrant].get(opponent, 0.0), amount)


def stays_active(thinned: Flags) -> Flags:
    """Which checkpoints stay in play: the newest 256, every second of the 256 before, and so on.

    A checkpoint that is thinned stays so as the run grows, and every block keeps some. A deletion or a late
    arrival shifts the positions, so each stretch keeps its first checkpoint that is not `thinned` yet.
    """
    position = np.arange(len(thinned))
    doublings = np.log2(np.maximum(position[::-1] // KEPT_PER_DOUBLING, 1)).astype(np.int64)
    stretch, left = np.cumsum(position % (1 << doublings) == 0), position[~thinned]
    return np.isin(position, left[np.unique(stretch[left], return_index=True)[1]])
