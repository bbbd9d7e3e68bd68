"""Tells when checkpoints cannot belong to one run: in a run, a later checkpoint has a higher step."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Final

from matchyard.errors import ConflictError
from matchyard.runs.outbox import Checkpoint

AT_ONCE_NS: Final = 100_000_000  # Files that are written this close together, as by a copy, have no order.


class RestartError(ConflictError):
    """Training seems to have started again under a run's name. Only its owner can tell."""

    def __init__(self, message: str, since_ns: int) -> None:
        super().__init__(message)
        self.since_ns = since_ns  # When the latest start saved its first checkpoint


def find_restart(
    run: str, new: Sequence[Checkpoint], others: Mapping[int, int], broken: set[int]
) -> RestartError | None:
    """`others` has the time at which each of the run's steps was saved. A `broken` one may be saved again.

    So may the last of several, as trainers do when they end: a restart would have met a lower step first.
    """
    saves = sorted([*((one.saved_ns, one.step) for one in new), *((at, step) for step, at in others.items())])
    steps = {step for _, step in saves}
    earliest_above: dict[int, tuple[int, int]] = {}  # By step: the first save of a higher one
    earliest = (saves[-1][0], 0)
    for at, step in sorted(saves, key=lambda save: (-save[1], -save[0])):
        earliest_above.setdefault(step, earliest)
        earliest = min(earliest, (at, step))
    last, taken = max(steps, default=0) if len(steps) > 1 else None, set(others)
    for one in (in_turn := sorted(new, key=lambda one: one.saved_ns)):
        at, higher = earliest_above[one.step]
        if one.step in broken:
            continue
        if one.step in taken and one.step != last:
            sign = f"The run {run} has another checkpoint at step {one.step:,} already"
        elif at + AT_ONCE_NS < one.saved_ns:
            sign = f"Step {one.step:,} of the run {run} was saved after step {higher:,}"
        else:
            taken.add(one.step)
            continue
        falls = [now.saved_ns for before, now in pairwise(in_turn) if last != now.step <= before.step]
        return RestartError(f"{sign}, as if training had started again.", max([one.saved_ns, *falls]))
    return None
