"""The note by which a packed file names its checkpoint, so that a league can tell that they are one bot."""

import io
import re
from typing import IO, Final

PACKED_FROM: Final = "matchyard: packed from "
NOTE: Final = re.compile(PACKED_FROM.encode() + rb"([0-9a-f]{64})")
SEARCHED_BYTES: Final = 1 << 20  # The note is written last, and no source that fits a contest is longer.


def packed_source(file: IO[bytes]) -> str | None:
    """The SHA-256 of the checkpoint that this file says it was packed from."""
    file.seek(max(file.seek(0, io.SEEK_END) - SEARCHED_BYTES, 0))
    found = NOTE.findall(file.read())
    return found[-1].decode() if found else None
