"""Tells whether a checkpoint is completely written."""

import fcntl
import io
import signal
import sys
import zipfile
from pathlib import Path
from typing import IO, Final

from matchyard.formats.companions import MissingCompanionError, companions_of, is_sb3_zip
from matchyard.runs.outbox import files_of
from matchyard_cli.watching.names import NUMBER
from matchyard_cli.watching.series import Entry

QUIET_S: Final = 2.0  # For a format whose end cannot be recognised
BROKEN_S: Final = 60.0  # Then it is sent anyway, so that the league shows what is wrong with it.
VARINT, LENGTH_DELIMITED = 0, 2  # Protobuf's wire types
OPSET_FIELD: Final = 8  # Of an ONNX model. It is written after the graph.


def quiet_needed_s(entry: Entry, parts_before: set[str] | None) -> float:
    """How long it must stay unchanged. `parts_before` are those of the last checkpoint that was taken."""
    first, files = entry.paths[0], files_of(entry.paths)
    try:
        companions = [companion for file in files for companion in companions_of(file)]
    except MissingCompanionError:
        return float("inf")
    if any(map(_is_open_for_writing, files + companions)):
        return float("inf")
    if not files or not parts_of(entry) >= (parts_before or set()):
        return BROKEN_S
    if files == [first] and (is_whole := _looks_whole(first)) is not None:
        # The first zip may yet get a normaliser. Later ones are known to need one, or not.
        in_doubt = parts_before is None and not companions and is_sb3_zip(first)
        if in_doubt and any(map(_is_open_for_writing, first.parent.glob("*.pkl"))):
            return float("inf")  # Its replay buffer, which is written between the two
        return QUIET_S * in_doubt if is_whole else BROKEN_S
    is_cut = (
        file.suffix == ".tmp" or (file.stat().st_size and _looks_whole(file) is False) for file in files
    )
    return BROKEN_S if any(is_cut) else QUIET_S


def parts_of(entry: Entry) -> set[str]:
    """The names that a checkpoint of several files is made of, less their numbers."""
    first = entry.paths[0]
    paths = first.iterdir() if first.is_dir() else entry.paths if entry.paths[1:] else ()
    return {NUMBER.sub("", path.name) for path in paths}


def _is_open_for_writing(path: Path) -> bool:
    """Linux refuses a read lease on such a file. Where it will not tell, the answer is no."""
    if sys.platform != "linux":
        return False
    with path.open("rb") as file:
        try:
            # Unlike the default signal, this one does not end the process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False


def _looks_whole(path: Path) -> bool | None:
    """None for a format whose end cannot be recognised."""
    with path.open("rb") as file:
        head = file.read(4)
    if not head:
        return False
    if head == b"PK\x03\x04":  # PyTorch's, Keras's and NumPy's archives
        return zipfile.is_zipfile(path)
    return _is_whole_onnx(path) if path.suffix.lower() == ".onnx" else None


def _is_whole_onnx(path: Path) -> bool:
    """Steps over protobuf's outer fields, which must end where the file does. To parse it would load it."""
    size, has_opset = path.stat().st_size, False
    with path.open("rb") as file:
        while file.tell() < size:
            tag, value = _varint(file), _varint(file)
            if tag is None or value is None or tag & 7 not in (VARINT, LENGTH_DELIMITED) or tag < 8:
                return False
            has_opset |= tag >> 3 == OPSET_FIELD
            if tag & 7 == LENGTH_DELIMITED and file.seek(min(value, size), io.SEEK_CUR) > size:
                return False
    return has_opset


def _varint(file: IO[bytes]) -> int | None:
    value = 0
    for shift in range(0, 70, 7):
        if not (byte := file.read(1)):
            break
        value |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return value
    return None
