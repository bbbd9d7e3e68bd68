"""Reads `matchyard.toml`, which tells how a bot is built and run."""

import tomllib
from pathlib import Path
from typing import Any, Final

from pydantic import Field, field_validator

from matchyard.errors import InvalidInputError, TooLargeError
from matchyard.validation import Settings, validate

MANIFEST_NAME: Final = "matchyard.toml"
MAX_MANIFEST_BYTES: Final = 64 * 1024


class Manifest(Settings):
    """What is left out follows from the bot's files."""

    build: str | None = None  # A shell command; empty if there is nothing to build
    run: str | None = Field(None, min_length=1)  # A shell command, which may hold {weights}
    main: str | None = None  # The source file to start from, where several could be meant
    language: str | None = None  # A row of the language table, where the suffix is not enough
    policy: str | None = None  # A Python policy, as FILE.py or FILE.py:CLASS
    gate: dict[str, Any] = Field(default_factory=dict)  # Checked by `matchyard gate`

    @field_validator("build", "run", "main", "policy")
    @classmethod
    def _refuse_nul(cls, text: str | None) -> str | None:
        if "\0" in (text or ""):
            raise ValueError("a command or a path cannot hold NUL")
        return text


def read_manifest(folder: Path) -> Manifest:
    """The manifest in `folder`, or an empty one if it has none."""
    path = folder / MANIFEST_NAME
    return validate(Manifest, read_toml(path) if path.is_file() else {}, MANIFEST_NAME)


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise TooLargeError(f"{path.name} is over {MAX_MANIFEST_BYTES // 1024} KiB.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise InvalidInputError(f"{path.name} is nested too deeply.") from error
    except ValueError as error:
        raise InvalidInputError(f"{path.name} is not valid TOML: {error}.") from error
