"""Reads the parameters that a user declares for a program, on the command line or in a TOML file."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Final

from matchyard.errors import InvalidInputError, TooLargeError
from matchyard.formats.manifest import read_toml
from matchyard.validation import parse_assignments, validate
from matchyard_bots.search.spaces import Choice, Number, Parameter, Space, Value

LONGEST_NAME: Final = 64
NAME: Final = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
RANGE: Final = re.compile(r"(?:(?P<start>[^:]+):)?(?P<low>[^:]+?)\.\.(?P<high>[^:]+)(?P<log>:log)?", re.I)
MOST_PARAMETERS: Final = 200
FORMS: Final = "START:LOW..HIGH[:log], true, false, or choices as A|B|C"


def read_space(file: Path | None, declarations: Iterable[str]) -> Space:
    """Each is NAME=START:LOW..HIGH or the like. The file holds the same, with the right side as a string."""
    declared: dict[str, Any] = dict(_flattened(read_toml(file) if file else {})) | parse_assignments(
        declarations
    )
    if len(declared) > MOST_PARAMETERS:
        raise TooLargeError(f"There are {len(declared)} parameters. The limit is {MOST_PARAMETERS}.")
    return {name: _parameter(name, text) for name, text in declared.items()}


def read_value(text: str) -> Value:
    text = text.strip()
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for kind in (int, float):
        try:
            number = kind(text)
        except ValueError:
            continue
        if isinstance(number, int) or math.isfinite(number):
            return number
    return text


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads `ship.cargo = ...` as a table, where the name of a nested key is meant."""
    for name, value in table.items():
        if isinstance(value, dict) and len(prefix) < LONGEST_NAME:
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _parameter(name: str, declared: object) -> Parameter:
    subject = f"The parameter {name!r}"
    if len(name) > LONGEST_NAME or not NAME.fullmatch(name):
        raise InvalidInputError(f"{subject} needs a name of up to {LONGEST_NAME} letters, digits, _, . or -.")
    value = read_value(declared) if isinstance(declared, str) else declared
    if isinstance(value, bool):
        return Choice(start=value, choices=(False, True))
    if isinstance(value, str) and value.isprintable():
        if "|" in value:
            choices = list(dict.fromkeys(map(read_value, value.split("|"))))
            return validate(Choice, {"start": choices[0], "choices": choices}, subject)
        if found := RANGE.fullmatch(value):
            low, high = read_value(found["low"]), read_value(found["high"])
            start = read_value(found["start"]) if found["start"] else low
            if not any(isinstance(number, str | bool) for number in (start, low, high)):
                fields = {"start": start, "low": low, "high": high, "log": bool(found["log"])}
                number = validate(Number, fields, subject)
                return number if found["start"] else number.model_copy(update={"start": number.value_at(0.5)})
    raise InvalidInputError(f"{subject} is {declared!r}. Expected text of the form {FORMS}.")
