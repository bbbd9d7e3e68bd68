"""Plays fixtures of a game whose rules Matchyard has, through the match loop."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Final

import numpy as np

from matchyard.errors import InvalidInputError
from matchyard.games.interface import Indices, Setup
from matchyard.replays import Replay, encode_replay
from matchyard.results import Fixture, MatchResult
from matchyard_arena.batching import Batch, sort_into_batches
from matchyard_arena.bots import Bot
from matchyard_arena.loop import MatchLoop
from matchyard_arena.players.interface import MatchRecord
from matchyard_arena.progress import Progress, Tick, ticker

MAX_STARVATION: Final = 0.25
REFILLED_SHARE: Final = 1 / 8  # Of a batch, at a time: one match costs nearly as much to end as many.


@dataclass(slots=True)
class _Attempt:
    result: MatchResult
    settled: bool  # False if it must be played again by itself
    starvation: float


class LoopReferee:
    def __init__(
        self,
        setup: Setup,
        open_loop: Callable[[Setup, Sequence[Bot], int], MatchLoop],
        keep: Callable[[Sequence[Bot]], None],
    ) -> None:
        """`keep` is told now and then that the bots' files are still needed."""
        self.setup, self._open_loop, self._keep = setup, open_loop, keep

    def play(
        self, bots: Sequence[Bot], fixtures: Sequence[Fixture], progress: Progress | None = None
    ) -> list[MatchResult]:
        self._check(bots, fixtures)
        results: dict[int, MatchResult] = {}
        tick = ticker(results, progress, lambda: self._keep(bots))
        batches, singles = sort_into_batches(bots, fixtures)
        for batch in batches:
            # In equal waves: a few matches left over would take as many steps as all the rest.
            waves = math.ceil(len(batch) / self.setup.game.batch_size)
            for index, attempt in self._attempts(bots, batch, math.ceil(len(batch) / waves), tick):
                if attempt.settled:
                    results[index] = attempt.result
                else:
                    singles[index] = replace(fixtures[index], keep_replay=True)
        starved = {}
        for index, attempt in self._attempts(bots, singles, 1, tick):
            results[index] = attempt.result
            if attempt.starvation > MAX_STARVATION:
                starved[index] = attempt.starvation
        # Once more and no further: on a machine that is always busy, every attempt is starved.
        for index, attempt in self._attempts(bots, {index: singles[index] for index in starved}, 1, tick):
            if attempt.starvation < starved[index]:
                results[index] = attempt.result
        if progress:
            progress(len(results))
        return [results[index] for index in range(len(fixtures))]

    def _check(self, bots: Sequence[Bot], fixtures: Sequence[Fixture]) -> None:
        game = self.setup.game
        for fixture in fixtures:
            if fixture.seed not in game.seeds:
                raise InvalidInputError(
                    f"The seed must be from {game.seeds[0]} to {game.seeds[-1]}, not {fixture.seed}."
                )
        for players in {fixture.players for fixture in fixtures}:
            if len(players) != self.setup.seats or not all(0 <= player < len(bots) for player in players):
                raise InvalidInputError(
                    f"{players} does not fill {self.setup.seats} seats from {len(bots)} bots."
                )

    def _attempts(
        self, bots: Sequence[Bot], fixtures: Batch, size: int, tick: Tick
    ) -> Iterator[tuple[int, _Attempt]]:
        """Play `size` matches at a time, refilling the slots as they finish."""
        if not fixtures:
            return
        waiting = list(fixtures.items())[::-1]
        playing: dict[int, tuple[int, Fixture]] = {}
        with self._open_loop(self.setup, bots, size) as loop:
            free = np.arange(size)
            while waiting or playing:
                if waiting:
                    starting = {slot: waiting.pop() for slot in free[: len(waiting)].tolist()}
                    _start(loop, {slot: fixture for slot, (_, fixture) in starting.items()})
                    playing |= starting
                free = _play_until_finished(loop, min(math.ceil(size * REFILLED_SHARE), len(playing)), tick)
                indices, finished = zip(*map(playing.pop, free.tolist()), strict=True)
                yield from zip(indices, _conclude(loop, free, finished), strict=True)


def _start(loop: MatchLoop, fixtures: dict[int, Fixture]) -> None:
    loop.start(
        np.array(list(fixtures), np.int64),
        np.array([fixture.seed for fixture in fixtures.values()], np.int64),
        np.array([fixture.players for fixture in fixtures.values()], np.int64),
        [slot for slot, fixture in fixtures.items() if fixture.keep_replay],
    )


def _play_until_finished(loop: MatchLoop, count: int, tick: Tick) -> Indices:
    """The slots of at least this many matches."""
    finished = []
    while count > 0:
        if len(slots := loop.step()):
            loop.courses.end(slots)
            finished.append(slots)
            count -= len(slots)
        tick()
    return np.concatenate(finished)


def _conclude(loop: MatchLoop, slots: Indices, fixtures: Sequence[Fixture]) -> Iterator[_Attempt]:
    outcomes = loop.matches.outcomes(slots)
    faults, ledger, seats = loop.matches.faults[slots], loop.ledger, loop.setup.seats
    scores, ranks, turns = outcomes.scores.tolist(), outcomes.ranks.tolist(), outcomes.turns.tolist()
    facts = {name: values.tolist() for name, values in outcomes.facts.items()}
    behaviour, faulted = outcomes.behaviour.round(4).tolist(), set(slots[faults.any(axis=1)].tolist())
    score_bits = outcomes.scores.astype(np.float64).view(np.int64)
    digests = loop.courses.digests(slots, score_bits, outcomes.ranks, faults)
    for row, (slot, one) in enumerate(zip(slots.tolist(), fixtures, strict=True)):
        result = MatchResult(
            one.seed, one.players, one.round, scores[row], ranks[row], turns[row], [None] * seats
        )
        result.behaviour, result.digest = behaviour[row], digests[row]
        if facts:
            result.facts = {name: values[row] for name, values in facts.items()}
        if slot in faulted:
            result.faults = [ledger.reasons.get(slot * seats + seat) for seat in range(seats)]
        if record := ledger.records.get(slot):
            _add_record(result, loop.setup, record)
        # A fault is scored only if it happened alone, and always with its replay.
        settled = slot not in ledger.doubtful and (record is not None or slot not in faulted)
        yield _Attempt(result, settled, record.starvation if record else 0.0)


def _add_record(result: MatchResult, setup: Setup, record: MatchRecord) -> None:
    for transcript, fault in zip(record.seats, result.faults, strict=True):
        transcript.fault = fault
    result.facts = record.tags.match | result.facts  # A bot cannot overrule the game.
    if record.starvation > MAX_STARVATION:
        result.facts["starved"] = 1
    if any(record.tags.seats):
        result.seat_facts = record.tags.seats
    replay = Replay(
        game=setup.game.name,
        rules_version=setup.game.rules_version,
        options=setup.options.model_dump(mode="json"),
        seed=result.seed,
        scores=result.scores or [],
        seats=record.seats,
    )
    result.replay = encode_replay(replay)
