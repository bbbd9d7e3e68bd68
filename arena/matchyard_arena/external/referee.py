"""What all external referees share: playing fixtures one at a time, any of which may fail."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from matchyard.errors import RefereeError
from matchyard.replays import ExternalReplay, encode_replay
from matchyard.results import Fact, Fixture, MatchResult, digest_of
from matchyard.wire.referees import RefereeCommand
from matchyard_arena.arena import Arena
from matchyard_arena.bots import NO_LIMIT_S, Bot
from matchyard_arena.progress import Progress, Tick, ticker
from matchyard_arena.referee import MAX_STARVATION

MAX_FAILURES_IN_A_ROW: Final = 3
MAX_LOG_CHARACTERS: Final = 64_000


@dataclass
class Ruling:
    """A referee's word on one match. Every list is by seat."""

    standing: Sequence[float]  # Lower is better
    faults: list[str | None]
    scores: list[float] | None = None
    turns: int | None = None
    facts: dict[str, Fact] = field(default_factory=dict)
    seat_facts: list[dict[str, Fact]] = field(default_factory=list)
    replay: ExternalReplay = field(default_factory=ExternalReplay)
    outputs: list[str] | None = None  # All that each bot replied, where it can be seen
    opening: list[str] = field(default_factory=list)  # What chance showed first, where that can be seen

    def result(self, fixture: Fixture) -> MatchResult:
        return MatchResult(
            seed=fixture.seed,
            players=fixture.players,
            round=fixture.round,
            scores=self.scores,
            ranks=[1 + sum(other < own for other in self.standing) for own in self.standing],
            turns=self.turns,
            faults=self.faults,
            facts=self.facts,
            seat_facts=self.seat_facts if any(self.seat_facts) else None,
            replay=encode_replay(self.replay),
            digest=self._digest(),
        )

    def _digest(self) -> int | None:
        if self.outputs is None:
            return None
        return digest_of(
            self.opening, self.outputs, list(self.standing), [fault is not None for fault in self.faults]
        )


class ExternalReferee(ABC):
    def __init__(self, arena: Arena, spec: RefereeCommand, folder: Path) -> None:
        self.arena, self.spec, self.folder = arena, spec, folder

    def play(
        self, bots: Sequence[Bot], fixtures: Sequence[Fixture], progress: Progress | None = None
    ) -> list[MatchResult]:
        """Raise the first failure. A psyleague script may give several results for one fixture."""
        results, failures = self.attempt(bots, fixtures, progress, patience=1)
        if failures:
            raise failures[0]
        return results

    def attempt(
        self,
        bots: Sequence[Bot],
        fixtures: Sequence[Fixture],
        progress: Progress | None = None,
        patience: int = MAX_FAILURES_IN_A_ROW,
    ) -> tuple[list[MatchResult], list[RefereeError]]:
        """Play on past failed matches, until `patience` of them come in a row."""
        results: list[MatchResult] = []
        failures, in_a_row = [], 0

        def keep_files() -> None:
            self.arena.keep(bots)
            self.arena.cache.keep(self.folder)

        tick = ticker(results, progress, keep_files)
        try:
            for fixture in fixtures:
                tick()
                try:
                    rulings = self.play_match(
                        [bots[player] for player in fixture.players], fixture.seed, tick
                    )
                except RefereeError as error:
                    failures.append(RefereeError(f"Seed {fixture.seed}: {error}", last_words(error.log)))
                    in_a_row += 1
                    if in_a_row == patience:
                        break
                else:
                    results += (ruling.result(fixture) for ruling in rulings)
                    in_a_row = 0
        finally:
            self.rest()
        return results, failures

    @abstractmethod
    def play_match(self, bots: Sequence[Bot], seed: int, tick: Tick) -> list[Ruling]:
        """Raises RefereeError if the referee gives no result."""

    @abstractmethod
    def rest(self) -> None:
        """There is no more to play for now: leave nothing running."""

    @abstractmethod
    def close(self) -> None:
        """Give up what was kept warm."""


class TimedReferee(ExternalReferee):
    """One whose bots we run ourselves, on the fair clock."""

    def play_match(self, bots: Sequence[Bot], seed: int, tick: Tick) -> list[Ruling]:
        attempts = [self.play_once(bots, seed, tick)]
        if attempts[0][0] > MAX_STARVATION:
            attempts.append(self.play_once(bots, seed, tick))
        starvation, ruling = min(attempts, key=lambda attempt: attempt[0])
        if starvation > MAX_STARVATION:
            ruling.facts["starved"] = 1
        return [ruling]

    @abstractmethod
    def play_once(self, bots: Sequence[Bot], seed: int, tick: Tick) -> tuple[float, Ruling]:
        """Also says how starved the match was."""


def ruling_by_scores(scores: Sequence[float], *, negative_is_fault: bool) -> Ruling:
    faults = [
        f"error: the referee scored it {score:g}" if score < 0 and negative_is_fault else None
        for score in scores
    ]
    return Ruling([-score for score in scores], faults, list(scores))


def time_limit_s(spec: RefereeCommand, bots: Sequence[Bot]) -> float:
    return spec.time_limit_s if all(bot.timed for bot in bots) else NO_LIMIT_S


def last_words(log: str) -> str:
    return log if len(log) <= MAX_LOG_CHARACTERS else f"[...]\n{log[-MAX_LOG_CHARACTERS:]}"
