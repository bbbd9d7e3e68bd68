"""Leagues of one seat. Two entrants each play a seed alone, and their scores make one match."""

from collections.abc import Sequence

from matchyard.replays import ExternalReplay, encode_replay
from matchyard.results import MatchResult, digest_of
from matchyard.wire.work import Rounds
from matchyard_server.matches.replays import stderr_of
from matchyard_server.scheduling.models import Job


def split(rounds: Sequence[Rounds]) -> list[Rounds]:
    return [
        shared.model_copy(update={"players": (player,)}) for shared in rounds for player in shared.players
    ]


def join(job: Job, results: Sequence[MatchResult]) -> list[MatchResult]:
    played = {(result.players[0], result.round): result for result in results}
    tables = (
        [played.get((player, number)) for player in players]
        for players, first, count in job.lineups
        for number in range(first, first + count)
    )
    return [_compare(list(filter(None, table))) for table in tables if all(table)]


def _compare(alone: Sequence[MatchResult]) -> MatchResult:
    scores = [result.scores[0] if result.scores else 0.0 for result in alone]
    # Where returns are negative, to fail at once would otherwise be the best play.
    standings = [(not result.faults[0], score) for result, score in zip(alone, scores, strict=True)]
    behaviour = [result.behaviour[0] for result in alone if result.behaviour]
    digests = sorted(result.digest for result in alone if result.digest is not None)
    return MatchResult(
        seed=alone[0].seed,
        players=tuple(result.players[0] for result in alone),
        round=alone[0].round,
        scores=scores,
        ranks=[1 + sum(other > own for other in standings) for own in standings],
        turns=None,
        faults=[result.faults[0] for result in alone],
        facts=alone[0].facts,
        seat_facts=[result.seat_facts[0] if result.seat_facts else {} for result in alone],
        behaviour=behaviour if len(behaviour) == len(alone) else None,
        replay=_stderr_of(alone) if any(result.faults[0] for result in alone) else None,
        digest=digest_of(*digests) if len(digests) == len(alone) else None,
    )


def _stderr_of(alone: Sequence[MatchResult]) -> str:
    """Two matches make no one replay, but what a bot said as it failed must be kept."""
    return encode_replay(ExternalReplay(stderr=[stderr_of(result.replay, 0) for result in alone]))
