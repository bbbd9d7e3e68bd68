"""Writes parameters into a program's own configuration file, and leaves the rest of it as it is."""

import json
import re

from matchyard.errors import InvalidInputError
from matchyard_bots.search.spaces import Value, Values


def configured(name: str, original: bytes | None, values: Values) -> bytes:
    """A .json file, or any file of `key = value` lines. Without an original, it holds the values alone."""
    try:
        text = None if original is None else original.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from error
    if name.lower().endswith(".json"):
        return json.dumps(values if text is None else _merged(name, text, values), indent=2).encode()
    if text is None:
        spell = json.dumps if name.lower().endswith(".toml") else as_text
        return "".join(f"{key}={spell(value)}\n" for key, value in values.items()).encode()
    for key, value in values.items():
        text = _assigned(name, text, key, value)
    return text.encode()


def as_text(value: Value) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _merged(name: str, text: str, values: Values) -> object:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{name} is not valid JSON: {error}.") from error
    for path, value in values.items():
        holder, key = document, path
        while isinstance(holder, dict) and key not in holder and "." in key:
            outer, _, key = key.partition(".")
            holder = holder.get(outer)
        if not isinstance(holder, dict) or key not in holder:
            raise InvalidInputError(f"{name} has no key {path!r}. Name a nested key as OUTER.INNER.")
        holder[key] = value
    return document


def _assigned(name: str, text: str, key: str, value: Value) -> str:
    line = rf"""^(?P<key>[ \t]*{re.escape(key)}[ \t]*[=:][ \t]*)(?P<old>"[^"\r\n]*"|'[^'\r\n]*'|[^\s#;,]*)"""
    found = list(re.finditer(line, text, re.MULTILINE))
    if len(found) != 1:
        raise InvalidInputError(f"{name} has {len(found)} lines of the form `{key} = VALUE`, and needs one.")
    old, new = found[0]["old"], as_text(value)
    if old.startswith(('"', "'")):
        new = f"{old[0]}{new}{old[0]}"
    elif isinstance(value, bool) and old in ("True", "False"):
        new = str(value)
    return text[: found[0].end("key")] + new + text[found[0].end() :]
