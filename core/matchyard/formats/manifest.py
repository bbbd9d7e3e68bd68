"""Reads `matchyard.toml`, which tells how a bot is built and run."""

import json
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Final, TypeAlias

from pydantic import AfterValidator, ConfigDict, Field

from matchyard.errors import InvalidInputError, TooLargeError
from matchyard.validation import Settings, validate

MANIFEST_NAME: Final = "matchyard.toml"
MAX_MANIFEST_BYTES: Final = 64 * 1024
CONTROL_CHARACTER: Final = re.compile(r"[\x00-\x08\x0b-\x1f]")
# They would change how Matchyard's own host for a policy starts.
RESERVED_VARIABLES: Final = ("LD_", "PYTHON")


def _refuse_invisible(text: str) -> str:
    if "\N{NO-BREAK SPACE}" in text:
        raise ValueError("it holds a no-break space, as pasted text may: type a plain one")
    if CONTROL_CHARACTER.search(text):
        raise ValueError("it holds a control character, which a backslash can make: write paths with /")
    return text


def _check_variable(name: str) -> str:
    if not (name.isascii() and name.isidentifier()) or name.startswith(RESERVED_VARIABLES):
        raise ValueError(f"a name is one word, and does not start with {', '.join(RESERVED_VARIABLES)}")
    return name


Text: TypeAlias = Annotated[str, AfterValidator(_refuse_invisible)]
Variable: TypeAlias = Annotated[str, AfterValidator(_check_variable)]


class Manifest(Settings):
    """What is left out follows from the bot's files."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    build: Text | None = None  # A shell command; empty if there is nothing to build
    run: Text | None = Field(None, min_length=1)  # A shell command, which may hold {weights}
    main: Text | None = None  # The source file to start from, where several could be meant
    language: Text | None = None  # A row of the language table, where the suffix is not enough
    policy: Text | None = None  # A Python policy, as FILE.py or FILE.py:CLASS
    network: Text | None = (
        None  # What makes a runtime's torch network, as FILE.py:CLASS or FILE.py:CLASS(...)
    )
    weights_file: Text | None = None  # The network's file, in a checkpoint that is a folder
    weights_key: Text | None = None  # Where the network's weights are, in a file that holds several sets
    include: list[Text] = Field(default_factory=list)  # Patterns of files to upload though git ignores them
    arguments: list[Text] = Field(default_factory=list)  # Added to the command that runs it
    environment: dict[Variable, Text] = Field(default_factory=dict)
    gate: dict[str, Any] = Field(default_factory=dict)  # Checked by `matchyard gate`

    def as_toml(self) -> str:
        """All that building and running read. JSON's strings and lists are TOML's too."""
        values = self.model_dump(exclude={"gate", "environment"}, exclude_defaults=True)
        values |= {f"environment.{name}": value for name, value in self.environment.items()}
        return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())


def read_manifest(folder: Path) -> Manifest:
    """The manifest in `folder`, or an empty one if it has none."""
    path = folder / MANIFEST_NAME
    if not path.is_file() and folder.is_dir():
        for other in folder.iterdir():
            if other.name.lower().removesuffix(".txt") == MANIFEST_NAME and other != path:
                raise InvalidInputError(f"{other.name} would not be read. Rename it to {MANIFEST_NAME}.")
    return validate(Manifest, read_toml(path) if path.is_file() else {}, MANIFEST_NAME)


def read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise TooLargeError(f"{path.name} is over {MAX_MANIFEST_BYTES // 1024} KiB.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise InvalidInputError(f"{path.name} is nested too deeply.") from error
    except ValueError as error:
        # Escapes show what an editor hides, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        shown = f" That line is {line[:200]!a}." if line else ""
        raise InvalidInputError(f"{path.name} is not valid TOML: {error}.{shown}") from error
