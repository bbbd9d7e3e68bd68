import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchyard.games.text import HUGE, SPACE, read_integer, write_integer


def read(written):
    return read_integer(np.frombuffer(bytearray(written), np.uint8), 0, len(written))


@given(st.integers(-HUGE, HUGE))
def test_an_integer_is_written_as_python_writes_it_and_reads_back(value):
    text = np.zeros(32, np.uint8)

    end = write_integer(text, 0, value, SPACE)

    assert text[:end].tobytes() == b"%d " % value
    assert read_integer(text, 0, end) == (value, end - 1)


@pytest.mark.parametrize("written", [b"", b"-", b"+5", b" 5", b"--5"])
def test_reading_stays_put_where_there_is_no_number(written):
    assert read(written) == (0, 0)


def test_a_number_too_long_for_64_bits_saturates():
    assert read(b"-" + b"9" * 40) == (-HUGE, 41)
