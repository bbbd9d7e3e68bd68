"""Checks users' settings against a pydantic model, with errors that a person can act on."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from matchyard.errors import InvalidInputError

Model = TypeVar("Model", bound=BaseModel)


class Settings(BaseModel):
    """Immutable named values, such as a game's options or a bot's parameters. A misspelt name is refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def validate(model: type[Model], values: Mapping[str, object], subject: str) -> Model:
    """Build `model`, converting text such as "32" as need be. `subject` opens the error message."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            name = ".".join(map(str, problem["loc"]))
            if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
                problems.append(f"{name!r} is unknown (known: {', '.join(model.model_fields) or 'none'})")
            elif problem["type"] == "missing":
                problems.append(f"{name} is missing")
            else:
                problems.append(f"{name}={problem['input']!r}: {problem['msg']}" if name else problem["msg"])
        raise InvalidInputError(f"{subject}: {'; '.join(problems)}.") from error


def parse_assignments(words: Iterable[str]) -> dict[str, str]:
    """Turn words such as `size=32` into a mapping."""
    values: dict[str, str] = {}
    for word in words:
        name, equals, value = map(str.strip, word.partition("="))
        if not equals or not name:
            raise InvalidInputError(f"Expected NAME=VALUE, not {word!r}.")
        if values.setdefault(name, value) != value:
            raise InvalidInputError(
                f"{name} is given twice, as {values[name]!r} and {value!r}. Leave one out."
            )
    return values
