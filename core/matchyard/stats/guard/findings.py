"""What the guard reports, and how much evidence that takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import Any, Final, Self, TypeAlias

import numpy as np
from scipy.special import ndtri

from matchyard.stats.pairs import Integers

# By key, the witness of each finding that the last review made.
Standing: TypeAlias = Mapping[str, tuple[int, ...]]

FALSE_ALARM_RATE: Final = 0.001  # For a family of tests. It is this small to pay for looking again and again
SUSPICION_Z: Final = 2.5
CLEAR_Z: Final = 2.0
FEWEST_GAMES: Final = 30

NOTHING: Final = 0
SUSPECTED: Final = 1
CONFIRMED: Final = 2

_KEPT_SHARE_OF_FLOOR: Final = 0.6


class Kind(StrEnum):
    """In the order in which they are shown."""

    COLLAPSE = "collapse"
    OVERFIT = "overfit"
    REGRESSED = "regressed"
    EXPLOITED = "exploited"
    CYCLE = "cycle"
    BLIND = "blind"
    PLATEAU = "plateau"


class Sign(Enum):
    """What was seen. It says what a finding's `before` and `after` hold."""

    FELL_AGAINST_EXPLOITERS = auto()  # The early and the late score
    FELL_AGAINST_OUTSIDERS = auto()  # The early and the late score
    FELL_AGAINST_ONE = auto()  # The early and the late score
    LOSES_TO_OWN_PAST = auto()  # A half, and the real score
    UPSET = auto()  # A half plus its lead against the others, and the real score
    WEAKNESS_FOUND = auto()  # The same or its lowest score against an anchor, and the real one
    RING = auto()
    STALLED = auto()  # The early and the late Elo
    STUCK = auto()  # The early and the late Elo. `opponents` are out of its reach
    NO_OUTSIDER = auto()
    OUTSIDERS_UNMET = auto()
    OUTSIDERS_OUT_OF_REACH = auto()


def _nobody() -> Integers:
    return np.zeros(0, dtype=np.int64)


@dataclass(frozen=True)
class Finding:
    """A finding, or until it is `confirmed` a suspicion. Entrants are ids, and checkpoints in step order."""

    kind: Kind
    sign: Sign
    key: str  # The same for as long as the finding stands
    run: str | None
    confirmed: bool = True
    late: Integers = field(default_factory=_nobody)  # Whom it is about
    early: Integers = field(default_factory=_nobody)  # The checkpoints that they are compared with
    opponents: Integers = field(default_factory=_nobody)
    since: int | None = None  # The checkpoint at which it began
    before: float = 0.0
    after: float = 0.0
    error: float = 0.0  # The standard error of `after - before`
    z: float = 0.0
    own_gain_elo: float | None = None
    narrowed: tuple[str, float, float] | None = None  # What fell in a collapse, from what and to what
    ring: tuple[tuple[float, float], ...] = ()  # Each witness's score against the next, and its error
    witness: tuple[int, ...] = ()  # Whom to look at again, to tell whether it still holds

    def graded(self, level: int = CONFIRMED, **changes: Any) -> Self:
        return replace(self, confirmed=bool(level == CONFIRMED), **changes)

    def meetings(self) -> list[tuple[Integers, Integers]]:
        """The sets of entrants whose ladder games show it, the losing side first."""
        if self.sign is Sign.FELL_AGAINST_EXPLOITERS or self.kind is Kind.BLIND:
            return []
        if self.ring:
            winners = np.array(self.witness)[:, None]
            return list(zip(np.roll(winners, -1), winners, strict=True))
        if self.sign is Sign.LOSES_TO_OWN_PAST:
            return [(self.late, self.early)]
        return [(window, self.opponents) for window in (self.late, self.early) if len(window)]


def needed_z(tests: float) -> float:
    return float(-ndtri(FALSE_ALARM_RATE / max(tests, 1)))


def grade(size: Any, z: Any, floor: float, tests: float, standing: Any = False) -> Any:
    """NOTHING, SUSPECTED or CONFIRMED for each test. A `standing` one needs less, lest it flicker."""
    confirmed = (size >= floor) & (z >= needed_z(tests))
    confirmed |= standing & (size >= _KEPT_SHARE_OF_FLOOR * floor) & (z >= CLEAR_Z)
    return np.where(confirmed, CONFIRMED, np.where((size >= floor) & (z >= SUSPICION_Z), SUSPECTED, NOTHING))


def strongest_first(levels: Integers, z: Any) -> Integers:
    """The tests that showed something, findings ahead of suspicions."""
    order = np.lexsort((-z, -levels))
    return order[levels[order] > NOTHING]
