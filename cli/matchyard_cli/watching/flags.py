"""Reads the flags of `watch` that need more than a type."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from matchyard.errors import InvalidInputError
from matchyard.formats.manifest import read_toml
from matchyard.validation import parse_assignments


def read_hyperparameters(words: Sequence[str]) -> dict[str, object]:
    """Each word is NAME=VALUE or a file. An assignment overrides a file."""
    files = [word for word in words if word.lower().endswith((".json", ".toml")) and Path(word).is_file()]
    values = {name: value for file in files for name, value in _read_file(Path(file)).items()}
    assigned = parse_assignments(word for word in words if word not in files)
    return values | {name: _typed(text) for name, text in assigned.items()}


def read_period(since: str | None, until: str | None) -> range:
    """In nanoseconds, as files' times are. A time with no zone is local."""
    return range(_nanoseconds(since) if since else -(2**63), _nanoseconds(until) if until else 2**63)


def _read_file(path: Path) -> dict[str, object]:
    if path.suffix.lower() == ".toml":
        return read_toml(path)
    try:
        values = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{path} is not JSON: {error}.") from error
    if not isinstance(values, dict):
        raise InvalidInputError(f'{path} must hold names with their values, as in {{"lr": 0.001}}.')
    return values


def _typed(text: str) -> object:
    """So that 3e-4 and 0.0003 do not differ."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None, "null": None}.get(text.lower(), text)


def _nanoseconds(text: str) -> int:
    try:
        moment = datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError) as error:
        raise InvalidInputError(f"A time looks like 2030-01-31T18:00, not {text!r}.") from error
    return (moment - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1) * 1000
