"""Counts a match once, however often a referee that ignores its seed has two bots play it."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import Final

import orjson
from sqlalchemy.orm import Session

from matchyard.errors import InvalidInputError
from matchyard.replays import ExternalReplay, decode_replay
from matchyard.results import MatchResult
from matchyard_server.leagues.models import League, SeenMatch

REPEATS_TO_REST: Final = 20


def without_repeats(
    db: Session, league: League, entrant_ids: Sequence[int], results: Sequence[MatchResult]
) -> list[MatchResult]:
    """The results whose `players` index `entrant_ids`, less those that the league has already counted."""
    fresh, streaks = [], dict(league.repeats)
    for result in results:
        seated = [entrant_ids[player] for player in result.players]
        pairs = [f"{one} {other}" for one, other in combinations(sorted(set(seated)), 2)]
        digest = _digest(seated, result)
        if digest and db.get(SeenMatch, digest):
            streaks |= {pair: streaks.get(pair, 0) + 1 for pair in pairs}
            continue
        if digest:
            db.add(SeenMatch(digest=digest))
        streaks = {pair: count for pair, count in streaks.items() if pair not in pairs}
        fresh.append(result)
    league.repeats = streaks
    league.ignores_seed |= bool(resting_pairs(league))
    return fresh


def resting_pairs(league: League) -> frozenset[tuple[int, int]]:
    """Those that would only repeat their matches."""
    resting = (pair.split() for pair, count in league.repeats.items() if count >= REPEATS_TO_REST)
    return frozenset((int(one), int(other)) for one, other in resting)


def _digest(seated: list[int], result: MatchResult) -> bytes | None:
    """None unless the referee's log holds the bots' moves: equal results alone may be different matches."""
    with suppress(InvalidInputError, orjson.JSONDecodeError):
        replay = decode_replay(result.replay or "")
        log = orjson.loads(replay.file_text or "") if isinstance(replay, ExternalReplay) else None
        if isinstance(log, dict) and log.get("outputs"):
            course = [
                seated,
                result.ranks,
                *(log.get(key) for key in ("outputs", "views", "scores", "uinput")),
            ]
            return hashlib.blake2s(orjson.dumps(course), digest_size=16).digest()
    return None
