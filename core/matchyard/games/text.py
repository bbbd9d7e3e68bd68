"""Kernels that write and read ASCII integers in a uint8 buffer.

Each takes the position to start at and returns the position after its work. Writers check no bounds.
"""

from typing import Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from matchyard.jit import kernel

Text: TypeAlias = NDArray[np.uint8] | bytearray

SPACE: Final = ord(" ")
LINE_FEED: Final = ord("\n")
CARRIAGE_RETURN: Final = ord("\r")
MINUS: Final = ord("-")
ZERO: Final = ord("0")
NINE: Final = ord("9")
HUGE: Final = 10**17  # Reading saturates here, so that a range check refuses any longer number


@kernel
def write_integer(text: Text, at: int, value: int, separator: int) -> int:
    """Write `value` in decimal, then the byte `separator`. Its magnitude must be under 2**63."""
    rest = int(np.int64(value))
    if rest < 0:
        text[at] = MINUS
        at += 1
        rest = -rest
    end, shorter = at + 1, rest // 10
    while shorter:
        end += 1
        shorter //= 10
    for place in range(end - 1, at - 1, -1):
        text[place] = ZERO + rest % 10
        rest //= 10
    text[end] = separator
    return end + 1


@kernel
def read_integer(text: Text, at: int, end: int) -> tuple[int, int]:
    """Read an optional minus and then digits, before `end`, as (value, position after it).

    If there is no number there, the position returned is `at`.
    """
    negative = at < end and text[at] == MINUS
    first_digit = at + 1 if negative else at
    value, after = 0, first_digit
    while after < end and ZERO <= text[after] <= NINE:
        value = min(value * 10 + (text[after] - ZERO), HUGE)
        after += 1
    if after == first_digit:
        return 0, at
    return (-value if negative else value), after
