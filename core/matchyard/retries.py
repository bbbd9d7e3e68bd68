"""Tries a call again through an outage."""

import math
from collections.abc import Callable
from typing import Final, TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from matchyard.errors import MachineError

FIRST_PAUSE_S: Final = 0.05
LONGEST_PAUSE_S: Final = 2.0
FOR_EVER: Final = math.inf

Answer = TypeVar("Answer")


def keep_trying(
    call: Callable[[], Answer],
    patience_s: float | Callable[[MachineError], float],
    longest_pause_s: float = LONGEST_PAUSE_S,
) -> Answer:
    """After each `MachineError`, with growing pauses, until `patience_s` after the first try."""

    def is_too_late(state: RetryCallState) -> bool:
        error = state.outcome and state.outcome.exception()
        assert isinstance(error, MachineError)
        next_try_s = (state.seconds_since_start or 0) + state.upcoming_sleep
        return next_try_s > (patience_s(error) if callable(patience_s) else patience_s)

    pauses = wait_exponential(FIRST_PAUSE_S, longest_pause_s)
    return Retrying(retry=retry_if_exception_type(MachineError), stop=is_too_late, wait=pauses, reraise=True)(
        call
    )
