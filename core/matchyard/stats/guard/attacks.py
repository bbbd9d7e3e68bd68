"""Exploiters trained against checkpoints along a run: whom to attack next, and what their scores show.

Only attacks of one round are ever compared, because a longer one finds more.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np

from matchyard.stats.guard.findings import CLEAR_Z, Finding, Kind, Sign, Standing, grade
from matchyard.stats.pairs import Flags, Floats, Integers

FIRST_BUDGET: Final = 750  # Matches that an exploiter trains for
GROWTH: Final = 4  # Of the budget, from one round to the next
TARGETS: Final = (2, 3, 4, 8)  # By round
ENOUGH: Final = 3  # The last round, if its exploiters learn
STRETCH: Final = 4
FALL: Final = 0.10
SUDDEN_FALL: Final = 0.14  # Single checkpoints of a sound run dip by up to 13 points
FULLY_EXPLOITED: Final = 0.05

_MOST_ROUNDS: Final = 10
_PLENTY: Final = 16  # Exploiters. With an allowance for this many, a longer round follows even so
_FEWEST_TO_TELL: Final = 3
_RETRIES: Final = 4
_NEAR: Final = 0.06
_LATE: Final = 3  # Attacked checkpoints
_FEWEST_TO_COMPARE: Final = 4
_LUCK: Final = 0.01  # The standard deviation between exploiters of one target, beyond that of their tests
_AS_SAFE_Z: Final = 1.65
_TOO_WEAK: Final = 0.55  # A copy of the target would hold it to a half


class Attacked(NamedTuple):
    checkpoint: int
    round: int
    score: float  # The checkpoint's
    error: float
    learnt: bool  # Whether training clearly helped the exploiter
    entropy: float | None  # Of the checkpoint's policy


@dataclass(frozen=True)
class Safety:
    """One round's attacks on a run, in step order."""

    round: int
    checkpoints: Integers
    positions: Integers  # In the run
    scores: Floats
    errors: Floats
    tries: Integers  # Exploiters for each. The best of them counts
    learnt: bool  # And against enough checkpoints to tell them apart
    drift: float  # The most that it found beyond the round before, and so may still be missing

    @property
    def telling(self) -> bool:
        """An attack too short to learn anything is no evidence, and one that failed would look safest."""
        return self.learnt and bool((self.scores - self.errors).max() <= _TOO_WEAK)

    @cached_property
    def safe(self) -> Flags:
        """Those not clearly more exploitable than the safest."""
        best = np.argmax(self.scores)
        return np.asarray(
            self.scores[best] - self.scores <= _AS_SAFE_Z * np.hypot(self.errors, self.errors[best])
        )

    def allows(self, checkpoints: Integers) -> Flags:
        """Which may be picked. One never attacked only looks safe, unless none has anything to lose."""
        if not self.telling or self.scores.max() < FULLY_EXPLOITED:
            return np.ones(len(checkpoints), np.bool_)
        return np.isin(checkpoints, self.checkpoints[self.safe])


def budget_of(round_: int) -> int:
    return int(FIRST_BUDGET * GROWTH**round_)


def measure_safety(checkpoints: Integers, attacks: Sequence[Attacked]) -> Safety | None:
    """By the longest round that has got far enough, and that the run has not outgrown."""
    rounds = [_safety_in(checkpoints, attacks, number) for number in sorted({one.round for one in attacks})]
    rounds = [one for one in rounds if len(one.scores)]
    enough = min(max((len(one.scores) for one in rounds), default=0), _FEWEST_TO_COMPARE)
    rounds = [one for one in rounds if len(one.scores) >= enough]
    recent = max((one.positions[-1] for one in rounds), default=0) - len(checkpoints) // 4
    return next((one for one in reversed(rounds) if one.positions[-1] >= recent), None)


def common_safety(checkpoints: Integers, attacks: Sequence[Attacked]) -> Safety | None:
    """By the last round of any of these checkpoints, if it attacked them all and is telling."""
    number = max((one.round for one in attacks if one.checkpoint in checkpoints), default=0)
    safety = _safety_in(checkpoints, attacks, number)
    return safety if len(safety.scores) == len(checkpoints) and safety.telling else None


def next_attacks(
    checkpoints: Integers, attacks: Sequence[Attacked], allowance: float, ranking: Sequence[int]
) -> tuple[int, list[int], bool]:
    """The round to be in, its targets still to do, and whether those only add to a complete last round.

    `allowance` is in matches. It limits what is spent beyond the least that makes a verdict, and no one
    exploiter gets more than `STRETCH` times it. `ranking` is the ladder's order of the checkpoints, if known.
    """
    last_round = sum(budget_of(number) <= STRETCH * allowance for number in range(1, _MOST_ROUNDS))
    number = min(max((one.round for one in attacks), default=0), last_round)
    newest, favourites = len(checkpoints) - 1, np.flatnonzero(np.isin(checkpoints, ranking[:1])).tolist()
    while True:
        safety, earlier = (_safety_in(checkpoints, attacks, one) for one in (number, number - 1))
        done, safest = safety.positions.tolist(), earlier.positions[np.argsort(-earlier.scores)[:2]].tolist()
        # A run that grows quickly always has a newer checkpoint, which must not hold up the others.
        wanted = list(dict.fromkeys([*(done or [newest]), *safest]))
        wanted += _gaps(wanted, newest, 1)
        width = TARGETS[ENOUGH if number == last_round else min(number, ENOUGH)]
        if lacking := wanted[len(done) : width if safety.telling else min(width, _FEWEST_TO_TELL)]:
            return number, checkpoints[lacking].tolist(), False
        is_enough = number >= ENOUGH and _PLENTY * budget_of(number + 1) > allowance
        if number >= last_round or (is_enough and safety.telling):
            break
        number += 1
    if not safety.telling:
        return number, [], True
    wanted = list(dict.fromkeys([*done, newest, *favourites]))
    wanted += _gaps(wanted, newest, len(checkpoints) // 4)
    # Neighbours can differ by ten points, so the rest goes to the newest few and to those near the safest.
    likely = np.interp(np.arange(newest + 1), safety.positions, safety.scores)
    near = np.argsort(-likely)[: np.count_nonzero(likely > likely.max() - _NEAR)].tolist()
    more = list(dict.fromkeys([*wanted, *range(max(newest + 1 - _LATE, 0), newest), *near]))
    wanted = more[: max(int(allowance / budget_of(number)), len(wanted))]
    return number, checkpoints[wanted[len(done) :]].tolist() or _in_doubt(safety, ranking), True


def _in_doubt(safety: Safety, ranking: Sequence[int]) -> list[int]:
    """Now and then an exploiter settles on a poor reply, ten points short, and flatters its target.

    So the safest is tried again if it stands out, and then the pick if it is only just as safe.
    """
    if (safety.tries - 1).sum() >= _RETRIES + len(safety.tries) // 8:
        return []
    best = int(np.argmax(safety.scores))
    lead = safety.scores[best] - np.median(safety.scores)
    if safety.tries[best] < 1 + (lead > _NEAR / 2) + (lead > _NEAR):
        return [int(safety.checkpoints[best])]
    safe = set(safety.checkpoints[safety.safe].tolist())
    is_pick = safety.checkpoints == next((one for one in ranking if one in safe), -1)
    doubted = is_pick & (safety.tries == 1) & (safety.scores < safety.scores[best] - _LUCK)
    return list(map(int, safety.checkpoints[doubted]))


def find_fall(run: str, safety: Safety, standing: Standing) -> list[Finding]:
    """The newest attacked checkpoint against the safest. A fall that it has recovered from is history."""
    best = int(np.argmax(safety.scores))
    before, after = float(safety.scores[best]), float(safety.scores[-1])
    error = float(np.hypot(safety.errors[best], safety.errors[-1]))
    stands = any(f"{kind}:{run}" in standing for kind in (Kind.OVERFIT, Kind.COLLAPSE))
    if not (safety.telling and grade(before - after, (before - after) / error, FALL, 1, stands)):
        return []
    # The safest may have met an unlucky exploiter. And weak checkpoints are found out sooner than sound ones,
    # so a short attack exaggerates a fall.
    proven = before if safety.tries[best] > 1 else np.sort(safety.scores)[-2]
    sure = proven - after - safety.drift * (safety.round < ENOUGH)
    lasts = stands or proven - safety.scores[-_LATE:].mean() >= FALL
    level = grade(sure, sure / error, FALL if lasts else SUDDEN_FALL, len(safety.scores), stands)
    turn = np.flatnonzero(safety.scores >= before - (before - after) / 3)[-1] + 1
    found = Finding(
        Kind.OVERFIT,
        Sign.FELL_AGAINST_EXPLOITERS,
        f"{Kind.OVERFIT}:{run}",
        run,
        late=safety.checkpoints[-1:],
        early=safety.checkpoints[[best]],
        since=int(safety.checkpoints[turn]),
        before=before,
        after=after,
        error=error,
        z=(before - after) / error,
    )
    return [found.graded(level)]


def grew_safer(safety: Safety, early: Integers, late: Integers) -> bool:
    """Between two sets of positions."""
    before, after = (np.interp(window, safety.positions, safety.scores).mean() for window in (early, late))
    return safety.telling and bool(after - before >= CLEAR_Z * safety.errors.mean())


def _safety_in(checkpoints: Integers, attacks: Sequence[Attacked], number: int) -> Safety:
    of_round = sorted((one for one in attacks if one.round == number), key=lambda one: -one.score)
    by_id, counts = {one.checkpoint: one for one in of_round}, Counter(one.checkpoint for one in of_round)
    positions = np.flatnonzero(np.isin(checkpoints, list(by_id)))
    found = [by_id[checkpoint] for checkpoint in checkpoints[positions].tolist()]
    scores, errors = np.array([one.score for one in found]), np.hypot([one.error for one in found], _LUCK)
    shorter = [one for one in attacks if one.round == number - 1 and one.checkpoint in by_id]
    drift = max((max(one.score - by_id[one.checkpoint].score, 0) for one in shorter), default=1.0)
    # Any exploiter beats a run's first, feeble checkpoints. It is the latest that must be put to a test.
    # Against play that has no weakness there is nothing to learn, so a very long attack counts even so.
    learnt = number > ENOUGH or any(one.learnt for one in found[-2:])
    learnt &= len(found) >= min(_FEWEST_TO_TELL, len(checkpoints))
    tries = np.array([counts[one.checkpoint] for one in found], np.int64)
    return Safety(number, checkpoints[positions], positions, scores, errors, tries, learnt, drift)


def _gaps(taken: list[int], last: int, longest: int) -> Iterator[int]:
    """The middle of the widest gap between positions, again and again, until none is wider than `longest`."""
    edges = sorted([-1, *taken, last + 1])
    for _ in range(TARGETS[-1]):
        widest = int(np.argmax(np.diff(edges)))
        if edges[widest + 1] - edges[widest] <= max(longest, 1):
            return
        edges.insert(widest + 1, middle := (edges[widest] + edges[widest + 1]) // 2)
        yield middle
