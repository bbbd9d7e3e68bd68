"""What a checkpoint's file tells: its step, and whether it is completely written."""

import fcntl
import io
import re
import signal
import sys
import zipfile
from decimal import Decimal
from pathlib import Path
from typing import Final

PLAIN: Final = r"\d+(?:\.\d+(?=[kKM]\b|[kKM]_))?"
POWER: Final = r"\d+(?:\.\d+)?[eE]\+?\d\d?"
GROUPED: Final = r"[1-9]\d{0,2}(?:[_,]\d{3})+"
SURELY_GROUPED: Final = r"[1-9]\d{0,2}(?:[_,]\d{3}){2,}|[1-9]\d\d?[_,]000"  # `ckpt_3_100` is two numbers.
UNIT: Final = r"([kKM](?![A-Za-z]))?(?!\.?\d)"
WORD_END: Final = r"(?=steps|[^A-Za-z]|$)"
NUMBER: Final = rf"(?<![\d.])((?<![A-Za-z])(?:{POWER}|{SURELY_GROUPED}){WORD_END}|{PLAIN}){UNIT}"
LABEL: Final = r"(?:(?i:steps?|update)|(?:(?<![a-z])i|I)(?i:ter|teration))"  # Not the end of `arbiter`
AFTER_LABEL: Final = re.compile(rf"{LABEL}[-_= ]?((?:{POWER}|{GROUPED}){WORD_END}|{PLAIN}){UNIT}")
BEFORE_LABEL: Final = re.compile(rf"{NUMBER}[-_ ]?(?i:steps)")
ANY_NUMBER: Final = re.compile(NUMBER)
COPY_NUMBER: Final = re.compile(rf"((?:\d{{3}}|\d[kKM]|{POWER})[-_ ]?(?i:steps))[-_ ]\d\d?$")
OTHER_FIGURE: Final = re.compile(
    r"(?i)(?<![a-z])(?:(?:v|fp?|bf|u?int|float)|(?:seed|elo|loss|reward|score)[-_= ]?[-+]?)\d+(?:\.\d+)?"
)
SUFFIXES: Final = re.compile(r"(\.[A-Za-z](\w{0,3}|[A-Za-z]+))+$")
MULTIPLIERS: Final = {"": 1, "k": 1000, "K": 1000, "M": 1_000_000}
UNFINISHED_SUFFIXES: Final = (".tmp", ".temp", ".part", ".partial", ".crdownload", ".swp", "~")
NOTE_SUFFIXES: Final = (".json", ".jsonl", ".txt", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".csv", ".md")
LARGEST_NOTE: Final = 64 * 1024


def step_of(relative: Path) -> int | None:
    """The number that a word such as `step` labels, or else the last whole one. The name goes before folders.

    One that is marked as something else, as in `v2` or `seed7`, counts only if there is no other.
    """
    parts = [SUFFIXES.sub("", relative.name), *reversed(relative.parent.parts)]
    parts = [re.sub(r"(?<=[A-Za-z])\.", "_", part) for part in parts]
    cleaned = [COPY_NUMBER.sub(r"\1", OTHER_FIGURE.sub("", part)) for part in parts]
    labelled = [AFTER_LABEL.findall(text) or BEFORE_LABEL.findall(text) for text in cleaned]
    for found in (*labelled, *map(ANY_NUMBER.findall, cleaned + parts)):
        if found:
            digits, unit = found[-1]
            return int(Decimal(digits.replace(",", "")) * MULTIPLIERS[unit])
    return None


def is_temporary(path: Path) -> bool:
    """Whether its name is one that writers use before they rename a file."""
    return path.name.startswith(".") or path.name.endswith(UNFINISHED_SUFFIXES) or ".tmp" in path.suffixes


def is_log(path: Path) -> bool:
    """Trainers write these beside their checkpoints, with a time or a rank in the name."""
    return path.suffix == ".log" or ".tfevents" in path.suffixes


def may_be_notes(path: Path, size: int) -> bool:
    """Small text is usually settings or figures saved beside the weights, though it can be the weights."""
    return path.suffix.lower() in NOTE_SUFFIXES and size <= LARGEST_NOTE


def is_open_for_writing(path: Path) -> bool:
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


def looks_whole(path: Path, content: bytes) -> bool | None:
    """None for a format whose end cannot be recognised."""
    if not content:
        return False
    if content.startswith(b"PK\x03\x04"):  # PyTorch's and NumPy's archives
        return zipfile.is_zipfile(io.BytesIO(content))
    if path.suffix.lower() != ".onnx":
        return None
    import onnx
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]

    try:
        return bool(onnx.load_model_from_string(content).opset_import)  # It is written after the graph.
    except DecodeError:
        return False
