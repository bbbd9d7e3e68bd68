"""A league as one fit saw it. Snapshots never change, so any thread may read one."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from matchyard.stats.matchmaking import Matchmaker, Placing
from matchyard.stats.pairs import Integers, PairCounts
from matchyard.stats.ratings import Ratings
from matchyard.wire.entrants import PLAYABLE, Status
from matchyard.wire.leagues import LeagueSettings


class Entry(NamedTuple):
    """The columns of an `Entrant` that ratings and pages need."""

    id: int
    name: str
    owner_id: int | None
    run: str | None
    step: int | None
    packed_from_id: int | None
    status: Status
    anchor: bool
    held_out: bool
    retired: bool
    thinned: bool
    candidate: bool
    games: int
    faults: int
    play_s: float
    language: str | None = None

    @property
    def listed(self) -> bool:
        """Whether it is rated, and on the leaderboard."""
        return not self.candidate and self.status in (
            *PLAYABLE,
            Status.BENCHED,
            Status.IMPORTED,
            Status.PRUNED,
        )

    @property
    def playable(self) -> bool:
        """Whether the ladder may give it games."""
        return self.status in PLAYABLE and not (self.retired or self.thinned or self.candidate)


@dataclass(frozen=True, eq=False)
class Snapshot:
    league_id: int
    revision: int  # It covers every change to the league up to this one
    seats: int  # The league's `table_size`
    settings: LeagueSettings
    entrants: Mapping[int, Entry]  # All of them by id, listed or not
    pairs: PairCounts
    ratings: Ratings  # Of the listed entrants
    resting: frozenset[tuple[int, int]] = frozenset()  # Pairs that would only repeat their matches
    voidings: int = 0  # What was worked out from a snapshot with fewer may name things that are gone

    @cached_property
    def playable(self) -> Integers:
        return np.array([entry.id for entry in self.entrants.values() if entry.playable], dtype=np.int64)

    def playable_without(self, languages: Collection[str]) -> Integers:
        return self.playable[[self.entrants[one].language not in languages for one in self.playable.tolist()]]

    @cached_property
    def unplaced(self) -> list[Entry]:
        """Those that the ladder can place now: an entrant that is alone has to wait for an opponent."""
        waiting = (entry for entry in self.entrants.values() if entry.status == Status.PLACING)
        return [entry for entry in waiting if entry.playable] if len(self.playable) > 1 else []

    @cached_property
    def matchmaker(self) -> Matchmaker:
        return self.matchmaker_among(self.playable)

    def matchmaker_among(self, opponents: Integers) -> Matchmaker:
        placing = Placing(self.settings.placed_elo, self.settings.placing_games)
        return Matchmaker(self.ratings, self.pairs, opponents, placing, self.resting)

    @cached_property
    def languages(self) -> set[str]:
        """Of the entrants that can play."""
        return {entry.language for entry in self.entrants.values() if entry.language and entry.playable}
