"""Tells whether a checkpoint is completely written."""

import fcntl
import signal
import sys
import zipfile
from pathlib import Path
from typing import Final

from matchyard.formats.companions import LARGEST_GRAPH_BYTES, MissingCompanionError, companions_of, is_sb3_zip
from matchyard.runs.outbox import files_of
from matchyard_cli.watching.names import NUMBER
from matchyard_cli.watching.series import NEVER, Entry

QUIET_S: Final = 2.0  # For a format whose end cannot be recognised
BROKEN_S: Final = 60.0  # Then it is sent anyway, so that the league shows what is wrong with it.


def quiet_needed_s(entry: Entry, parts_before: set[str] | None) -> float:
    """How long it must stay unchanged. `parts_before` are those of the last checkpoint that was taken."""
    first, files = entry.paths[0], files_of(entry.paths)
    try:
        companions = [companion for file in files for companion in companions_of(file)]
    except MissingCompanionError:
        return float("inf")
    if any(map(_is_open_for_writing, files + companions)):
        return float("inf")
    if files == [first] and (is_whole := _looks_whole(first)) is not None:
        # The first zip may yet get a normaliser. Later ones are known to need one, or not.
        in_doubt = parts_before is None and not companions and is_sb3_zip(first)
        if in_doubt and any(map(_is_open_for_writing, first.parent.glob("*.pkl"))):
            return float("inf")  # Its replay buffer, which is written between the two
        is_short = not is_whole or not parts_of(entry) >= (parts_before or set())
        return BROKEN_S if is_short else QUIET_S * in_doubt
    is_short = not files or not parts_of(entry) >= (parts_before or set())
    unfinished = (NEVER.search(file.name) and "tmp" in file.name for file in files)
    is_cut = any(unfinished) or any(file.stat().st_size and _looks_whole(file) is False for file in files)
    return BROKEN_S if is_short or is_cut else QUIET_S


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
    if path.suffix.lower() != ".onnx" or path.stat().st_size > LARGEST_GRAPH_BYTES:
        return None
    import onnx
    from google.protobuf.message import DecodeError

    try:
        return bool(
            onnx.load_model_from_string(path.read_bytes()).opset_import
        )  # It is written after the graph.
    except DecodeError:
        return False
