"""Watches a league's referee: whether it works, heeds its seed, and treats the seats alike."""

import math
from collections.abc import Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

from matchyard.results import MatchResult
from matchyard.wire.leagues import RefereeSpec
from matchyard.wire.work import Failure
from matchyard_server.leagues.models import League

FAILURES_TO_PAUSE: Final = 5
SEAT_BIAS_Z: Final = 4.0  # High, because it is looked at again after every job
SEAT_BIAS_RATIO: Final = 1.1
ADD_CHANCE: Final = "Give the game or a bot some chance, such as a random opening."


def note_referee_failures(league: League, failures: Sequence[Failure], finished_any: bool) -> None:
    if finished_any:
        league.referee_failures = 0
    if not failures:
        return
    league.referee_log = f"{failures[-1].message}\n{failures[-1].log}"
    league.referee_failures += 0 if finished_any else len(failures)
    if league.referee_failures >= FAILURES_TO_PAUSE:
        league.paused = f"The referee failed {league.referee_failures} times in a row. {failures[-1].message}"


def note_seeds(league: League, results: Sequence[MatchResult]) -> None:
    """A referee that reports another seed than it was given has ignored ours."""
    if any(str(result.facts.get("seed", result.seed)) != str(result.seed) for result in results):
        league.ignores_seed = True


def note_seat_wins(league: League, ranks: NDArray[np.integer]) -> None:
    """Add whole rounds. Each bot sits in every seat once, so strength cancels out."""
    best = ranks == ranks.min(axis=1, keepdims=True)
    wins = best[best.sum(axis=1) == 1].sum(axis=0)
    league.seat_wins = (wins + (league.seat_wins or 0)).tolist()


def notices(league: League) -> list[str]:
    found = []
    if league.referee and not RefereeSpec.model_validate(league.referee).command.takes_seed:
        found.append(
            "The referee's command has no {SEED}, so it gets no seed and matches are not treated as paired."
        )
    elif league.ignores_seed:
        found.append(
            "The referee does not use the seed that it is given, so matches are not treated as paired."
        )
    if league.has_repeats:
        found.append(
            "Some bots play the very same round against each other whatever the seed. It counts once, so "
            f"their ratings stay uncertain. {ADD_CHANCE}"
        )
    if decided := sum(league.seat_wins):
        most, fair = max(league.seat_wins), 1 / len(league.seat_wins)
        excess = most - fair * decided
        if most >= SEAT_BIAS_RATIO * fair * decided and excess > SEAT_BIAS_Z * math.sqrt(
            decided * fair * (1 - fair)
        ):
            found.append(
                f"Seat {league.seat_wins.index(most) + 1} wins {most / decided:.0%} of decided matches, "
                f"where {fair:.0%} would be even. Seats rotate, so the ratings are still fair."
            )
    return found
