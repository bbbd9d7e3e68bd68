"""Who is placed, and which games place the rest.

Placing takes two stages as a rule: a few games spread over the table, then all that the interval still
needs, at once, against the nearest opponents. Each wait for a refit would leave the workers idle.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
import trueskill

from matchyard.stats.pairs import Floats, Integers, PairCounts, comparison_worth
from matchyard.stats.posterior import MODEL, information
from matchyard.stats.ratings import Z_95, Ratings

OPPONENTS: Final = 12
WELL_RATED_SIGMA: Final = 2.0
LOPSIDED_SCORE: Final = 0.95

_SCOUTING_GAMES: Final = 8  # Against each opponent
_LOPSIDED_GAMES: Final = 200
_NEAREST: Final = 6
_BATCH_GAMES: Final = 100
_SURPLUS: Final = 0.03  # Of all that placing needs: cheaper than one more stage
_USEFUL_ANCHOR: Final = 0.8  # Its games tell at least this share of what the best opponent's do


@dataclass(frozen=True, slots=True)
class Placing:
    """An entrant is placed once its 95% interval is within `elo` either way, or after `most_games`."""

    elo: float = 20.0
    most_games: int = 3000


@dataclass(frozen=True, slots=True)
class Pairing:
    """Rounds to play. Each is one seed, in every rotation of `players`."""

    players: tuple[int, ...]
    rounds: int


@dataclass(frozen=True)
class _Record:
    """An entrant's games against each of the opponents that it can meet."""

    place: int
    opponents: Integers  # Places in the ratings
    games: Floats
    points: Floats


class Matchmaker:
    """Answers for one fit. `playable` are rated entrants that can play now; `resting` pairs must not meet."""

    def __init__(
        self,
        ratings: Ratings,
        pairs: PairCounts,
        playable: Sequence[int] | Integers,
        placing: Placing | None = None,
        resting: Collection[tuple[int, int]] = (),
    ) -> None:
        self._ratings, self._pairs, self._resting = ratings, pairs, resting
        self._placing = placing or Placing()
        self._playable = np.unique(np.asarray(playable, dtype=np.int64))
        self._playable_places = ratings.index(self._playable)

    def is_placed(self, entrant: int) -> bool:
        return self._is_placed(self._record(entrant))

    def plan(self, entrant: int, seats: int, pending: Mapping[int, float] | None = None) -> list[Pairing]:
        """The next stage, with `entrant` first in every pairing. Empty if it is placed or must await results.

        `pending` gives, by opponent, the games that are queued or not yet in the fit: see `pairing_games`.
        """
        record = self._record(entrant)
        if self._is_placed(record):
            return []
        opponents = self._ratings.ids[record.opponents]
        queued = np.zeros(len(opponents))
        if pending:
            queued[:] = [pending.get(opponent, 0.0) for opponent in opponents.tolist()]
        wanted = self._scouting(record, queued)
        scouted = min(OPPONENTS * _SCOUTING_GAMES, self._placing.most_games) / 2
        # With few opponents, scouting ends sooner than that.
        if self._ratings.games[record.place] >= scouted or not (wanted.any() or queued.any()):
            wanted += self._narrowing(record, queued + wanted)
        chosen = np.flatnonzero(wanted > 0)
        chosen = chosen[np.argsort(self._ratings.mu[record.opponents[chosen]], kind="stable")]
        return seat_opponents(entrant, {int(opponents[i]): float(wanted[i]) for i in chosen}, seats)

    def _record(self, entrant: int) -> _Record:
        allowed = self._playable != entrant
        for other in (other for pair in self._resting if entrant in pair for other in pair):
            allowed &= self._playable != other
        games, points = self._pairs.between(entrant, self._playable[allowed])
        return _Record(int(self._ratings.index(entrant)), self._playable_places[allowed], games, points)

    def _is_placed(self, record: _Record) -> bool:
        games = self._ratings.games[record.place]
        if not len(record.opponents) or games >= self._placing.most_games:
            return True
        if np.count_nonzero(record.games) < min(OPPONENTS, len(record.opponents)):
            return False
        if self._ratings.elo_error[record.place] <= self._placing.elo:
            return True
        return bool(games >= _LOPSIDED_GAMES and self._is_lopsided(record) and self._has_met_nearest(record))

    def _is_lopsided(self, record: _Record) -> bool:
        return bool(
            np.all(np.maximum(record.points, record.games - record.points) >= LOPSIDED_SCORE * record.games)
        )

    def _has_met_nearest(self, record: _Record) -> bool:
        return bool(record.games[self._best_matched(record)].min() >= _SCOUTING_GAMES)

    def _candidates(self, record: _Record) -> Integers:
        """Opponents whose own rating means something, or failing that the best known."""
        sigma, apart = self._ratings.sigma[record.opponents], self._ratings.group[record.opponents] > 0
        well_rated = np.flatnonzero((sigma <= WELL_RATED_SIGMA) & ~apart)
        return well_rated if len(well_rated) >= OPPONENTS else np.lexsort((sigma, apart))[:OPPONENTS]

    def _scouting(self, record: _Record, queued: Floats) -> Floats:
        """A few games against new opponents, spread over the table, until it has met enough."""
        wanted = np.zeros(len(queued))
        met = record.games + queued > 0
        candidates = self._candidates(record)
        unmet = candidates[~met[candidates]]
        unmet = unmet[np.argsort(self._ratings.mu[record.opponents[unmet]], kind="stable")]
        missing = OPPONENTS - int(met.sum())
        each = min(_SCOUTING_GAMES, self._placing.most_games / OPPONENTS / 2)
        wanted[unmet[spread(len(unmet), missing)]] = each
        return wanted

    def _narrowing(self, record: _Record, queued: Floats) -> Floats:
        """All the games that the interval is expected to need, beyond those that are queued."""
        ratings, place = self._ratings, record.place
        gaps = ratings.mu[place] - ratings.mu[record.opponents]
        per_game = information(gaps, ratings.draw_margin) / ratings.round_variance
        goal = (Z_95 * ratings.elo_per_mu / self._placing.elo) ** 2
        lacking = goal - ratings.sigma[place] ** -2 - per_game @ queued
        played = ratings.games[place] + queued.sum()
        allowed = self._placing.most_games - played
        shares = self._shares(record, per_game)
        if self._is_lopsided(record):
            # It may be far from everyone, and then no number of games would narrow its interval.
            if queued.any():
                return np.zeros(len(queued))
            allowed = min(allowed, max(_LOPSIDED_GAMES - played, 0))
            nearest = self._best_matched(record)
            probe = np.zeros(len(queued))
            probe[nearest] = np.maximum(allowed / len(nearest), _SCOUTING_GAMES - record.games[nearest])
            return probe if lacking > 0 else np.zeros(len(queued))
        if lacking <= 0 or allowed <= 0:
            return np.zeros(len(queued))
        needed = lacking + _SURPLUS * goal
        shares = _catching_up(shares, record.games + queued, min(needed / (shares @ per_game), allowed))
        return np.asarray(shares * min(needed / (shares @ per_game), allowed))

    def _shares(self, record: _Record, per_game: Floats) -> Floats:
        """Split games among the nearest. Anchors in reach get half, or a line of equals would wander off."""
        nearest = self._nearest(record)
        useful = per_game >= _USEFUL_ANCHOR * per_game[nearest].max()
        nearest = nearest[useful[nearest]]
        shares = np.zeros(len(per_game))
        shares[nearest] = 1 / len(nearest)
        anchors = np.flatnonzero(useful & self._ratings.is_anchor[record.opponents] & (record.games > 0))
        anchors = anchors[np.argsort(-per_game[anchors], kind="stable")[:2]]
        shares[anchors] += 1 / max(len(anchors), 1)
        return np.asarray(shares / shares.sum())

    def _nearest(self, record: _Record) -> Integers:
        ratings, candidates = self._ratings, self._candidates(record)
        gaps = np.abs(ratings.mu[record.opponents[candidates]] - ratings.mu[record.place])
        return candidates[np.argsort(gaps, kind="stable")[:_NEAREST]]

    def _best_matched(self, record: _Record) -> Integers:
        """Two of the nearest, by TrueSkill's quality of a pairing."""
        ratings, shortlist = self._ratings, self._nearest(record)
        own = ratings.rating(int(ratings.ids[record.place]))
        others = map(ratings.rating, ratings.ids[record.opponents[shortlist]].tolist())
        quality = np.array([trueskill.quality_1vs1(own, other, MODEL) for other in others])
        return shortlist[np.argsort(-quality, kind="stable")[:2]]


def _catching_up(shares: Floats, played: Floats, games: float) -> Floats:
    """Shares of more `games`, for the few opponents that are furthest behind: small batches play slowly."""
    behind = np.maximum(shares * (games + played[shares > 0].sum()) - played, 0)
    behind[np.argsort(-behind, kind="stable")[math.ceil(games / _BATCH_GAMES) :]] = 0
    return np.asarray(behind / behind.sum())


def seat_opponents(entrant: int, games_by_opponent: Mapping[int, float], seats: int) -> list[Pairing]:
    """Pairings that give `entrant` at least these games. Opponents that are owed alike share a table."""
    owed = {opponent: games for opponent, games in games_by_opponent.items() if games > 0}
    pairings = []
    while owed and seats > 1:
        table = sorted(owed, key=lambda opponent: -owed[opponent])[: seats - 1]
        players = (entrant, *(table[seat % len(table)] for seat in range(seats - 1)))
        per_round = pairing_games(Pairing(players, 1), entrant)
        rounds = math.ceil(min(owed[opponent] / per_round[opponent] for opponent in table) - 1e-9) or 1
        pairings.append(Pairing(players, rounds))
        for opponent in table:
            owed[opponent] -= rounds * per_round[opponent]
            if owed[opponent] < 1e-6:
                del owed[opponent]
    return pairings


def pairing_games(pairing: Pairing, entrant: int) -> dict[int, float]:
    """The games that a pairing will add between `entrant` and each of its opponents."""
    players = pairing.players
    per_seat = pairing.rounds * len(players) * comparison_worth(len(players)) * players.count(entrant)
    return {other: per_seat * players.count(other) for other in players if other != entrant}


def spread(size: int, count: int) -> Integers:
    """Up to `count` places in `range(size)`, evenly apart, always with the last."""
    return np.linspace(size - 1, 0, max(min(count, size), 0)).round().astype(np.int64)[::-1]
