"""Results summed by pair of entrants. Ratings and the guard read these, so their cost follows pairs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, zip_longest
from typing import Any, Final, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
BySeat: TypeAlias = Sequence[Sequence[int]] | NDArray[np.integer]

EMPTY_SEAT: Final = -1
NO_ROUND: Final = -1
SUMS: Final = ("matches", "wins", "draws", "losses", "games", "rounds", "round_sum", "round_squares")
COLUMNS: Final = ("first", "second", *SUMS)
_WHOLE_NUMBERS: Final = frozenset(COLUMNS) - {"games", "round_sum", "round_squares"}
_ID_BITS: Final = 31


@dataclass(frozen=True)
class PairCounts:
    """A row per pair that has met, sorted by `first` and then `second`. Every other column adds up.

    Entrants are ids below 2**31, with `first < second`. Results are from `first`'s side.
    """

    first: Integers
    second: Integers
    matches: Integers
    wins: Integers  # Seat against seat, so an entrant that fills two seats counts twice
    draws: Integers
    losses: Integers
    games: Floats  # What those are worth in independent games of two seats
    rounds: Integers
    round_sum: Floats  # Of the mean score in each round
    round_squares: Floats

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[float]]) -> Self:
        """From rows in the order of `COLUMNS`. They may be unsorted, and may repeat a pair."""
        table = np.fromiter(chain.from_iterable(rows), np.float64).reshape(-1, len(COLUMNS))
        return cls.from_columns(*table.T)

    @classmethod
    def from_columns(cls, first: NDArray[Any], second: NDArray[Any], *sums: NDArray[Any]) -> Self:
        keys, row = np.unique(_pair_keys(first, second), return_inverse=True)
        totals: list[Any] = [
            np.bincount(row, column, len(keys)).astype(np.int64 if name in _WHOLE_NUMBERS else np.float64)
            for name, column in zip(SUMS, sums, strict=True)
        ]
        return cls(keys >> _ID_BITS, keys & (1 << _ID_BITS) - 1, *totals)

    def columns(self) -> list[NDArray[Any]]:
        return [getattr(self, name) for name in COLUMNS]

    def rows(self) -> list[tuple[Any, ...]]:
        """Plain numbers in the order of `COLUMNS`, ready for a database."""
        return list(zip(*(column.tolist() for column in self.columns()), strict=True))

    def __len__(self) -> int:
        return len(self.first)

    def __add__(self, other: Self) -> Self:
        return self.from_columns(*map(np.concatenate, zip(self.columns(), other.columns(), strict=True)))

    def replaced_by(self, newer: Self) -> Self:
        """These counts, with the rows of `newer` in place of the same pairs' rows."""
        kept = np.ones(len(self), dtype=np.bool_)
        stale = self.find(newer.first, newer.second)
        kept[stale[stale >= 0]] = False
        old = self.select(kept)
        places = np.searchsorted(old._keys, newer._keys)
        merged = zip(old.columns(), newer.columns(), strict=True)
        return type(self)(*(np.insert(column, places, added) for column, added in merged))

    def select(self, wanted: Flags) -> Self:
        rows = np.flatnonzero(wanted)
        return type(self)(*(column[rows] for column in self.columns()))

    def among(self, entrants: Sequence[int] | Integers) -> Self:
        """Without the pairs whose results have all been taken back."""
        inside = np.isin(self.first, entrants) & np.isin(self.second, entrants) & (self.comparisons > 0)
        return self if inside.all() else self.select(inside)

    def find(self, one: int | Integers, other: int | Integers) -> Integers:
        """The row of each pair, in either order, or -1 where the two have not met."""
        keys = _pair_keys(np.minimum(one, other), np.maximum(one, other))
        if not len(self):
            return np.full(keys.shape, -1)
        row = np.minimum(np.searchsorted(self._keys, keys), len(self) - 1)
        return np.where(self._keys[row] == keys, row, -1)

    def between(self, one: int | Integers, other: int | Integers) -> tuple[Floats, Floats]:
        """The games of each pair, and the points that `one` took from them. The arguments broadcast."""
        row = self.find(one, other)
        if not len(self):
            return np.zeros(row.shape), np.zeros(row.shape)
        games = np.where(row >= 0, self.games[row], 0.0)
        score = np.where(np.less(one, other), self.score[row], 1 - self.score[row])
        return games, games * score

    @cached_property
    def comparisons(self) -> Integers:
        return self.wins + self.draws + self.losses

    @cached_property
    def score(self) -> Floats:
        """`first`'s mean score, with a win worth 1 and a draw 1/2."""
        return (self.wins + self.draws / 2) / np.maximum(self.comparisons, 1)

    @cached_property
    def _keys(self) -> Integers:
        return _pair_keys(self.first, self.second)


def count_pairs(
    players: BySeat,
    ranks: BySeat,
    rounds: Sequence[int] | Integers | None = None,
    times: Integers | None = None,
) -> PairCounts:
    """Sum matches of any number of seats. A lower rank is better.

    `players` and `ranks` have a row per match: lists of any length, or arrays padded with `EMPTY_SEAT`.
    Matches of one round share a number in `rounds`; one with `NO_ROUND` is a round by itself.
    Without `rounds`, `times` may say how many matches each row stands for.
    """
    seated, ranked = _by_seat(players), _by_seat(ranks)
    if len(seated) < 2 or not seated.size:
        return PairCounts.from_rows([])
    one, other = np.array(list(combinations(range(len(seated)), 2))).T
    low, high = np.minimum(seated[one], seated[other]), np.maximum(seated[one], seated[other])
    met = (low != EMPTY_SEAT) & (low != high)
    match = np.nonzero(met)[1]
    lead = (np.sign(ranked[other] - ranked[one]) * np.sign(seated[other] - seated[one]))[met]
    keys, pair = np.unique(_pair_keys(low[met], high[met]), return_inverse=True)

    match_count = seated.shape[1]
    weight = np.ones(match_count) if times is None else times.astype(np.float64)

    def meetings(group: Integers, scores: Floats, is_each_alone: bool) -> tuple[Integers, Integers, Floats]:
        """For each pair in each group of comparisons: the pair, the group, and the mean score."""
        if is_each_alone:
            return pair, group, scores
        found, place = np.unique(pair * match_count + group, return_inverse=True)
        return *np.divmod(found, match_count), np.bincount(place, scores) / np.bincount(place)

    pair_of_match, its_match, round_scores = meetings(match, (lead + 1) / 2, len(seated) == 2)
    pair_of_round, round_weight = pair_of_match, weight[its_match]
    if rounds is not None:
        numbers, alone = np.asarray(rounds, dtype=np.int64), -1 - np.arange(match_count)
        round_of = np.unique(np.where(numbers == NO_ROUND, alone, numbers), return_inverse=True)[1]
        pair_of_round, _, round_scores = meetings(round_of[match], (lead + 1) / 2, False)
        round_weight = np.ones(len(pair_of_round))

    def total(rows: Integers, values: Floats) -> Floats:
        return np.bincount(rows, values, len(keys)).astype(np.float64)

    losses, draws, wins = np.bincount(3 * pair + lead + 1, weight[match], 3 * len(keys)).reshape(-1, 3).T
    return PairCounts(
        first=keys >> _ID_BITS,
        second=keys & (1 << _ID_BITS) - 1,
        matches=total(pair_of_match, weight[its_match]).astype(np.int64),
        wins=wins.astype(np.int64),
        draws=draws.astype(np.int64),
        losses=losses.astype(np.int64),
        games=total(pair, (weight * comparison_worth((seated != EMPTY_SEAT).sum(axis=0)))[match]),
        rounds=total(pair_of_round, round_weight).astype(np.int64),
        round_sum=total(pair_of_round, round_weight * round_scores),
        round_squares=total(pair_of_round, round_weight * round_scores**2),
    )


def comparison_worth(seats: Any) -> Any:
    """The comparisons within a match share each seat's luck, so each is worth less than a game of two."""
    return 3 / (seats + 1)


def _by_seat(rows: BySeat) -> Integers:
    """Shaped (seats, matches)."""
    if isinstance(rows, np.ndarray):
        return rows.T.astype(np.int64)
    return np.array(list(zip_longest(*rows, fillvalue=EMPTY_SEAT)), dtype=np.int64)


def _pair_keys(first: Any, second: Any) -> Integers:
    return np.asarray(np.asarray(first, dtype=np.int64) << _ID_BITS | np.asarray(second, dtype=np.int64))
